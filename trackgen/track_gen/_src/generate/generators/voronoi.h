// `_nearest_site` of voronoi.py, with a lane for each of 16 sites.
static int nearest_site(const Line& sites, int n, wp::vec2 target, wp::vec2 weight) {
    Floats lowest = __builtin_inff();
    Ints best = 0;
    for (int first = 0; first < n; first += LANES) {
        Points offset = load(sites, n, first) - target;
        Floats turn = __builtin_elementwise_abs(offset.x);
        Floats cost = less(turn, TAU - turn) * weight.c[0] + __builtin_elementwise_abs(offset.y) * weight.c[1];
        Mask better = (cost < lowest) & (counting(first) < n);
        best = better ? counting(first) : best;
        lowest = better ? cost : lowest;
    }
    return __builtin_reduce_min(lowest == __builtin_reduce_min(lowest) ? best : Ints(n));
}
