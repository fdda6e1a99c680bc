// The nearest surface along each of a packet's rays, as `cast_ray` finds it for one.

// The members of `Packet` in casting.py, in their order.
struct Packet {
    Rays rays;
    Floats distance;
    Vectors normal;
    Ints geom, element, slot, face;
};

// A road's triangle whose rounded edges some rays may meet.
struct Rim {
    Floats earliest;
    const wp::vec3* corners;
    float skin, factor;
    int geom, element;
};

struct Search : Packet {
    int id;          // of the geom that is being searched
    int own;         // the element of it that no ray meets
    bool is_unsure;  // that geom needs single rays as well
    bool is_ranked;  // as ties.py describes
    float factor;    // on the distances of what is being searched
    Floats factors;  // that `distance` has in it
    Rim rims[32];
    int num_rims = 0;

    void keep(const Entry& entry, int id, int met, int at = 0, Ints triangle = 0) {
        Mask is_nearer = entry.travel * factor < distance;
        distance = is_nearer ? entry.travel * factor : distance;
        factors = is_nearer ? Floats(factor) : factors;
        normal = pick(is_nearer, entry.normal, normal);
        geom = is_nearer ? Ints(id) : geom;
        element = is_nearer ? Ints(met) : element;
        slot = is_nearer ? Ints(at) : slot;
        face = is_nearer ? triangle : face;
    }

    // Rays enter a wall's outline in the plan. Those that are then too high or too low can only
    // meet its rounded top or foot.
    void visit_wall(const wp::vec3* corner, wp::vec2 profile, int met, Mask is_near) {
        float skin = profile[0], height = profile[1];
        wp::vec3 edge = corner[2] - corner[0];
        float length = wp::length(wp::vec2(edge[0], edge[1]));
        float inverse = length > 1e-15f ? 1.0f / length : 0.0f;
        wp::vec3 axis = inverse ? wp::vec3(edge[0], edge[1], 0) * inverse : wp::vec3(1, 0, 0);
        Rays local = rays.seen_from(corner[0]);
        Floats beside = cross2(axis, local.from), gap = magnitude(beside) - skin;
        Vectors outwards = Vectors(wp::vec3(-axis[1], axis[0], 0)) * sign(beside);
        Floats rounding = rounding_of(local.from);
        Entry entry = {travel_to(gap, -dot2(outwards, local.along), rounding), outwards};
        Floats earliest = gap > rounding ? entry.travel : Floats(0.0f);
        is_near &= earliest < distance;
        if (!any(is_near)) return;

        Floats reached = dot2(axis, local.at(earliest)), along = clamp(reached, 0.0f, length);
        if (Mask is_past = is_near & (reached != along); any(is_past)) {
            Entry end = enter_ball({plan(local.from - Vectors(axis) * along), plan(local.along)}, skin);
            entry = {is_past ? end.travel : entry.travel, pick(is_past, end.normal, outwards)};
        }
        is_near &= entry.travel < distance;
        Floats above = local.at(entry.travel).z - along * (edge[2] * inverse);
        Floats upright = clamp(above, 0.0f, height);
        keep({only(is_near & (above == upright), entry.travel), entry.normal}, id, met);
        if (Mask is_beyond = is_near & (above != upright); any(is_beyond)) {
            Entry cap = enter_capsule(local.seen_from({0.0f, 0.0f, upright}), edge, skin);
            keep({only(is_beyond, cap.travel), cap.normal}, id, met);
        }
    }

    // Only the flat face. The rounded edges wait, since a neighbour's face nearly always hides them.
    void visit_road(const wp::vec3* corners, float skin, int met, Mask is_near) {
        wp::vec3 a = corners[2] - corners[0], b = corners[1] - corners[0], up = wp::cross(a, b);
        float area = wp::length(up), inverse = area > 1e-18f ? 1.0f / area : 0.0f;
        up = up * inverse;
        Rays local = rays.seen_from(corners[0]);
        Floats above = dot(up, local.from), gap = magnitude(above) - skin, side = sign(above);
        Floats closing = -dot(up, local.along) * side, rounding = rounding_of(local.from);
        Floats travel = travel_to(gap, closing, rounding);
        Floats earliest = gap > rounding ? travel : Floats(0.0f);
        is_near &= earliest < distance;
        if (!any(is_near)) return;

        Vectors x = local.at(travel);
        Floats u = dot(wp::cross(b, up) * inverse, x), v = dot(wp::cross(up, a) * inverse, x);
        Mask is_within = (u >= 0.0f) & (v > 0.0f) & (u + v <= 1.0f);
        keep({only(is_near & is_within, travel), Vectors(up) * side}, id, met);
        if (num_rims == sizeof(rims) / sizeof(Rim)) visit_rims();
        earliest = only(is_near & ~is_within, earliest * (1.000002f * factor));
        rims[num_rims++] = {earliest, corners, skin, factor, id, met};
    }

    __attribute__((noinline)) void visit_rims() {
        float present = factor;
        for (; num_rims > 0; --num_rims) {
            const Rim& rim = rims[num_rims - 1];
            factor = rim.factor;
            _Pragma("nounroll") for (int k = 0; k < 3 && any(rim.earliest < distance); ++k) {
                wp::vec3 start = rim.corners[k], edge = rim.corners[(k + 1) % 3] - start;
                Entry entry = enter_capsule(rays.seen_from(start), edge, rim.skin);
                keep({only(rim.earliest < distance, entry.travel), entry.normal}, rim.geom, rim.element);
            }
        }
        factor = present;
    }

    // The six columns between two cross-sections, as `column_of` has them.
    void visit_columns(const wp::vec3* sections, int leaf, Mask is_near) {
        _Pragma("nounroll") for (int k = 0; k < TRIANGLES; ++k) {
            const wp::vec3* rear = sections + (k >> 1);
            wp::vec3 start = rear[k & 1], a = rear[4] - start, b = rear[k & 1 ? 5 : 1] - start;
            wp::vec3 up = wp::cross(a, b) * wp::sign(wp::cross(a, b)[2]);
            Rays local = rays.seen_from(start);
            // Most rays stay above the top, or pass by on one side.
            Mask dips = less(dot(up, local.from), dot(up, local.at(distance))) <= 0.0f;
            Floats first = cross2(local.from, local.along), slack = 8.0f * rounding_of(local.from);
            Floats second = first + cross2(local.along, a), third = first + cross2(local.along, b);
            Floats low = less(first, less(second, third)), high = more(first, more(second, third));
            if (any(is_near & dips & (low <= slack) & (high >= -slack)))
                keep(enter_column(local, a, b), id, TRIANGLES * (leaf - 1) + k + 1);
        }
    }

    __attribute__((noinline)) void visit_body(const Geom& data, int at, Mask is_near) {
        const auto& body = data.bodies.data[at];
        if (body.element == own) return;
        wp::vec3 size = body.size;
        wp::mat33 back = wp::transpose(body.rotation);
        Rays local = {turned(back, rays.from - body.position), turned(back, rays.along)};
        Entry entry;
        Ints triangle = 0;
        if (data.kind == VOLUME) {
            is_unsure = true;
            return;
        } else if (data.kind == MESH) {
            const auto& asset = data.assets.data[body.element];
            local.from = local.from * (1.0f / size[0]);
            Vectors low = local.from - asset.bounds.low, high = Vectors(asset.bounds.high) - local.from;
            Floats room = less(less(less(low.x, low.y), low.z), less(less(high.x, high.y), high.z));
            // Whether a ray starts inside a solid shows by its first face, however far off that is.
            Mask is_enclosed = is_near & (room >= 0.0f) & Ints(asset.solid ? -1 : 0);
            Floats limit = is_enclosed ? Floats(FAR) : is_near ? distance / size[0] : Floats(0.0f);
            MeshEntry met = enter_mesh(local, *reinterpret_cast<const wp::Mesh*>(asset.mesh), limit);
            Floats facing = -dot(met.normal, local.along);
            is_unsure |= any(is_enclosed & (facing < 0.0f));
            entry = {only(met.face >= 0, met.travel * size[0]), met.normal * sign(facing)};
            triangle = met.face;
        } else if (data.kind == BOX) {
            entry = enter_box(local, size);
        } else if (data.kind == PLANE) {
            entry = enter_plane(local);
        } else if (data.kind == CONE) {
            entry = enter_cone(local, size[0], size[2]);
        } else {  // a sphere is a capsule of no height
            wp::vec3 half(0, 0, size[2]);
            entry = enter_capsule(local.seen_from(-half), half * 2.0f, size[0]);
        }
        keep({entry.travel, turned(body.rotation, entry.normal)}, id, body.element, at, triangle);
    }

    // As `wall_segment`.
    static int segment_of(const Geom& data, int row, int leaf) {
        int run = data.run.data[row];
        if (run == 0) return data.standing.data[data.first.data[row] + leaf];
        int within = leaf & (2 * run - 1), before = (leaf - within) >> 1;
        int length = wp::min(run, (data.count.data[row] >> 1) - before);
        return 2 * before + (within < length ? 2 * within : 2 * (within - length) + 1);
    }

    void visit(const Geom& data, int row, int leaf, Mask is_near) {
        int base = data.first.data[row];
        const wp::vec3* points = data.points.data;
        if (data.kind == WALL) {
            int segment = segment_of(data, row, leaf);
            visit_wall(points + base + segment, data.profile.data[row], segment, is_near);
        } else if (data.kind == ROAD) {
            if (is_ranked) factor = 1.0f + ROAD_END_LAG * leaf / data.count.data[row];
            _Pragma("nounroll") for (int met = 2 * leaf; met < 2 * leaf + 2; ++met)
                visit_road(points + 2 * base + met, data.profile.data[row][0], met, is_near);
        } else if (data.kind != GROUND) {
            visit_body(data, base + leaf, is_near);
        } else if (leaf > 0) {
            visit_columns(points + 4 * (base + leaf - 1), leaf, is_near);
        } else {
            keep(enter_plane(rays.seen_from(wp::vec3(0, 0, data.profile.data[row][1]))), id, 0);
        }
    }

    // In a large batch a scene has left the cache by its next turn. Asking for a whole branch at
    // once costs one wait for memory, where walking down it would cost one for each level.
    enum { FETCHED_LEVEL = 5 };
    static void fetch(const Geom& data, int row, int leaf) {
        int at = data.first.data[row] + leaf, leaves = 1 << FETCHED_LEVEL;
        fetch(data.tree.data + 2 * at, 2 * leaves * sizeof(*data.tree.data));
        if (data.kind == WALL)
            fetch(data.points.data + at - leaf + segment_of(data, row, leaf), 2 * leaves * sizeof(wp::vec3));
    }

    static void fetch(const void* start, int bytes) {
        for (int k = 0; k < bytes; k += 64) __builtin_prefetch(static_cast<const char*>(start) + k);
    }

    // The tree is the one that tree.py describes. A node's `index` is its first leaf.
    void search(const Geom& data, int world, const Vectors& slowness) {
        int row = wp::min(world, data.count.shape[0] - 1), count = data.count.data[row];
        if (count == 0) return;
        const auto* boxes = data.tree.data + 2 * data.first.data[row];
        Node room[MOST_LEVELS];
        float skin = data.kind >= WALL ? 1.00001f * data.profile.data[row][0] : 0.0f;
        Walk walk(rays, slowness, skin, room);
        Node node = {walk.entry(boxes->low, boxes->high), 0, 32 - __builtin_clz(count)};
        for (bool goes_on = any(node.enters < distance); goes_on;) {
            if (node.level == 0) {
                visit(data, row, node.index, node.enters < distance);
                goes_on = walk.resume(node, distance);
            } else if (int middle = node.index + (1 << --node.level); middle < count) {
                if (node.level == FETCHED_LEVEL - 1) fetch(data, row, node.index);
                const auto &early = boxes[2 * middle], &late = boxes[2 * middle + 1];
                Node a = {walk.entry(early.low, early.high), node.index, node.level};
                Node b = {walk.entry(late.low, late.high), middle, node.level};
                goes_on = walk.descend(node, a, b, distance);
            }
        }
    }
};

// Improves on the packet's hits, and returns the selection of geoms that also need single rays.
__attribute__((noinline)) static int cast(
    const Scene& scene, int world, int own, int geoms, int first_id, bool ranked, void* packet
) {
    Search search;
    __builtin_memcpy(static_cast<Packet*>(&search), packet, sizeof(Packet));
    const Rays& rays = search.rays;
    Mask is_sound = (dot(rays.from, rays.from) < FAR * FAR) & (dot(rays.along, rays.along) > 0.0f);
    is_sound &= search.distance >= 0.0f;
    search.distance = is_sound ? less(search.distance, FAR) : Floats(0.0f);
    Vectors slowness = slowness_of(rays);
    int unsure = 0;
    search.is_ranked = ranked;
    search.factor = 1.0f;
    search.factors = 1.0f;
    for (int g = 0; g < scene.count.data[0]; ++g) {
        if (!(geoms >> g & 1)) continue;
        search.id = first_id + g;
        search.own = g == scene.bodies ? own : -1;
        search.is_unsure = false;
        int kind = scene.geoms.data[g].kind;
        if (ranked) search.factor = 1.0f + (kind == PLANE || kind == GROUND ? GROUND_LAG : THING_LAG);
        search.search(scene.geoms.data[g], world, slowness);
        unsure |= search.is_unsure << g;
    }
    search.visit_rims();
    search.distance /= search.factors;
    __builtin_memcpy(packet, static_cast<Packet*>(&search), sizeof(Packet));
    return unsure;
}
