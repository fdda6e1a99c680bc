// A lane for each of 16 points. Every formula rounds as its namesake in planar.py or loops.py does.

typedef float Floats __attribute__((ext_vector_type(LANES)));
typedef float Pairs __attribute__((ext_vector_type(2 * LANES)));
typedef int Ints __attribute__((ext_vector_type(LANES)));
typedef bool Bits __attribute__((ext_vector_type(LANES)));
typedef Ints Mask;  // what a comparison gives: -1 where it holds, and else 0
typedef wp::array_t<wp::vec2> Line;

static Ints counting(int from) {
    return from + Ints{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
}
static unsigned bits(Mask mask) {
    return __builtin_bit_cast(unsigned short, __builtin_convertvector(mask, Bits));
}
static Floats less(Floats a, Floats b) { return a < b ? a : b; }
static Floats more(Floats a, Floats b) { return a > b ? a : b; }
static Floats unit_range(Floats x) { return less(more(x, 0.0f), 1.0f); }
static Floats root(Floats x) { return __builtin_elementwise_sqrt(x); }

// Of numbers that are not negative, whose bits sort as they do. Lanes outside `mask` do not count.
static float least(Floats x, Mask mask) {
    Ints sorted = __builtin_bit_cast(Ints, x) & 0x7fffffff;
    return __builtin_bit_cast(float, __builtin_reduce_min(mask ? sorted : Ints(0x7f800000)));
}

static int edges_within(float distance, float per_edge, int n) {
    float edges = distance * per_edge;
    return edges >= 1.0f ? (edges < (float)n ? (int)edges : n) : 0;
}

struct Points {
    Floats x, y;

    Points() = default;
    Points(Floats x, Floats y) : x(x), y(y) {}
    Points(wp::vec2 p) : x(p.c[0]), y(p.c[1]) {}
    Points operator+(const Points& p) const { return {x + p.x, y + p.y}; }
    Points operator-(const Points& p) const { return {x - p.x, y - p.y}; }
    Points operator*(Floats s) const { return {x * s, y * s}; }
};

static Floats dot(const Points& a, const Points& b) { return a.x * b.x + a.y * b.y; }
static Floats cross2(const Points& a, const Points& b) { return a.x * b.y - a.y * b.x; }
static Floats length_sq(const Points& a) { return dot(a, a); }
static Floats length(const Points& a) { return root(dot(a, a)); }

static Points normalize(const Points& a) {
    Floats size = length(a);
    return {size > 0.0f ? a.x / size : Floats(0.0f), size > 0.0f ? a.y / size : Floats(0.0f)};
}

static Mask boxes_meet(const Points& a0, const Points& a1, const Points& b0, const Points& b1) {
    return (more(less(a0.x, a1.x), less(b0.x, b1.x)) <= less(more(a0.x, a1.x), more(b0.x, b1.x))) &
           (more(less(a0.y, a1.y), less(b0.y, b1.y)) <= less(more(a0.y, a1.y), more(b0.y, b1.y)));
}

static Mask segments_cross(const Points& a0, const Points& a1, const Points& b0, const Points& b1) {
    Points a = a1 - a0, b = b1 - b0;
    return ((cross2(a, b0 - a0) > 0.0f) ^ (cross2(a, b1 - a0) > 0.0f)) &
           ((cross2(b, a0 - b0) > 0.0f) ^ (cross2(b, a1 - b0) > 0.0f)) & boxes_meet(a0, a1, b0, b1);
}

static Floats segment_distance_sq(const Points& point, const Points& a, const Points& b) {
    Points edge = b - a, offset = point - a;
    Floats fraction = unit_range(dot(offset, edge) / more(length_sq(edge), 1.0e-36f));
    return length_sq(offset - edge * fraction);
}

static wp::vec2& at(const Line& line, int i) {
    return *(wp::vec2*)((char*)line.data + (long long)i * line.strides[0]);
}

// Every `step`th number from `first` on, round a loop. This is the slow way, for any layout.
__attribute__((noinline)) static void gather(
    const float* data, int stride, int n, int first, int step, Floats& out
) {
    int i = first < 0 ? first + n : first;
#pragma nounroll
    for (int lane = 0; lane < LANES; ++lane, i += step) {
        while (i >= n) i -= n;
        ((float*)&out)[lane] = *(const float*)((const char*)data + (long long)i * stride);
    }
}

static Points gathered(const float* data, int stride, int n, int first, int step) {
    Points points;
    gather(data, stride, n, first, step, points.x);
    gather(data + 1, stride, n, first, step, points.y);
    return points;
}

// The loaders give elements from `first` on. Element n is element 0, and later ones are arbitrary.
static bool is_plain(int stride, int size, int slots, int first) {
    return stride == size && first >= 0 && first + LANES <= slots;
}

static Floats closed(Floats values, float start, int n, int first) {
    return counting(first) == n ? Floats(start) : values;
}

static Floats load(const wp::array_t<float>& row, int n, int first) {
    Floats values;
    if (is_plain(row.strides[0], 4, row.shape[0], first))
        __builtin_memcpy(&values, row.data + first, sizeof values);
    else
        gather(row.data, row.strides[0], n, first, 1, values);
    return closed(values, row.data[0], n, first);
}

static Points load(const Line& line, int n, int first) {
    const float* data = line.data->c;
    if (!is_plain(line.strides[0], 8, line.shape[0], first))
        return gathered(data, line.strides[0], n, first, 1);
    Pairs pairs;
    __builtin_memcpy(&pairs, data + 2 * first, sizeof pairs);
    return {closed(pairs.even, data[0], n, first), closed(pairs.odd, data[1], n, first)};
}

// In plan view.
static Points load(const wp::array_t<wp::vec3>& line, int n, int first) {
    const float* data = line.data->c;
    if (!is_plain(line.strides[0], 12, line.shape[0], first))
        return gathered(data, line.strides[0], n, first, 1);
    Pairs early, late;  // the first 32 of 48 numbers, and the last 32
    __builtin_memcpy(&early, data + 3 * first, sizeof early);
    __builtin_memcpy(&late, data + 3 * first + LANES, sizeof late);
    Floats x = __builtin_shufflevector(
        early, late, 0, 3, 6, 9, 12, 15, 18, 21, 24, 27, 30, 49, 52, 55, 58, 61);
    Floats y = __builtin_shufflevector(
        early, late, 1, 4, 7, 10, 13, 16, 19, 22, 25, 28, 31, 50, 53, 56, 59, 62);
    return {closed(x, data[0], n, first), closed(y, data[1], n, first)};
}
