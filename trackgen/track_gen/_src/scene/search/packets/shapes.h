// Where rays enter convex solids, in closed form. The rules are those of `cast_at_piece`: a ray
// from inside travels 0, and one that starts on the surface hits only if it heads inwards.

struct Rays {
    Vectors from, along;

    Vectors at(Floats travel) const { return from + along * travel; }
    Rays seen_from(const Vectors& place) const { return {from - place, along}; }
};

struct Entry {
    Floats travel;  // NEVER for a miss
    Vectors normal;
};

// For a surface that is `gap` away, and comes nearer by `closing` with each metre.
static Floats travel_to(Floats gap, Floats closing, Floats rounding) {
    Mask is_outside = gap > rounding;
    Mask enters = is_outside ? closing > 0.0f : (gap < -rounding) | (closing > 1e-6f);
    return only(enters, is_outside ? gap / closing : Floats(0.0f));
}

static Entry enter_plane(const Rays& rays) {
    return {travel_to(rays.from.z, -rays.along.z, rounding_of(rays.from)), wp::vec3(0, 0, 1)};
}

struct Chord {
    Floats start;
    Mask exists;
};

// A line through a ball at the origin. Measuring from its closest approach keeps far balls round.
static Chord chord_of(const Rays& rays, float radius) {
    Floats slowness = 1.0f / more(dot(rays.along, rays.along), 1e-20f);
    Floats middle = -dot(rays.from, rays.along) * slowness;
    Vectors closest = rays.at(middle);
    Floats room = radius * radius - dot(closest, closest);
    return {middle - root(room * slowness), room >= 0.0f};
}

static Entry enter_ball(const Rays& rays, float radius) {
    Chord chord = chord_of(rays, radius);
    Floats excess = dot(rays.from, rays.from) - radius * radius;
    Mask is_buried = excess < -2.0f * radius * rounding_of(rays.from);
    Mask is_closing = dot(rays.from, rays.along) < -1e-6f * radius;
    Floats travel = more(chord.start, 0.0f);
    return {only(is_buried | (chord.exists & is_closing), travel), unit(rays.at(travel))};
}

// Round the segment from the origin to `edge`. The endless cylinder tells which of its balls is met.
static Entry enter_capsule(const Rays& rays, wp::vec3 edge, float radius) {
    Vectors axis = wp::normalize(edge);
    Floats start = dot(rays.from, axis), pace = dot(rays.along, axis);
    Rays across = {rays.from - axis * start, rays.along - axis * pace};
    Floats met = start + pace * more(chord_of(across, radius).start, 0.0f);
    return enter_ball(rays.seen_from(axis * clamp(met, 0.0f, wp::length(edge))), radius);
}

static Entry enter_box(const Rays& rays, wp::vec3 half) {
    const Floats from[] = {rays.from.x, rays.from.y, rays.from.z};
    const Floats along[] = {rays.along.x, rays.along.y, rays.along.z};
    Floats enters = -NEVER, leaves = NEVER, rounding = rounding_of(rays.from);
    Vectors normal = wp::vec3();
    for (int axis = 0; axis < 3; ++axis) {
        Floats slowness = reciprocal(along[axis]), past = from[axis] * sign(slowness);
        Floats gap = magnitude(from[axis]) - half[axis], left = half[axis] - past;
        // From inside all gaps are negative, and the greatest is that of the nearest face.
        Floats travel = gap > 0.0f ? gap * magnitude(slowness) : gap;
        Vectors face = wp::vec3(axis == 0, axis == 1, axis == 2);
        normal = pick(travel > enters, face * sign(from[axis]), normal);
        enters = more(enters, travel);
        leaves = left > rounding ? less(leaves, left * magnitude(slowness)) : Floats(-NEVER);
    }
    return {only(enters <= leaves * 1.0000004f, more(enters, 0.0f)), normal};
}

// It stands on the origin.
static Entry enter_cone(const Rays& rays, float radius, float height) {
    float slope = radius / height, widening = slope * slope;
    Vectors apex = wp::vec3(0, 0, height), d = rays.along;
    // The flank's equation is solved near the apex, where its terms are small.
    Floats middle = dot(apex - rays.from, d);
    Vectors x = rays.at(middle) - apex;
    Floats a = dot2(d, d) - widening * d.z * d.z, b = dot2(x, d) - widening * x.z * d.z;
    Floats c = dot2(x, x) - widening * x.z * x.z, room = b * b - a * c;
    Floats beyond = b < 0.0f ? c / (root(room) - b) : -(b + root(room)) * reciprocal(a);
    Floats depth = -(x.z + d.z * beyond), flank = middle + beyond;
    flank = only((room >= 0.0f) & (depth >= 0.0f) & (depth <= height) & (flank >= 0.0f), flank);

    Floats rounding = rounding_of(rays.from), base = travel_to(-rays.from.z, d.z, rounding);
    Vectors foot = rays.at(base);
    // A ray from above the base's plane has a `base` of 0, and is then inside or it is not.
    Floats width = slope * (height - foot.z) - rounding;
    base = only((width > 0.0f) & (dot2(foot, foot) <= width * width), base);

    Floats travel = less(flank, base);
    Vectors outwards = unit(plan(rays.at(less(travel, FAR))));
    Vectors normal = unit(outwards + wp::vec3(0, 0, slope));
    return {travel, pick((base < flank) & (rays.from.z <= 0.0f), wp::vec3(0, 0, -1), normal)};
}

// Through the top or the three upright sides, as `ray_at_column`.
static Entry enter_column(const Rays& rays, wp::vec3 a, wp::vec3 b) {
    float way = wp::sign(wp::cross(a, b)[2]);
    wp::vec3 up = wp::normalize(wp::cross(a, b)) * way;
    Floats rounding = rounding_of(rays.from) + 4e-7f * (wp::length(a) + wp::length(b));
    const wp::vec3 edges[] = {a, b - a, -b};
    Floats enters = 0.0f, leaves = up[2] > 1e-6f ? NEVER : -NEVER;
    Vectors entry = up;
    for (int face = 0; face < 4; ++face) {
        wp::vec3 normal = up;
        if (face > 0) normal = wp::normalize(wp::vec3(edges[face - 1][1], -edges[face - 1][0], 0)) * way;
        Floats gap = dot(normal, face == 2 ? rays.from - a : rays.from);
        Floats closing = -dot(normal, rays.along), travel = (face ? gap - rounding : gap) / closing;
        Mask is_later = (closing > 0.0f) & (travel > enters);
        enters = is_later ? travel : enters;
        entry = pick(is_later, normal, entry);
        leaves = closing < 0.0f ? less(leaves, travel) : leaves;
        Mask stays_out = (closing <= 0.0f) & (gap > (face ? rounding : -rounding));
        leaves = stays_out ? Floats(-NEVER) : leaves;
    }
    // A side that is met at its upper edge lies against the next column.
    Mask is_seam = dot(up, rays.at(enters)) > -32.0f * rounding;
    return {only(enters <= leaves, enters), pick(is_seam, up, entry)};
}
