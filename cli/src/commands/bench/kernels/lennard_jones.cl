// Molecular forces from neighbour lists: gathered float4 positions, and a cutoff.

kernel void forces(global const float4 *positions, global const int *lists, int neighbours,
                   float cutoff_squared, global float4 *forces) {
    int atom = get_global_id(0), atoms = get_global_size(0);
    float3 own = positions[atom].xyz, force = 0.0f;
    for (int k = 0; k < neighbours; k++) {
        float3 apart = own - positions[lists[k * atoms + atom]].xyz;
        float squared = dot(apart, apart);
        if (squared < cutoff_squared) {
            float inverse = 1.0f / squared, sixth = inverse * inverse * inverse;
            force += apart * (inverse * sixth * (48.0f * sixth - 24.0f));
        }
    }
    forces[atom] = (float4)(force, 0.0f);
}
