// Particle-in-cell charge deposit: four scattered global atomics for each particle, in fixed point.

kernel void clear(global uint *charges) {
    charges[get_global_id(0)] = 0;
}

kernel void deposit(global const float2 *positions, int side, global uint *charges) {
    int2 fixed = convert_int2(positions[get_global_id(0)] * 64.0f);
    int2 far = fixed & 63, near = 64 - far;
    global uint *cell = charges + (fixed.y >> 6) * side + (fixed.x >> 6);
    atomic_add(cell, near.x * near.y);
    atomic_add(cell + 1, far.x * near.y);
    atomic_add(cell + side, near.x * far.y);
    atomic_add(cell + side + 1, far.x * far.y);
}
