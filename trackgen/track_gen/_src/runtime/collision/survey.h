// One walk down both borders' trees, with a lane for each of a node's descendants.
// The arithmetic is that of geometry/tree.py and boxes.py, in the same order.

typedef float Floats __attribute__((ext_vector_type(LANES)));
typedef int Ints __attribute__((ext_vector_type(LANES)));
// The bits of distances, which sort as the distances do, with NaN last.
typedef unsigned Keys __attribute__((ext_vector_type(LANES)));

static Floats less(Floats a, Floats b) { return a < b ? a : b; }
static Floats more(Floats a, Floats b) { return a > b ? a : b; }
static Floats magnitude(Floats x) { return __builtin_elementwise_abs(x); }
static Floats signed_as(Floats x, Floats sign) { return __builtin_elementwise_copysign(x, sign); }
static Ints lanes() { return Ints{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}; }

struct Points {
    Floats x, y;

    Points operator+(const Points& p) const { return {x + p.x, y + p.y}; }
    Points operator-(const Points& p) const { return {x - p.x, y - p.y}; }
    Points operator-(wp::vec2 p) const { return {x - p[0], y - p[1]}; }
    Points operator*(Floats s) const { return {x * s, y * s}; }
};

static Floats dot(const Points& a, const Points& b) { return a.x * b.x + a.y * b.y; }
static Floats cross(const Points& a, const Points& b) { return a.x * b.y - a.y * b.x; }

static Floats origin_gap_sq(const Points& a, const Points& b) {
    Floats whole = dot(b - a, b - a);
    Points foot = a + (b - a) * (less(more(dot(a, a - b), 0.0f), whole) / (whole + 1e-36f));
    return dot(foot, foot);
}

// Whether the segment crosses the ray from the origin along x: -1 if so, and else 0.
static Ints crosses(const Points& a, const Points& b) {
    return ((a.y > 0.0f) ^ (b.y > 0.0f)) & ((cross(a, b - a) > 0.0f) ^ (a.y > 0.0f));
}

// The runs of `step` segments that make up a node, from `start` on.
struct Runs {
    Keys keys;   // for each run, a lower bound of its distance, and in the last bits its lane
    Ints flips;  // a bit for each probe whose ray the run's chord crosses
    int start, step;
};

Box box;
bool has_size;
wp::vec2 corners[4];
Ring rings[2];
unsigned best;
int boundary, segment;

Points to_local(const Points& p) const {
    Points axis = {box.axis[0], box.axis[1]}, offset = p - box.centre;
    return {dot(axis, offset), cross(axis, offset)};
}

Floats outside_sq(const Points& p) const {
    Points out = {more(magnitude(p.x) - box.half[0], 0.0f), more(magnitude(p.y) - box.half[1], 0.0f)};
    return dot(out, out);
}

Floats box_gap(const Points& a, const Points& b) const {
    Points edge = b - a, span = {magnitude(edge.x), magnitude(edge.y)};
    Floats side = cross(edge, a), length = box.half[0], width = box.half[1];
    Points corner = {signed_as(length, -edge.y * side), signed_as(width, edge.x * side)};
    Floats gap = less(less(outside_sq(a), outside_sq(b)), origin_gap_sq(a - corner, b - corner));
    Floats ahead = magnitude(a.x + b.x) - span.x - 2.0f * length;
    Floats beside = magnitude(a.y + b.y) - span.y - 2.0f * width;
    Floats apart = more(magnitude(side) - span.y * length - span.x * width, more(ahead, beside));
    return more(signed_as(__builtin_elementwise_sqrt(gap), apart), 0.0f);
}

// Single segments are entered as candidates at once, and leave nothing to descend into.
__attribute__((noinline)) void measure(Runs& runs, int side, int start, int size) {
    const Ring& ring = rings[side];
    int step = size <= LANES ? 1 : wp::max(size / LANES, LEAST_RUN);
    int stop = wp::min(start + size, ring.n);
    const wp::vec3 *points = ring.points.data, *last = points + (stop < ring.n ? stop : ring.end);
    Ints firsts = start + lanes() * step, live = firsts < stop;
    Points a;
    if (step == 1 && start + LANES <= ring.points.shape[0]) {
        Floats p, q, r;
        const float* words = &points[start].c[0];
        __builtin_memcpy(&p, words, sizeof p);
        __builtin_memcpy(&q, words + LANES, sizeof q);
        __builtin_memcpy(&r, words + 2 * LANES, sizeof r);
        Floats x = __builtin_shufflevector(p, q, 0, 3, 6, 9, 12, 15, 18, 21, 24, 27, 30, 0, 0, 0, 0, 0);
        Floats y = __builtin_shufflevector(p, q, 1, 4, 7, 10, 13, 16, 19, 22, 25, 28, 31, 0, 0, 0, 0, 0);
        x = __builtin_shufflevector(x, r, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 17, 20, 23, 26, 29);
        y = __builtin_shufflevector(y, r, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 18, 21, 24, 27, 30);
        a = {live ? x : Floats(last->c[0]), live ? y : Floats(last->c[1])};
    } else {
#pragma unroll
        for (int lane = 0, i = start; lane < LANES; ++lane, i += step) {
            const wp::vec3* point = i < stop ? points + i : last;
            a.x[lane] = point->c[0];
            a.y[lane] = point->c[1];
        }
    }
    auto next = [](Floats v, Floats end) {
        return __builtin_shufflevector(v, end, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16);
    };
    Points b = {next(a.x, last->c[0]), next(a.y, last->c[1])};

    Floats gap;
    Ints flips = crosses(a - box.centre, b - box.centre) & (1 << CENTRE);
    if (has_size) {
        gap = box_gap(to_local(a), to_local(b));
        for (int k = 0; k < 4; ++k) flips |= crosses(a - corners[k], b - corners[k]) & (1 << k);
    } else {
        gap = __builtin_elementwise_sqrt(origin_gap_sq(a - box.centre, b - box.centre));
    }
    runs = {~0u, flips, start, step};
    if (step > 1) {
        Floats radius;
#pragma unroll
        for (int lane = 0, i = start; lane < LANES; ++lane, i += step)
            radius[lane] = ring.radius.data[(i < stop ? i : start) + step / 2];
        Keys bounds = (Keys)more(gap - radius, 0.0f);
        runs.keys = (bounds & -LANES) | (Keys)(lanes() | ~live);
        return;
    }
    Keys keys = (Keys)gap | (Keys)~live;
    unsigned least = __builtin_reduce_min(keys);
    if (least > best) return;
    int found = __builtin_reduce_min(keys == least ? firsts : Ints(stop));
    if (least < best || side < boundary || (side == boundary && found < segment))
        best = least, boundary = side, segment = found;
}

// Opens the runs that may hold the nearest segment, and returns the probes that the runs flip.
// One that stays shut keeps clear of the box, so it crosses each probe's ray as its chord does.
int descend(Runs& runs, int side) {
    int flips = __builtin_reduce_xor(runs.flips);
    for (unsigned key; ((key = __builtin_reduce_min(runs.keys)) & -LANES) <= best;) {
        int lane = key % LANES;
        runs.keys |= (Keys)(lanes() == lane);
        Runs parts;
        measure(parts, side, runs.start + lane * runs.step, runs.step);
        flips ^= runs.flips[lane];
        flips ^= parts.step == 1 ? __builtin_reduce_xor(parts.flips) : descend(parts, side);
    }
    return flips;
}

// Returns a bit for each probe that is on the road.
int walk() {
    best = __builtin_bit_cast(unsigned, __builtin_inff()), boundary = INNER, segment = -1;
    Runs tops[2];
    for (int side = 0; side < 2; ++side)
        measure(tops[side], side, 0, 2 << (31 - __builtin_clz(rings[side].n - 1)));
    int inside[2], nearer = __builtin_reduce_min(tops[1].keys) < __builtin_reduce_min(tops[0].keys);
    inside[nearer] = descend(tops[nearer], nearer);
    inside[1 - nearer] = descend(tops[1 - nearer], 1 - nearer);
    return inside[OUTER] & ~inside[INNER];
}
