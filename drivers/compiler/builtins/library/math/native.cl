// The native_ and half_ forms. They drop the slow paths, and the extra precision that large exponents need.
// variants: T=float
#include "trigonometric.h"

#define DEFINE_UNARY(name, result)                                                                   \
    BUILTIN float native_##name(float x) { return result; }                                          \
    BUILTIN float half_##name(float x) { return result; }                                            \
    VECTORISE_V(float, native_##name, float) VECTORISE_V(float, half_##name, float)
#define DEFINE_BINARY(name, result)                                                                  \
    BUILTIN float native_##name(float x, float y) { return result; }                                 \
    BUILTIN float half_##name(float x, float y) { return result; }                                   \
    VECTORISE_VV(float, native_##name, float, float) VECTORISE_VV(float, half_##name, float, float)

DEFINE_UNARY(sin, flip(sine(reduce_angle(magnitude(x))), bits_of(x)))
DEFINE_UNARY(cos, cosine(reduce_angle(magnitude(x))))
DEFINE_UNARY(tan, flip(tangent(reduce_angle(magnitude(x))), bits_of(x)))
DEFINE_UNARY(exp, exp2(x * M_LOG2E_F))
DEFINE_UNARY(exp2, exp2(x))
DEFINE_UNARY(exp10, exp2(x * (float)(M_LN10 / M_LN2)))
DEFINE_UNARY(log, log(x))
DEFINE_UNARY(log2, log2(x))
DEFINE_UNARY(log10, log10(x))
DEFINE_UNARY(recip, 1 / x)
DEFINE_UNARY(sqrt, root(x))
DEFINE_UNARY(rsqrt, rsqrt(x))
DEFINE_BINARY(divide, x / y)
DEFINE_BINARY(powr, exp2(y * log2(x)))
