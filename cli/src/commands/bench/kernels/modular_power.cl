// Powers modulo the prime 2^64 - 2^32 + 1: wide multiplies, carries, and a branch on each bit.

#define PRIME 0xFFFFFFFF00000001UL
#define WRAP 0xFFFFFFFFUL // 2^64 modulo the prime

ulong multiply(ulong a, ulong b) {
    ulong low = a * b, high = mul_hi(a, b);
    ulong difference = low - (high >> 32);
    if (low < high >> 32)
        difference -= WRAP;
    ulong sum = difference + (high & WRAP) * WRAP;
    if (sum < difference)
        sum += WRAP;
    return sum >= PRIME ? sum - PRIME : sum;
}

kernel void modular_power(global const ulong *bases, global const ulong *exponents,
                          global ulong *powers) {
    size_t id = get_global_id(0);
    ulong square = bases[id], power = 1;
    for (ulong exponent = exponents[id]; exponent != 0; exponent >>= 1) {
        if (exponent & 1)
            power = multiply(power, square);
        square = multiply(square, square);
    }
    powers[id] = power;
}
