// Whether a point comes within `reach` of an edge that is at least `apart` points away along the
// loop. A lane for each of 16 points in a row, which all look the same number of points ahead.
static bool comes_within(const Line& line, int n, int apart, float reach, float longest) {
    for (int first = 0; first < n; first += LANES) {
        Points a = load(line, n, first), b = load(line, n, first + 1);
        for (int j = first + apart; j < n && j - first <= n - apart; ++j) {
            Points c = load(line, n, j);
            Mask live = counting(j) < n;
            float spare = __builtin_sqrtf(least(length_sq(c - a), live)) - longest - reach;
            if (spare > 0.0f) {
                j += edges_within(spare, 1.0f / longest, n);
                continue;
            }
            Floats ours = segment_distance_sq(a, c, load(line, n, j + 1));
            if (bits(live & (less(ours, segment_distance_sq(c, a, b)) < reach * reach))) return true;
        }
    }
    return false;
}
