// cl_intel_bfloat16_conversions. A bfloat16 is the upper half of a float.
#ifndef N
#include "types.h"
#define SOURCE "convert/bfloat16.cl"
#include "each_width.h"
#else

BUILTIN WIDE(ushort) PASTE(WIDE(intel_convert_bfloat16), WIDE(_as_ushort))(WIDE(float) x) {
    WIDE(uint) bits = AS(WIDE(uint), x), to_even = bits + 0x7fff + (bits >> 16 & 1), quiet = bits | 0x400000;
    return CAST(ushort, (x == x ? to_even : quiet) >> 16);
}

BUILTIN WIDE(float) PASTE(WIDE(intel_convert_as_bfloat16), WIDE(_float))(WIDE(ushort) x) {
    return AS(WIDE(float), CAST(uint, x) << 16);
}
#endif
