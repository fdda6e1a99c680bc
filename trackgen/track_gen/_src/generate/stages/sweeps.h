// The searches of sweeps.py. They test 16 pairs at once, and move points in the plain order.

enum { STRIDE = 8 };  // points that are tested between two tries at a leap

// A lane for each of 16 blocks. All lanes look at the same later point.
static int find_neighbours(
    const Line& x, int n, int half_turn, float reach, float per_edge, const wp::array_t<int>& windows
) {
    const int size = (int)BLOCK, blocks = (n + size - 1) / size;
    for (int first = 0; first < blocks; first += LANES) {
        Ints start = counting(first) * size, low = n, high = -1;
        Ints from = start + half_turn, end = start + size + n - half_turn;
        Points middle = gathered(x.data->c, x.strides[0], n, first * size + 1, size);
        Mask lone = start + 1 == n;
        middle = {lone ? Floats(at(x, n - 1).c[0]) : middle.x, lone ? Floats(at(x, n - 1).c[1]) : middle.y};
        for (int j = from[0]; j < n;) {
            Floats distance;
#pragma nounroll
            for (int stop = wp::min(j + STRIDE, n); j < stop; ++j) {
                distance = length(Points(at(x, j)) - middle);
                Mask near = (distance < reach) & (j >= from) & (j < end);
                low = (near & (j < low)) ? Ints(j) : low;
                high = near ? Ints(j) : high;
            }
            j += edges_within(least(distance, start < n) - reach, per_edge, n);
        }
#pragma nounroll
        for (int lane = 0; lane < LANES && first + lane < blocks; ++lane) {
            wp::index(windows, 2 * (first + lane)) = low[lane];
            wp::index(windows, 2 * (first + lane) + 1) = high[lane];
        }
    }
    return 0;
}

// A push moves point i, so the later points are tested again after each.
static float separate(
    const Line& x, int n, int half_turn, float gap, float gain, const wp::array_t<int>& windows
) {
    float closest = gap;
    for (int i = 0; i < n; ++i) {
        int block = i / (int)BLOCK;
        int last = wp::min(wp::index(windows, 2 * block + 1), i + n - half_turn);
        for (int j = wp::max(wp::index(windows, 2 * block), i + half_turn); j <= last; j += LANES) {
            Points others = load(x, n, j);
            wp::vec2 here = at(x, i);
            for (unsigned left = bits(counting(j) <= last);;) {
                Floats squares = length_sq(others - here);
                unsigned close = left & bits(~(squares >= gap * gap) & (squares != 0.0f));
                if (!close) break;
                int lane = __builtin_ctz(close);
                wp::vec2 &other = at(x, j + lane), offset = other - here;
                float distance = __builtin_sqrtf(wp::length_sq(offset));
                wp::vec2 push = offset * (0.5f * gain * (gap - distance) / distance);
                at(x, i) = here = here - push;
                other = other + push;
                closest = distance < closest ? distance : closest;
                left &= ~1u << lane;
            }
        }
    }
    return closest < gap ? 1.0f - closest / gap : 0.0f;
}

// Whether any two edges cross. A lane for each of 16 edges, which all meet the same later edge.
static bool is_tangled(const Line& x, int n, float longest) {
    for (int first = 0; first + 2 < n; first += LANES) {
        Ints i = counting(first);
        Points a = load(x, n, first), b = load(x, n, first + 1);
        for (int j = first + 2; j < n;) {
            Points c = at(x, j);
#pragma nounroll
            for (int stop = wp::min(j + STRIDE, n); j < stop; ++j) {
                Points d = at(x, j + 1 == n ? 0 : j + 1);
                unsigned near = bits(boxes_meet(a, b, c, d) & (j > i + 1) & (j - i < n - 1));
                if (near && near & bits(segments_cross(a, b, c, d))) return true;
                c = d;
            }
            float distance = __builtin_sqrtf(least(length_sq(c - a), i < n));
            j += edges_within(distance - 1.5f * longest, 1.0f / longest, n);
        }
    }
    return false;
}
