/* Hyperbolic functions and their inverses. */
#ifndef NDX_KERNELS_MATH_HYPERBOLIC_H
#define NDX_KERNELS_MATH_HYPERBOLIC_H

#include "kernels/math/exp.h"
#include "kernels/math/log.h"

/* sinh(a) or cosh(a) for a >= 0, by the addition formula on a = k log(2) + r. It is halved on the way so
 * that 2^k cannot overflow. */
NDX_INLINE vec hyperbolic(vec a, bool is_sinh) {
    exp_parts parts = exp_reduce(vec_min(splat(BY_WIDTH(89.5f, 710.6)), a));
    vec up = scale(splat(0.25), parts.k);
    vec down = only_if(a < PRECISION, scale(splat(0.25), (whole){-parts.k.value, -parts.k.bits}));
    vec value = is_sinh ? up - down : up + down, slope = is_sinh ? up + down : up - down;
    vec r = parts.r, z = r * r;
    vec even = z * POLYNOMIAL(z, COSH_POLY), odd = mul_add(r * z, POLYNOMIAL(z, SINH_POLY), parts.small);
    vec tail = mul_add(value, even, slope * odd);
    vec y =
        is_sinh ? mul_add(slope, parts.exact, value) + tail : mul_add(slope, parts.exact, up) + (down + tail);
    return y + y;
}

/* ULP: 1.45, 1.34. */
NDX_INLINE vec sinh_formula(vec x) {
    vec a = vec_abs(x);
    return vec_copysign(pick(a < EPSILON, a, hyperbolic(a, true)), x);
}

/* ULP: 1.46, 1.35. */
NDX_INLINE vec cosh_formula(vec x) { return hyperbolic(vec_abs(x), false); }

/* A polynomial below 5/8, and 1 - 2 / (exp(2 |x|) + 1) above. ULP: 1.20, 1.40. */
NDX_INLINE vec tanh_formula(vec x) {
    vec a = vec_min(splat(BY_WIDTH(10, 20)), vec_abs(x)), z = a * a;
    vec near = mul_add(a * z, POLYNOMIAL(z, TANH_POLY), a);
    /* The speed is set by this chain's length. One piece of log(2) will do, since an error in the exponential
     * counts for less the larger k is. */
    whole k = nearest(a, (elem)(2 * M_LOG2E));
    vec r = neg_mul_add(k.value, splat((elem)M_LN2), a + a), power = scale(splat(1), k);
    vec far = 1 - 2 / mul_add(power, mul_add(r * r, POLYNOMIAL(r, EXP_POLY), r), power + 1);
    return flip(pick(a >= (elem)0.625, far, near), sign_of(x));
}

/* log1p(a + a^2 / (1 + sqrt(1 + a^2))) with a = |x|; log(2 a) where a is huge. ULP: 1.14, 1.07. */
NDX_INLINE vec asinh_formula(vec x) {
    vec a = vec_abs(x), z = a * a;
    mask huge = a > 1 / EPSILON;
    pair sum = ordered_sum(a, zero_if(huge, z / (1 + vec_sqrt(1 + z))));
    return vec_copysign(pick(a <= LARGEST, total(log1p_fine(sum, only_if(huge, splat(1)))), a), x);
}

/* power / x, or up to an eighth more, for a power of two. It will do for a correction. */
NDX_INLINE vec rough_quotient(elem power, vec x) { return (vec)(bits_of(power) + bits_of(1) - (words)x); }

/* log1p(t + sqrt(2 t + t^2)) with t = x - 1; log(2 x) where x is huge. The root's rounding is undone, since
 * it counts double where the result is in the binade below it. ULP: 1.28, 1.42. */
NDX_INLINE vec acosh_formula(vec x) {
    vec t = x - 1, square = mul_add(t, t, t + t), root = vec_sqrt(square), lost;
    mask huge = x > 1 / EPSILON;
    pair sum = ordered_sum(zero_if(huge, root), t);
    sum.lo = mul_add(residual(root, root, square), rough_quotient(0.5, root), sum.lo);
    log_parts parts = log1p_reduce(sum, only_if(huge, splat(1)), &lost);
    vec y = total(log_fine(parts, zero_if(huge, lost * rough_quotient(1, 1 + sum.hi))));
    return nan_if(x < 1, pick(x <= LARGEST, y, x));
}

/* log1p(2 a + 2 a^2 / (1 - a)) / 2 with a = |x|. ULP: 1.20, 1.05. */
NDX_INLINE vec atanh_formula(vec x) {
    vec a = vec_abs(x), twice = a + a;
    vec y = total(log1p_fine(exact_sum(twice, twice * a / (1 - a)), splat(-0.0))) * (elem)0.5;
    return vec_copysign(pick(a < 1, y, nan_if(a != 1, splat(INFINITY))), x);
}

#endif
