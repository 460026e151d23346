// All shortest paths: one short launch for each intermediate node, updating in place.

kernel void start(global const uint *weights, global uint *distances) {
    distances[get_global_id(0)] = weights[get_global_id(0)];
}

kernel void relax(global uint *distances, uint n, uint via) {
    uint to = get_global_id(0), from = get_global_id(1);
    uint detour = distances[from * n + via] + distances[via * n + to];
    if (detour < distances[from * n + to])
        distances[from * n + to] = detour;
}
