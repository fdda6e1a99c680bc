// Rays through the tree that Warp builds for a `wp.Mesh`.

struct MeshEntry {
    Floats travel;
    Vectors normal;  // by the winding
    Ints face;
};

// Which side of an edge the rays pass. The next triangle gets the exact opposite.
static Floats side_of(const Vectors& along, const Vectors& a, const Vectors& b) {
    return dot(cross(b - a, a + b), along);
}

static void enter_face(const wp::Mesh& mesh, int face, const Rays& rays, MeshEntry& best) {
    const int* corners = mesh.indices.data + 3 * face;
    const wp::vec3* points = mesh.points.data;
    wp::vec3 p = points[corners[0]], q = points[corners[1]], r = points[corners[2]];
    Vectors a = Vectors(p) - rays.from, b = Vectors(q) - rays.from, c = Vectors(r) - rays.from;
    Floats u = side_of(rays.along, a, b), v = side_of(rays.along, b, c);
    Floats w = side_of(rays.along, c, a);
    // At a corner, rounding could put a ray on the wrong side of every edge that meets there.
    Floats slack = rounding_of(a) * wp::max(wp::abs(q - p) + wp::abs(r - p)), sum = u + v + w;
    Mask is_within = ((less(u, less(v, w)) >= -slack) & (sum > slack))
                   | ((more(u, more(v, w)) <= slack) & (sum < -slack));
    if (!any(is_within)) return;
    Vectors normal = wp::normalize(wp::cross(q - p, r - p));
    Floats travel = dot(normal, a) / dot(normal, rays.along);
    Mask is_nearer = is_within & (travel >= 0.0f) & (travel < best.travel);
    best.travel = is_nearer ? travel : best.travel;
    best.normal = pick(is_nearer, normal, best.normal);
    best.face = is_nearer ? Ints(face) : best.face;
}

static Node mesh_node(const wp::BVH& tree, const Walk& walk, int index) {
    const auto &low = tree.node_lowers[index], &high = tree.node_uppers[index];
    return {walk.entry({low.x, low.y, low.z}, {high.x, high.y, high.z}), index, 0};
}

// A `face` of -1 is a miss.
static MeshEntry enter_mesh(const Rays& rays, const wp::Mesh& mesh, Floats limit) {
    const wp::BVH& tree = mesh.bvh;
    MeshEntry best = {limit, wp::vec3(), -1};
    Node room[MOST_LEVELS];
    Walk walk(rays, slowness_of(rays), rounding_of(rays.from), room);
    Node node = mesh_node(tree, walk, *tree.root);
    for (bool goes_on = any(node.enters < limit); goes_on;) {
        // These are a leaf's range of faces, or a branch's two children.
        int first = tree.node_lowers[node.index].i, second = tree.node_uppers[node.index].i;
        if (tree.node_lowers[node.index].b) {
            for (int k = first; k < second; ++k) enter_face(mesh, tree.primitive_indices[k], rays, best);
            goes_on = walk.resume(node, best.travel);
        } else {
            Node a = mesh_node(tree, walk, first), b = mesh_node(tree, walk, second);
            goes_on = walk.descend(node, a, b, best.travel);
        }
    }
    return best;
}
