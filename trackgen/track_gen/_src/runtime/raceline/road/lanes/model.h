// The edges of lap.py and the models of model.py, for a lap that is level and closed.

struct Rings {
    Ring step_x, step_y, left_x, left_y, low, high, offset, square, offset_step, square_step;
    Ring length, ahead_x, ahead_y, stretch[2], swing[2], curvature, bend[3];
    Ring slack[LIMITS], price[LIMITS], slack_step[LIMITS], price_step[LIMITS];
};

struct Problem : Rings {
    int n;
    float half_width, weight;
    Car car;
    Column* columns;
};

struct Model {
    Floats excess[LIMITS];
    Row limits[LIMITS], slope, stiffness[SQUARES];
};

__attribute__((noinline)) static void measure_edges(const Problem& p) {
    p.offset.wrap(p.n);
    p.square.wrap(p.n);
    for (int i = -1; i < p.n; i += LANES) {
        Floats here = p.offset(i), there = p.offset(i + 1);
        Floats x = p.step_x(i) + p.left_x(i + 1) * there - p.left_x(i) * here;
        Floats y = p.step_y(i) + p.left_y(i + 1) * there - p.left_y(i) * here;
        Floats length = more(root(x * x + y * y), 1e-4f * p.half_width), inverse = 1.0f / length;
        x *= inverse, y *= inverse;
        p.length.put(i, length), p.ahead_x.put(i, x), p.ahead_y.put(i, y);
        UNROLLED for (int end = 0; end < 2; ++end) {
            Floats left_x = p.left_x(i + end), left_y = p.left_y(i + end), way = 2.0f * end - 1.0f;
            p.stretch[end].put(i, way * (x * left_x + y * left_y));
            p.swing[end].put(i, way * (x * left_y - y * left_x) * inverse);
        }
    }
    for (Ring ring : (Ring[]){p.length, p.ahead_x, p.ahead_y}) ring.wrap(p.n);
    for (int end = 0; end < 2; ++end) p.stretch[end].wrap(p.n), p.swing[end].wrap(p.n);
    for (int i = 0; i < p.n; i += LANES) {
        Floats x = p.ahead_x(i - 1), y = p.ahead_y(i - 1), u = p.ahead_x(i), v = p.ahead_y(i);
        Floats inverse = 2.0f / (p.length(i - 1) + p.length(i));
        Floats curvature = angle_of(x * v - y * u, x * u + y * v) * inverse, half = 0.5f * curvature;
        Floats turn = p.swing[0](i) - p.swing[1](i - 1);
        p.curvature.put(i, curvature);
        p.bend[0].put(i, (-p.swing[0](i - 1) - p.stretch[0](i - 1) * half) * inverse);
        p.bend[1].put(i, (turn - (p.stretch[1](i - 1) + p.stretch[0](i)) * half) * inverse);
        p.bend[2].put(i, (p.swing[1](i) - p.stretch[1](i) * half) * inverse);
    }
    for (Ring ring : (Ring[]){p.curvature, p.bend[0], p.bend[1], p.bend[2]}) ring.wrap(p.n);
}

INLINED static Row at_ends(const Ring* pair, int i) {
    return only(OFFSET, pair[0](i)) + only(NEXT_OFFSET, pair[1](i));
}

INLINED static Row bend_at(const Problem& p, int i, int before, int own, int after) {
    return only(before, p.bend[0](i)) + only(own, p.bend[1](i)) + only(after, p.bend[2](i));
}

INLINED static void within_corridor(const Problem& p, int i, Model& model) {
    float radius = STEERING_RESERVE * p.car.turning_radius, across = 1.0f / p.half_width;
    Row bend = bend_at(p, i, BEHIND, OFFSET, NEXT_OFFSET);
    model.excess[LEFT] = (p.offset(i) - p.high(i)) * across;
    model.excess[RIGHT] = (p.low(i) - p.offset(i)) * across;
    model.excess[TURN_LEFT] = radius * p.curvature(i) - 1.0f;
    model.excess[TURN_RIGHT] = -radius * p.curvature(i) - 1.0f;
    model.limits[LEFT] = only(OFFSET, across);
    model.limits[RIGHT] = only(OFFSET, -across);
    model.limits[TURN_LEFT] = bend * radius;
    model.limits[TURN_RIGHT] = bend * -radius;
}

INLINED static void bending_model(const Problem& p, int i, Model& model) {
    Floats scale = root(2.0f * p.weight * p.length(i)), curvature = p.curvature(i);
    Row growth = at_ends(p.stretch, i) * (0.5f * curvature / p.length(i));
    model.stiffness[0] = (bend_at(p, i, BEHIND, OFFSET, NEXT_OFFSET) + growth) * scale;
    model.stiffness[1] = at_ends(p.swing, i) * (scale * curvature);
    model.slope = model.stiffness[0] * (scale * curvature);
}

INLINED static void racing_model(const Problem& p, int i, Model& model) {
    const Car& car = p.car;
    Floats first = p.square(i), second = p.square(i + 1), per_run = 1.0f / p.length(i);
    Floats speed = root(first), next_speed = root(second), per_speed = 1.0f / more(speed, 1e-15f);
    Row by_first = only(SQUARE, 1.0f), by_second = only(NEXT_SQUARE, 1.0f);
    Row growth = at_ends(p.stretch, i) * per_run;
    Row bend = bend_at(p, i, BEHIND, OFFSET, NEXT_OFFSET);
    Row next_bend = bend_at(p, i + 1, OFFSET, NEXT_OFFSET, BEYOND);

    float per_grip = 1.0f / car.grip, per_top = 1.0f / (car.top_speed * car.top_speed);
    Floats push = 0.5f * (second - first) * per_run, along = push * per_grip;
    Row pushing = (by_second - by_first) * (0.5f * per_run) - growth * push;
    Row alongs = pushing * per_grip;
    Floats side = p.curvature(i) * first * per_grip;
    Floats next_side = p.curvature(i + 1) * second * per_grip;
    Row sides = (bend * first + by_first * p.curvature(i)) * per_grip;
    Row next_sides = (next_bend * second + by_second * p.curvature(i + 1)) * per_grip;
    auto fades = speed > car.power_speed;  // never, if that is NaN
    Floats drive = fades ? car.power_speed * per_speed : Floats(1.0f);
    Floats fading = fades ? 0.5f * drive * per_speed * per_speed : Floats(0.0f);
    model.excess[GRIP] = 0.5f * (along * along + side * side - 1.0f);
    model.excess[NEXT_GRIP] = 0.5f * (along * along + next_side * next_side - 1.0f);
    model.excess[DRIVE] = push * (1.0f / car.acceleration) - drive;
    model.excess[BRAKES] = push * (-1.0f / car.braking) - 1.0f;
    model.excess[TOP_SPEED] = first * per_top - 1.0f;
    model.limits[GRIP] = alongs * along + sides * side;
    model.limits[NEXT_GRIP] = alongs * along + next_sides * next_side;
    model.limits[DRIVE] = pushing * (1.0f / car.acceleration) + by_first * fading;
    model.limits[BRAKES] = pushing * (-1.0f / car.braking);
    model.limits[TOP_SPEED] = by_first * per_top;

    Floats per_speeds = 1.0f / (speed + next_speed);
    Floats cost = 2.0f * p.weight * p.length(i) * per_speeds, scale = root(cost);
    Row quicker = (by_first * per_speed + by_second * (1.0f / next_speed)) * (0.5f * per_speeds);
    Floats abrupt = __builtin_sqrtf(SMOOTHNESS) * 0.5f * p.half_width * per_grip * scale
        * (first + second) * per_run;
    model.stiffness[0] = (next_bend - bend) * abrupt;
    model.stiffness[1] = at_ends(p.swing, i) * scale;
    model.stiffness[2] = by_first * (__builtin_sqrtf(0.75f) * scale * per_speed * per_speed);
    model.stiffness[3] = alongs;
    model.stiffness[4] = sides;
    model.stiffness[5] = next_sides;
    model.slope = (growth - quicker) * cost
        + model.stiffness[0] * (abrupt * (p.curvature(i + 1) - p.curvature(i)));
}

// That is quicker than keeping it: each caller computes only the parts that it reads.
INLINED static Model model_at(const Problem& p, int i, bool racing) {
    Model model;
    within_corridor(p, i, model);
    racing ? racing_model(p, i, model) : bending_model(p, i, model);
    return model;
}
