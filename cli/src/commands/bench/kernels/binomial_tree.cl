// An American option for each group: a shrinking wavefront, with two barriers in each of its steps.

#define STEPS 255
#define RATE 0.05f

kernel void american_put(global const float *volatilities, global const float *strikes,
                         global float *prices) {
    local float values[STEPS + 1];
    int node = get_local_id(0), option = get_group_id(0);
    float move = volatilities[option] * rsqrt((float)STEPS), strike = strikes[option];
    float up = exp(move), down = exp(-move), discount = exp(-RATE / STEPS);
    float chance = (1.0f / discount - down) / (up - down);
    float spot = exp(move * (2 * node - STEPS));

    values[node] = fmax(strike - spot, 0.0f);
    for (int step = STEPS - 1; step >= 0; step--) {
        barrier(CLK_LOCAL_MEM_FENCE);
        float held = 0.0f;
        if (node <= step)
            held = discount * (chance * values[node + 1] + (1.0f - chance) * values[node]);
        barrier(CLK_LOCAL_MEM_FENCE);
        spot *= up;
        // Worthless nodes are cut off before they become denormal.
        if (node <= step)
            values[node] = fmax(held < 1e-20f ? 0.0f : held, strike - spot);
    }
    if (node == 0)
        prices[option] = values[0];
}
