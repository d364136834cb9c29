/* Circular functions and their inverses.
 *
 * sin, cos and tan write |x| = k pi/2 + r with |r| <= pi/4, by subtracting k times each piece of pi/2.
 * Beyond ANGLE_LIMIT the pieces are too few, and the C library takes those lanes. */
#ifndef NDX_KERNELS_MATH_TRIG_H
#define NDX_KERNELS_MATH_TRIG_H

#include "kernels/math/arithmetic.h"

#if HAS_FMA
#define ANGLE_LIMIT BY_WIDTH(0x1p17f, 0x1p36)
#define ANGLE_PIECES HALF_PI
#else
#define ANGLE_LIMIT BY_WIDTH(0x1.8p12f, 0x1.8p20)
#define ANGLE_PIECES HALF_PI_SHORT
#endif

NDX_INLINE words angle_rare(vec x) { return beyond(x, ANGLE_LIMIT); }

/* Puts f(x) in the lanes of y where x is huge. It is called in double, which is accurate in any library. */
static __attribute__((noinline, unused)) vec mend_lanes(double (*f)(double), vec x, vec y) {
    for (int i = 0; i < LANES; i++)
        if (LIBM(fabs)(x[i]) > ANGLE_LIMIT) y[i] = (elem)f(x[i]);
    return y;
}

NDX_INLINE vec mend_huge_angles(double (*f)(double), vec x, vec y) {
    return any(vec_abs(x) > ANGLE_LIMIT) ? mend_lanes(f, x, y) : y;
}

/* x - k pi/2 in two parts. */
NDX_INLINE pair angle_reduce_fine(vec x, vec k) {
    enum { LAST = NDX_COUNT(ANGLE_PIECES) - 1 };
    pair r = {neg_mul_add(k, splat(ANGLE_PIECES[0]), x), splat(-0.0)};
#pragma GCC unroll 4
    for (int i = 1; i < LAST; i++) {
        vec piece = splat(-ANGLE_PIECES[i]), product = k * piece;
        pair sum = ordered_sum(r.hi, product);
        r = (pair){sum.hi, r.lo + (HAS_FMA ? sum.lo + mul_add(k, piece, -product) : sum.lo)};
    }
    return ordered_sum(r.hi, neg_mul_add(k, splat(ANGLE_PIECES[LAST]), r.lo));
}

/* Of three fused steps the first is exact, and the last matters only where r is tiny. */
NDX_INLINE vec angle_reduce(vec x, vec k) {
    if (!HAS_FMA) return angle_reduce_fine(x, k).hi;
    x = neg_mul_add(k, splat(HALF_PI[0]), x);
    x = neg_mul_add(k, splat(HALF_PI[1]), x);
    return neg_mul_add(k, splat(HALF_PI[2]), x);
}

/* sin(x + quarter_turns pi/2) for x >= 0. One polynomial over half a turn would be shorter than these two,
 * but is least accurate near 1, where cos(0) must be exact and no result may be greater. */
NDX_INLINE vec sine(vec x, word quarter_turns) {
    whole k = nearest(x, (elem)M_2_PI);
    vec r = angle_reduce(x, k.value), z = r * r;
    vec sin_r = mul_add(r * z, POLYNOMIAL(z, SIN_POLY), r);
    vec cos_r = mul_add(mul_add(POLYNOMIAL(z, COS_POLY), z, splat(-0.5)), z, splat(1));
    words quadrant = k.bits + quarter_turns;
    vec y = pick_by_sign((vec)(quadrant << (WORD_BITS - 1)), cos_r, sin_r);
    return flip(y, sign_of((vec)(quadrant << (WORD_BITS - 2))));
}

/* ULP: 1.41, 1.40. */
NDX_INLINE vec sin_formula(vec x, bool careful) {
    vec y = flip(sine(vec_abs(x), 0), sign_of(x));
    return careful ? mend_huge_angles(sin, x, y) : y;
}

/* ULP: 1.47, 1.41. */
NDX_INLINE vec cos_formula(vec x, bool careful) {
    vec y = sine(vec_abs(x), 1);
    return careful ? mend_huge_angles(cos, x, y) : y;
}

/* sin(r) / cos(r), or -cos(r) / sin(r) for odd k, with each in two parts. ULP: 1.00, 1.02. */
NDX_INLINE vec tan_formula(vec x) {
    whole k = nearest(vec_abs(x), (elem)M_2_PI);
    pair r = angle_reduce_fine(vec_abs(x), k.value);
    vec z = r.hi * r.hi;
    pair sin_r = ordered_sum(r.hi, mul_add(r.hi * z, POLYNOMIAL(z, SIN_POLY), r.lo));
    pair head = ordered_sum(splat(1), z * (elem)-0.5);
    vec tail = mul_add(z * z, POLYNOMIAL(z, COS_POLY), neg_mul_add(r.hi, r.lo, head.lo));
    pair cos_r = ordered_sum(head.hi, tail);
    mask odd = (mask)(0 - (k.bits & 1));
    vec y = quotient(pick_pair(odd, cos_r, sin_r), pick_pair(odd, sin_r, cos_r));
    return mend_huge_angles(tan, x, flip(y, sign_of(x) ^ sign_of((vec)odd)));
}

/* asin(a) for a >= 0 is t + t z P(z), with t = a and z = a^2. Where a > 1/2 it is pi/2 less that sum,
 * with z = (1 - a) / 2 and t = 2 sqrt(z). */
typedef struct {
    mask far;
    vec t, z;
} asin_parts;

NDX_INLINE asin_parts asin_reduce(vec a) {
    vec gap = 1 - a;
    mask far = a > (elem)0.5;
    return (asin_parts){far, pick(far, vec_sqrt(gap + gap), a), vec_min(a * a, gap * (elem)0.5)};
}

NDX_INLINE vec asin_sum(pair base, vec t, vec z) {
    pair head = ordered_sum(base.hi, t);
    return head.hi + mul_add(t * z, POLYNOMIAL(z, ASIN_POLY), base.lo + head.lo);
}

/* ULP: 1.10, 1.16. */
NDX_INLINE vec asin_formula(vec x) {
    asin_parts parts = asin_reduce(vec_abs(x));
    pair base = {only_if(parts.far, splat(-HALF_PI[0])), only_if(parts.far, splat(-HALF_PI[1]))};
    return vec_copysign(asin_sum(base, parts.t, parts.z), x);
}

/* pi/2 - asin(x), with the multiples of pi/2 gathered first. ULP: 1.11, 1.11. */
NDX_INLINE vec acos_formula(vec x) {
    asin_parts parts = asin_reduce(vec_abs(x));
    vec quarter_turns = 1 - only_if(parts.far, flip(splat(1), sign_of(x)));
    pair base = {quarter_turns * HALF_PI[0], quarter_turns * HALF_PI[1]};
    return asin_sum(base, flip(parts.t, sign_of(x) ^ sign_of((vec)~parts.far)), parts.z);
}

/* eighths pi/4 + atan(t), for |t| <= 1/2. */
NDX_INLINE vec atan_sum(vec eighths, vec t) {
    vec z = t * t, tail = mul_add(t * z, POLYNOMIAL(z, ATAN_POLY), eighths * QUARTER_PI[1]);
    pair head = ordered_sum(eighths * QUARTER_PI[0], t);
    return head.hi + (head.lo + tail);
}

/* Turns the point (1, |x|) back by 0, 1 or 2 eighths of a turn. The cuts at 1/2 and 2 make |x| - 1 exact.
 * ULP: 1.37, 1.32. */
NDX_INLINE vec atan_formula(vec x) {
    vec a = vec_abs(x), turned = only_if(a > (elem)0.5, splat(1));
    mask steep = a > 2;
    vec t = (zero_if(steep, a) - turned) / (only_if(a > (elem)0.5, a) + zero_if(steep, splat(1)));
    return vec_copysign(atan_sum(turned + only_if(steep, splat(1)), t), x);
}

/* As atan, for the point (|x|, |y|), and mirrored where x is negative. ULP: 1.28, 1.47. */
NDX_INLINE vec atan2_formula(vec y, vec x) {
    vec a = vec_abs(y), b = vec_abs(x), little = vec_min(a, b), great = vec_max(b, a);
    mask diagonal = little + little > great, steep = a > b;
    vec shrink = pick(great > 1, splat(0.5), splat(1)); /* so that the sum cannot overflow */
    vec rise = pick(diagonal, (little - great) * shrink, little);
    vec t = zero_if(a == b, rise / pick(diagonal, mul_add(little, shrink, great * shrink), great));
    vec eighths = only_if(diagonal | (little == INFINITY), splat(1));
    eighths = pick(steep, 2 - eighths, eighths);
    eighths = pick_by_sign(x, 4 - eighths, eighths);
    vec angle = atan_sum(eighths, flip(t, sign_of(x) ^ sign_of((vec)steep)));
    return vec_copysign(angle, y);
}

#endif
