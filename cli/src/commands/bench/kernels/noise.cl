// Fractal gradient noise, as in a shader: hashes, a switch, and short vectors.

float slope(uint2 corner, float2 offset) {
    uint hash = corner.x * 0x9E3779B1u ^ corner.y * 0x85EBCA77u;
    switch ((hash ^ hash >> 15) * 0x2C1B3C6Du >> 30) {
    case 0: return offset.x + offset.y;
    case 1: return offset.x - offset.y;
    case 2: return offset.y - offset.x;
    default: return -offset.x - offset.y;
    }
}

float gradient_noise(float2 p) {
    uint2 cell = convert_uint2(floor(p));
    float2 d = p - floor(p), fade = smoothstep(0.0f, 1.0f, d);
    float top = mix(slope(cell, d), slope(cell + (uint2)(1, 0), d - (float2)(1, 0)), fade.x);
    float bottom = mix(slope(cell + (uint2)(0, 1), d - (float2)(0, 1)), slope(cell + 1, d - 1), fade.x);
    return mix(top, bottom, fade.y);
}

kernel void terrain(int octaves, global float *heights) {
    float2 p = (float2)(get_global_id(0), get_global_id(1)) / 128.0f;
    float height = 0.0f, amplitude = 1.0f;
    for (int octave = 0; octave < octaves; octave++) {
        height += amplitude * gradient_noise(p);
        p *= 2.0f;
        amplitude *= 0.5f;
    }
    heights[get_global_id(1) * get_global_size(0) + get_global_id(0)] = height;
}
