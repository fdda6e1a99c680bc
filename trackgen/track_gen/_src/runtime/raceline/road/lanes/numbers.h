// Numbers with a lane for each of several stations. Clang maps them to the CPU's vector registers.

typedef float Floats __attribute__((ext_vector_type(LANES)));
typedef double Doubles __attribute__((ext_vector_type(LANES)));

static Floats less(Floats a, Floats b) { return a < b ? a : b; }
static Floats more(Floats a, Floats b) { return a > b ? a : b; }
static Floats root(Floats x) { return __builtin_elementwise_sqrt(x); }
static Doubles exact(Floats x) { return __builtin_convertvector(x, Doubles); }

// As atan2, for unit vectors. Halving it three times leaves an angle that a short series covers.
static Floats angle_of(Floats sine, Floats cosine) {
    for (int k = 0; k < 3; ++k) cosine += root(sine * sine + cosine * cosine);
    Floats t = sine / more(cosine, 1e-30f), sum = 0.0f;
    UNROLLED for (int k = 13; k > 0; k -= 2) sum = 1.0f / k - t * t * sum;
    return 8.0f * t * sum;
}

// A number for each station. Beyond its ends it goes on round the lap, once it is `wrapped`.
struct Ring {
    float* values;

    Floats operator()(int i) const {
        Floats some;
        __builtin_memcpy(&some, values + i, sizeof some);
        return some;
    }
    void put(int i, Floats some) const { __builtin_memcpy(values + i, &some, sizeof some); }
    void wrap(int n) const {
        values[-1] = values[n - 1];
        for (int i = 0; i < LANES + 2; ++i) values[n + i] = values[i];
    }
};

// As in model.py. `used` has a bit for each unknown that counts, so the compiler drops the others.
struct Row {
    Floats by[UNKNOWNS];
    int used;

    bool has(int a) const { return used >> a & 1; }
    INLINED Row operator*(Floats factor) const {
        Row row = *this;
        UNROLLED for (int a = 0; a < UNKNOWNS; ++a) if (has(a)) row.by[a] *= factor;
        return row;
    }
    INLINED Row operator+(const Row& other) const {
        Row row = *this;
        row.used |= other.used;
        UNROLLED for (int a = 0; a < UNKNOWNS; ++a)
            if (other.has(a)) row.by[a] = has(a) ? by[a] + other.by[a] : other.by[a];
        return row;
    }
    INLINED Row operator-(const Row& other) const { return *this + other * -1.0f; }
    INLINED Floats dot(const Row& other) const {
        Floats sum = 0.0f;
        UNROLLED for (int a = 0; a < UNKNOWNS; ++a) if (has(a)) sum += by[a] * other.by[a];
        return sum;
    }
};

enum { BEHIND, OFFSET, SQUARE, NEXT_OFFSET, NEXT_SQUARE, BEYOND };

INLINED static Row only(int unknown, Floats derivative) {
    Row row = {{}, 1 << unknown};
    row.by[unknown] = derivative;
    return row;
}
