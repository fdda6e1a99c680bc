// Numbers with a lane for each ray. Clang maps them to whatever vector registers the CPU has.

typedef float Floats __attribute__((ext_vector_type(LANES)));
typedef int Ints __attribute__((ext_vector_type(LANES)));
typedef Ints Mask;  // what a comparison gives: -1 where it holds, and else 0

static bool any(Mask mask) { return __builtin_reduce_or(mask) != 0; }
static Floats less(Floats a, Floats b) { return a < b ? a : b; }
static Floats more(Floats a, Floats b) { return a > b ? a : b; }
static Floats clamp(Floats x, Floats low, Floats high) { return less(more(x, low), high); }
static Floats magnitude(Floats x) { return __builtin_elementwise_abs(x); }
static Floats root(Floats x) { return __builtin_elementwise_sqrt(more(x, 0.0f)); }
static Floats sign(Floats x) { return x < 0.0f ? Floats(-1.0f) : Floats(1.0f); }
static Floats only(Mask mask, Floats travel) { return mask ? travel : Floats(NEVER); }
static Floats reciprocal(Floats x) { return 1.0f / (magnitude(x) < 1e-18f ? Floats(1e-18f) : x); }

struct Vectors {
    Floats x, y, z;

    Vectors() = default;
    Vectors(Floats x, Floats y, Floats z) : x(x), y(y), z(z) {}
    Vectors(wp::vec3 v) : x(v[0]), y(v[1]), z(v[2]) {}
    Vectors operator+(const Vectors& v) const { return {x + v.x, y + v.y, z + v.z}; }
    Vectors operator-(const Vectors& v) const { return {x - v.x, y - v.y, z - v.z}; }
    Vectors operator*(Floats s) const { return {x * s, y * s, z * s}; }
};

static Floats dot(const Vectors& a, const Vectors& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static Floats dot2(const Vectors& a, const Vectors& b) { return a.x * b.x + a.y * b.y; }
static Floats cross2(const Vectors& a, const Vectors& b) { return a.x * b.y - a.y * b.x; }
static Vectors plan(const Vectors& v) { return {v.x, v.y, 0.0f}; }
static Vectors unit(const Vectors& v) { return v * reciprocal(root(dot(v, v))); }

static Vectors cross(const Vectors& a, const Vectors& b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, cross2(a, b)};
}

static Vectors pick(Mask mask, const Vectors& a, const Vectors& b) {
    return {mask ? a.x : b.x, mask ? a.y : b.y, mask ? a.z : b.z};
}

static Vectors turned(const wp::mat33& turn, const Vectors& v) {
    return {dot(turn.get_row(0), v), dot(turn.get_row(1), v), dot(turn.get_row(2), v)};
}

// How far a coordinate of that size may be off.
static Floats rounding_of(const Vectors& v) {
    return 4e-7f * more(more(magnitude(v.x), magnitude(v.y)), magnitude(v.z));
}
