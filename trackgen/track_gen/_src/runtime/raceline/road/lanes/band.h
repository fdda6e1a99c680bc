// The equations of band.py, with a column in two vectors.

typedef double Eight __attribute__((ext_vector_type(8)));
enum { VALUE = REACH };

struct Column {
    Eight band;  // the diagonal, and what is below it
    Eight last;  // the last rows, and then the right side

    // Writing one lane of a vector would rewrite them all.
    double& in_band(int row) { return ((double*)&band)[row]; }
    double& in_last(int row) { return ((double*)&last)[row]; }
};

// The band was filled as if it had no ends. Bring what lies beyond them round the ring.
static void close_ring(Column* columns, int size) {
    int tail = size - REACH;
    for (int a = 0; a < REACH; ++a) {
        columns[a].band += columns[size + a].band;
        columns[a].last += columns[size + a].last;
        columns[tail + a].band += columns[a - REACH].band;
        columns[tail + a].last += columns[a - REACH].last;
        columns[size + a] = {};
    }
    for (int j = tail - REACH; j < size; ++j) {
        for (int row = j < tail ? tail : size; row <= j + REACH; ++row) {
            double& tie = columns[j].in_band(row - j);
            (j < tail ? columns[j].in_last(row - tail) : columns[row - size].in_last(j - tail)) += tie;
            tie = 0.0;
        }
    }
}

// Eliminate the columns from `first` up to `end`. The next few stay in registers meanwhile.
INLINED static void eliminate(Column* columns, int first, int end, Eight* corner) {
    Column near[REACH + 1];
    UNROLLED for (int a = 0; a < REACH; ++a) near[a] = columns[first + a];
    for (int j = first; j < end; ++j) {
        near[REACH] = columns[j + REACH];
        Column own = near[0];
        double inverse = 1.0 / own.band[0];
        // These ties fade, and denormal numbers are slow.
        own.last = __builtin_elementwise_abs(own.last) < 1e-40 ? Eight(0.0) : own.last;
        columns[j] = {own.band * inverse, own.last * inverse};
        Eight below = own.band;
        UNROLLED for (int a = 0; a < REACH; ++a) {
            below = __builtin_shufflevector(below, Eight(0.0), 1, 2, 3, 4, 5, 6, 7, 8);
            double share = own.band[a + 1] * inverse;
            near[a] = {near[a + 1].band - share * below, near[a + 1].last - share * own.last};
            corner[a] -= columns[j].in_last(a) * own.last;
        }
    }
    UNROLLED for (int a = 0; a < REACH; ++a) columns[end + a] = near[a];
}

// Replace each right side with its unknown.
__attribute__((noinline)) static void solve(Column* columns, int size) {
    int tail = size - REACH;
    close_ring(columns, size);
    Eight corner[REACH] = {};
    eliminate(columns, 0, tail, corner);
    UNROLLED for (int a = 0; a < REACH; ++a) {
        UNROLLED for (int b = a; b < REACH; ++b) columns[tail + a].in_band(b - a) += corner[a][b];
        columns[tail + a].in_last(VALUE) += corner[a][VALUE];
    }
    eliminate(columns, tail, size, corner);
    double next[REACH] = {}, ends[REACH] = {};
    for (int j = size - 1; j >= 0; --j) {
        if (j == tail - 1) UNROLLED for (int a = 0; a < REACH; ++a) ends[a] = next[a];
        double value = columns[j].in_last(VALUE);
        UNROLLED for (int a = 0; a < REACH; ++a) value -= columns[j].in_last(a) * ends[a];
        UNROLLED for (int a = REACH; a > 0; --a) value -= columns[j].in_band(a) * next[a - 1];
        UNROLLED for (int a = REACH - 1; a > 0; --a) next[a] = next[a - 1];
        columns[j].in_last(VALUE) = next[0] = value;
    }
}
