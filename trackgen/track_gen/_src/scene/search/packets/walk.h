// A walk down a tree of boxes, nearer child first, into each node that any of the rays needs.

enum { MOST_LEVELS = 64 };  // our trees have at most 28, and Warp's 32

struct Node {
    Floats enters;  // NEVER for the rays that miss its box
    int index, level;

    Node() = default;
    Node(Floats enters, int index, int level) : enters(enters), index(index), level(level) {}
    // Member by member: copying the padding too would keep nodes out of registers.
    void operator=(const Node& n) { enters = n.enters, index = n.index, level = n.level; }
};

struct Walk {
    Vectors from_low, from_high, slowness;  // two origins, which grow every box by a skin
    Node* waiting;                          // room for one at each level
    int count = 0;

    Walk(const Rays& rays, const Vectors& slowness, Floats skin, Node* room)
        : from_low(rays.from + Vectors(skin, skin, skin)),
          from_high(rays.from - Vectors(skin, skin, skin)), slowness(slowness), waiting(room) {}

    Floats entry(wp::vec3 low, wp::vec3 high) const {
        Vectors a = scaled(Vectors(low) - from_low), b = scaled(Vectors(high) - from_high);
        Floats enters = more(more(less(a.x, b.x), less(a.y, b.y)), more(less(a.z, b.z), 0.0f));
        Floats leaves = less(less(more(a.x, b.x), more(a.y, b.y)), more(a.z, b.z));
        return only(enters <= leaves * 1.000001f, enters);
    }

    Vectors scaled(const Vectors& v) const {
        return {v.x * slowness.x, v.y * slowness.y, v.z * slowness.z};
    }

    // Go on to one of two children, or else to a node that waits. False at the walk's end.
    bool descend(Node& node, const Node& a, const Node& b, Floats limit) {
        Mask needs_a = a.enters < limit, needs_b = b.enters < limit;
        if (!any(needs_a)) return any(needs_b) ? (node = b, true) : resume(node, limit);
        if (!any(needs_b)) return node = a, true;
        if (any(needs_a & (b.enters < a.enters))) {
            waiting[count++] = a, node = b;
        } else {
            waiting[count++] = b, node = a;
        }
        return true;
    }

    bool resume(Node& node, Floats limit) {
        while (count > 0) {
            node = waiting[--count];
            if (any(node.enters < limit)) return true;
        }
        return false;
    }
};

static Vectors slowness_of(const Rays& rays) {
    return {reciprocal(rays.along.x), reciprocal(rays.along.y), reciprocal(rays.along.z)};
}
