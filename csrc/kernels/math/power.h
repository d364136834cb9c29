/* Powers and roots. */
#ifndef NDX_KERNELS_MATH_POWER_H
#define NDX_KERNELS_MATH_POWER_H

#include "kernels/math/exp.h"
#include "kernels/math/log.h"

/* A rare base, or a result that might not be normal. */
NDX_INLINE words pow_rare(vec x, vec y) {
    vec most_doublings = y * (vec_abs(log_reduce(x, false).k) + (elem)0.5);
    return log_rare(x) | exp2_rare(most_doublings);
}

/* Gives x^y from |x|^y. */
NDX_INLINE vec pow_special(vec x, vec y, vec power) {
    vec half = y * (elem)0.5;
    mask fractional = vec_rint(y) != y;
    vec sign = zero_if(fractional, only_if(vec_rint(half) != half, (vec)sign_of(x)));
    power = pick(only_if(vec_abs(y) > LARGEST, vec_abs(x)) == 1, splat(1), power);
    power = nan_if(only_if(fractional, only_if(x >= -LARGEST, x)) < 0, flip(power, (words)sign));
    return pick(x == 1, x, pick(y == 0, splat(1), power));
}

/* exp(y log |x|), in two parts until the last sum, so that exact powers come out exactly. ULP: 0.78, 0.75. */
NDX_INLINE vec pow_formula(vec x, vec y, bool careful) {
    vec base = careful ? vec_abs(x) : x;
    pair logarithm = log_finest(log_reduce(base, careful));
    if (careful) logarithm.hi = log_special(base, logarithm.hi);
    pair exponent = times(logarithm, y);

    whole k;
    pair power = exp_fine(careful ? exp_clamp(exponent) : exponent, &k);
    return careful ? pow_special(x, y, scale_far(total(power), k)) : scale(total(power), k);
}

/* With |x| = 8^k m and m in [1, 8), a guess y of 8 bits has an exact cube, and a series in
 * d = 1 - y^3 / m corrects it. ULP: 0.51, 0.51. */
NDX_INLINE vec cbrt_formula(vec x) {
    enum { LIFT = BY_WIDTH(8, 18) }; /* 8^LIFT makes any subnormal normal */
    vec size = vec_abs(x);
    mask subnormal = size < SMALLEST_NORMAL;
    words normal = (words)pick(subnormal, size * (elem)((word)1 << 3 * LIFT), size);
    vec exponent = (vec)(normal >> FRACTION_BITS | bits_of(ROUNDER)) - (ROUNDER + EXPONENT_BIAS);
    whole k = nearest(exponent - 1, (elem)1 / 3);
    vec m = (vec)(normal - ((k.bits + k.bits + k.bits) << FRACTION_BITS));

    vec y = leading_bits(POLYNOMIAL(m, CBRT_GUESS_POLY), 8), d = neg_mul_add(y * y, y, m) / m;
    vec root = scale(mul_add(y * d, POLYNOMIAL(d, CBRT_POLY), y), k);
    root *= pick(subnormal, splat((elem)1 / (1 << LIFT)), splat(1));
    return vec_copysign(pick(size <= LARGEST, zero_if(size == 0, root), size), x);
}

/* sqrt(x^2 + y^2), in units of a power of two near the greater. Infinity beats NaN. ULP: 1.18, 1.16. */
NDX_INLINE vec hypot_formula(vec x, vec y) {
    vec a = vec_abs(x), b = vec_abs(y);
    vec unit = leading_bits(clamp(vec_max(a, b), SMALLEST_NORMAL, 1 / SMALLEST_NORMAL), 1);
    vec inverse = (vec)(bits_of(1) + bits_of(1) - (words)unit), u = a * inverse, v = b * inverse;
    vec great = vec_max(u, v), little = vec_min(v, u); /* in this order, one of them keeps a NaN */
    vec length = vec_sqrt(mul_add(great, great, little * little)) * unit;
    return pick(a > LARGEST, a, pick(b > LARGEST, b, length));
}

#endif
