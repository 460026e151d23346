// Breadth-first search, a launch for each level. Most work-items have nothing to do.

kernel void start(global int *levels) {
    levels[get_global_id(0)] = get_global_id(0) == 0 ? 0 : -1;
}

kernel void expand(global const uint *starts, global const uint *edges, global int *levels,
                   int nodes, int level) {
    int node = get_global_id(0);
    if (node >= nodes || levels[node] != level)
        return;
    for (uint edge = starts[node]; edge < starts[node + 1]; edge++) {
        uint next = edges[edge];
        // Several work-items may find a node at once, but all write the same level.
        if (levels[next] < 0)
            levels[next] = level + 1;
    }
}
