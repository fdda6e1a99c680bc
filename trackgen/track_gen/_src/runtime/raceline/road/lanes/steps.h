// The steps of descent.py. Unless it is `racing`, the speeds are not among the unknowns.

static int limits_of(bool racing) { return racing ? LIMITS : GRIP; }
static float give_of(int k) { return k == TURN_LEFT || k == TURN_RIGHT ? STEERING_GIVE : 0.0f; }

// Among the lap's unknowns, counted from the offset of the edge's own station.
static int place_of(int a, bool racing) {
    return a == BEHIND ? -1 - racing : racing ? a - 1 : a / 2;
}

struct Block {
    Doubles ties[UNKNOWNS][UNKNOWNS];

    INLINED void add(const Row& row, Floats weight) {
        UNROLLED for (int a = 0; a < UNKNOWNS; ++a) UNROLLED for (int b = a; b < UNKNOWNS; ++b)
            if (row.has(a) && row.has(b))
                ties[a][b] += exact(weight) * exact(row.by[a]) * exact(row.by[b]);
    }
};

INLINED static void add_edges(const Problem& p, int i, bool racing, bool begins, float target) {
    Model model = model_at(p, i, racing);
    Block block = {};
    Row slope = model.slope;
    UNROLLED for (int k = 0; k < LIMITS; ++k) {
        if (k >= limits_of(racing)) continue;
        if (begins) {
            p.slack[k].put(i, more(-model.excess[k], FIRST_SLACK));
            p.price[k].put(i, target / p.slack[k](i));
        }
        Floats price = p.price[k](i), given = give_of(k) * price;
        Floats inverse = 1.0f / (p.slack[k](i) + given);
        slope = slope
            + model.limits[k] * (price + inverse * (price * (model.excess[k] - given) + target));
        block.add(model.limits[k], price * inverse);
    }
    block.add(model.stiffness[0], 1.0f);
    block.add(model.stiffness[1], 1.0f);
    if (racing) {
        Floats here = p.price[GRIP](i), there = p.price[NEXT_GRIP](i);
        block.add(model.stiffness[2], 1.0f);
        block.add(model.stiffness[3], here + there);
        block.add(model.stiffness[4], here);
        block.add(model.stiffness[5], there);
    }
    double ties[UNKNOWNS][UNKNOWNS][LANES], slopes[UNKNOWNS][LANES];
    UNROLLED for (int a = 0; a < UNKNOWNS; ++a) {
        if (!slope.has(a)) continue;
        Doubles own = exact(slope.by[a]);
        __builtin_memcpy(slopes[a], &own, sizeof own);
        UNROLLED for (int b = a; b < UNKNOWNS; ++b)
            if (slope.has(b)) __builtin_memcpy(ties[a][b], &block.ties[a][b], sizeof own);
    }
    _Pragma("nounroll") for (int lane = 0; lane < LANES && i + lane < p.n; ++lane) {
        UNROLLED for (int a = 0; a < UNKNOWNS; ++a) {
            if (!slope.has(a)) continue;
            Column& column = p.columns[(1 + racing) * (i + lane) + place_of(a, racing)];
            column.in_last(VALUE) -= slopes[a][lane];
            UNROLLED for (int b = a; b < UNKNOWNS; ++b)
                if (slope.has(b))
                    column.in_band(place_of(b, racing) - place_of(a, racing)) += ties[a][b][lane];
        }
    }
}

// Work out the duals' steps, and raise how many times over a full step would use something up.
INLINED static void weigh(
    const Problem& p, int i, bool racing, float target, Floats& primal, Floats& dual
) {
    Model model = model_at(p, i, racing);
    Ring offset = p.offset_step, square = p.square_step;
    Row moves = {{offset(i - 1), offset(i), square(i), offset(i + 1), square(i + 1), offset(i + 2)}};
    UNROLLED for (int k = 0; k < LIMITS; ++k) {
        if (k >= limits_of(racing)) continue;
        Floats slack = p.slack[k](i), price = p.price[k](i), give = give_of(k);
        Floats excess = model.excess[k] + model.limits[k].dot(moves);
        Floats price_step = (target + price * (excess - give * price)) / (slack + give * price);
        Floats slack_step = give * (price + price_step) - excess - slack;
        primal = more(-slack_step / slack, primal);
        dual = more(-price_step / price, dual);
        p.slack_step[k].put(i, slack_step), p.price_step[k].put(i, price_step);
    }
    Floats swing = __builtin_elementwise_abs(at_ends(p.swing, i).dot(moves));
    primal = more(swing * (1.0f / MOST_SWING), primal);
    primal = more(-2.0f * square(i) / more(p.square(i), 1e-30f), primal);
}

// Returns the gap that is left.
static float take_step(const Problem& p, int limits, float primal, float dual) {
    Floats gaps = 0.0f, lanes = {0, 1, 2, 3, 4, 5, 6, 7};
    for (int i = 0; i < p.n; i += LANES) {
        Floats gap = 0.0f;
        for (int k = 0; k < limits; ++k) {
            Floats slack = p.slack[k](i) + p.slack_step[k](i) * primal;
            Floats price = p.price[k](i) + p.price_step[k](i) * dual;
            p.slack[k].put(i, slack), p.price[k].put(i, price);
            gap += slack * price;
        }
        gaps += lanes < (float)(p.n - i) ? gap : Floats(0.0f);
        p.offset.put(i, p.offset(i) + p.offset_step(i) * primal);
        p.square.put(i, p.square(i) + p.square_step(i) * primal);
    }
    float gap = 0.0f;
    for (int lane = 0; lane < LANES; ++lane) gap += gaps[lane];
    return gap / (p.n * limits);
}

INLINED static void descend(const Problem& p, bool racing, float target, float enough, int steps) {
    int each = 1 + racing, size = each * p.n;
    for (int step = 0; step < steps; ++step) {
        measure_edges(p);
        for (int j = -REACH; j < size + REACH; ++j) p.columns[j] = {};
        for (int i = 0; i < p.n; i += LANES) add_edges(p, i, racing, step == 0, target);
        solve(p.columns, size);
        for (int i = 0; i < p.n; ++i) {
            p.offset_step.values[i] = p.columns[each * i].in_last(VALUE);
            p.square_step.values[i] = racing ? p.columns[2 * i + 1].in_last(VALUE) : 0.0;
        }
        p.offset_step.wrap(p.n), p.square_step.wrap(p.n);
        Floats primals = BOLDNESS, duals = BOLDNESS;
        for (int i = 0; i < p.n; i += LANES) weigh(p, i, racing, target, primals, duals);
        float primal = BOLDNESS / __builtin_reduce_max(primals);
        float dual = BOLDNESS / __builtin_reduce_max(duals);
        float gap = take_step(p, limits_of(racing), primal, dual);
        if (!(gap > enough)) break;
        float shortfall = 1.0f - wp::min(primal, dual);
        target = gap * wp::max(SHRINK, shortfall * shortfall);
    }
}

// Lay the problem out in `room`, and copy the lap's line into it.
static void begin(Problem& p, const Lap& lap, float* room) {
    p.n = lap.n, p.half_width = lap.half_width;
    p.columns = (Column*)((unsigned long long)(room + 15) & ~63ull) + REACH;
    float* values = (float*)(p.columns + 2 * p.n + REACH) + LANES;
    static_assert(sizeof(Rings) == RINGS * sizeof(Ring));
    for (int k = 0; k < RINGS; ++k)
        ((Ring*)(Rings*)&p)[k].values = values + k * (p.n / LANES + 4) * LANES;
    for (int i = 0; i < p.n; ++i) {
        auto &here = lap.stations.data[i], &there = lap.stations.data[i + 1 < p.n ? i + 1 : 0];
        p.step_x.values[i] = there.middle[0] - here.middle[0];
        p.step_y.values[i] = there.middle[1] - here.middle[1];
        p.left_x.values[i] = here.left[0], p.left_y.values[i] = here.left[1];
        p.low.values[i] = here.low, p.high.values[i] = here.high;
        p.offset.values[i] = lap.offsets.data[i], p.square.values[i] = lap.squares.data[i];
    }
    for (Ring ring : (Ring[]){p.step_x, p.step_y, p.left_x, p.left_y, p.low, p.high}) ring.wrap(p.n);
}
