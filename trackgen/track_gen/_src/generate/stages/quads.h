// `check_quads` of quads.py, with a lane for each of 16 quads in a row. All lanes look the same
// number of quads ahead, so every load is of neighbours in memory.

struct Section {
    Points center, inner, outer;
    Floats half_width;
};

struct Ring {
    Line center;
    wp::array_t<wp::vec3> inner, outer;
    wp::array_t<float> half_width;
    int n;

    __attribute__((noinline)) void read(int i, Section& out) const {
        out = {load(center, n, i), load(inner, n, i), load(outer, n, i), load(half_width, n, i)};
    }
};

static Mask lies_behind(const Section& a, const Section& b, float side) {
    Points across = (b.inner - b.outer) * side;
    return (cross2(across, a.inner - b.outer) > 0.0f) & (cross2(across, a.outer - b.outer) > 0.0f);
}

static unsigned borders_cross(const Section& a, const Section& b, const Section& c, const Section& d) {
    unsigned crossed = 0;
#pragma nounroll
    for (int pair = 0; pair < 4; ++pair) {
        auto ours = pair & 1 ? &Section::outer : &Section::inner;
        auto theirs = pair & 2 ? &Section::outer : &Section::inner;
        crossed |= bits(segments_cross(a.*ours, b.*ours, c.*theirs, d.*theirs));
    }
    return crossed;
}

static Floats room_from_border(const Points& point, const Points& a, const Points& b, Floats r_a, Floats r_b) {
    Points edge = b - a, offset = point - a;
    Floats widening = r_b - r_a;
    Floats bend = more(length_sq(edge) - widening * widening, 1.0e-36f);
    Floats t = unit_range((dot(offset, edge) + r_a * widening) / bend);
    Floats radius = r_a + widening * t;
    return length_sq(offset - edge * t) - radius * radius;
}

__attribute__((noinline)) static unsigned narrows(const Section& point, const Section& a, const Section& b) {
    Floats radius = LEAST_WIDTH * point.half_width;
    Floats r_a = LEAST_WIDTH * a.half_width, r_b = LEAST_WIDTH * b.half_width;
    return bits(
        (segment_distance_sq(point.inner, a.center, b.center) < radius * radius) |
        (segment_distance_sq(point.outer, a.center, b.center) < radius * radius) |
        (room_from_border(point.center, a.inner, b.inner, r_a, r_b) < 0.0f) |
        (room_from_border(point.center, a.outer, b.outer, r_a, r_b) < 0.0f));
}

static Floats curvature(const Points& last, const Points& here, const Points& next) {
    Points arriving = here - last, leaving = next - here;
    return 2.0f * cross2(normalize(arriving), normalize(leaving)) / length(arriving + leaving);
}

static int keep_first(int place, unsigned failed, int first) {
    return place < 0 && failed ? first + __builtin_ctz(failed) : place;
}

static wp::vec3i check_quads(const Ring& ring, const decltype(search)& search) {
    const int n = ring.n;
    wp::vec3i places(-1);
    for (int first = 0; first < n; first += LANES) {
        Section a, b, c, d;
        ring.read(first, a);
        ring.read(first + 1, b);
        Floats bend = curvature(load(ring.center, n, first - 1), a.center, b.center);
        unsigned live = bits(counting(first) < n);
        unsigned tight = bits(__builtin_elementwise_abs(bend) * search.thickness * a.half_width > 1.0f);
        unsigned crossed = ~bits(lies_behind(a, b, search.side) & lies_behind(b, a, -search.side));
        unsigned narrow = narrows(a, a, b);

        Points middle = (a.center + b.center) * 0.5f;
        for (int ahead = 1, j; (j = first + ahead) < n; ++ahead) {
            Points other = (load(ring.center, n, j) + load(ring.center, n, j + 1)) * 0.5f;
            Floats spare = length(other - middle) - search.reach;
            unsigned near = bits(~(spare > 0.0f) & (counting(j) < n));
            if (!near) {
                ahead += edges_within(least(spare, counting(j) < n), search.per_edge, n);
                continue;
            }
            ring.read(j, c);
            ring.read(j + 1, d);
            int apart = wp::min(ahead, n - ahead);
            if ((float)apart >= search.half_turn) {
                Floats gap = search.thickness * (a.half_width + c.half_width);
                tight |= near & bits(length(c.center - a.center) < gap);
            }
            unsigned beside = near & ~bits(lies_behind(a, c, search.side) & lies_behind(b, c, search.side));
            if (apart > 1 && beside) crossed |= beside & borders_cross(a, b, c, d);
            narrow |= near & (narrows(a, c, d) | narrows(c, a, b));
        }
        places.c[0] = keep_first(places.c[0], tight & live, first);
        places.c[1] = keep_first(places.c[1], crossed & live, first);
        places.c[2] = keep_first(places.c[2], narrow & live, first);
        if ((places.c[0] | places.c[1] | places.c[2]) >= 0) break;
    }
    return places;
}
