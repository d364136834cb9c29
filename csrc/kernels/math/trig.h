/* Circular functions and their inverses.
 *
 * sin, cos and tan write x = k pi/2 + r with |r| <= pi/4, by subtracting k times each piece of pi/2.
 * Beyond ANGLE_LIMIT the pieces are too few, and those lanes are reduced one by one, in integers. */
#ifndef NDX_KERNELS_MATH_TRIG_H
#define NDX_KERNELS_MATH_TRIG_H

#include "kernels/math/arithmetic.h"

#if HAS_FMA
#define ANGLE_LIMIT BY_WIDTH(0x1p17f, 0x1p33)
#define ANGLE_PIECES HALF_PI
#else
#define ANGLE_LIMIT BY_WIDTH(0x1.8p12f, 0x1.8p20)
#define ANGLE_PIECES HALF_PI_SHORT
#endif

NDX_INLINE words angle_rare(vec x) { return beyond(x, ANGLE_LIMIT); }

/* An angle as k pi/2 + r. Only the last two bits of k count. */
typedef struct {
    words k;
    pair r;
} angle;

NDX_INLINE mask angle_is_huge(vec x) { return only_if(vec_abs(x) <= LARGEST, vec_abs(x)) > ANGLE_LIMIT; }

/* Gives k, and r in quarter turns, by Payne and Hanek's method: of 2/pi, only a window of 192 bits bears on
 * the last two bits of k and on r. */
NDX_INLINE word quarter_turns_in(word bits, elem *hi, elem *lo) {
    __extension__ typedef unsigned __int128 uint128;
    word leading_one = (word)1 << FRACTION_BITS;
    uint64_t significand = (bits & (leading_one - 1)) | leading_one, window[3];
    unsigned start = (unsigned)(bits >> FRACTION_BITS) + 62 - EXPONENT_BIAS - FRACTION_BITS;
    const uint64_t *from = &TWO_OVER_PI_BITS[start / 64];
    UNROLLED for (int j = 0; j < 3; j++) window[j] =
        from[j] << start % 64 | from[j + 1] >> 1 >> (63 - start % 64);
    /* x 2/pi modulo 4, with 126 bits after the point. */
    uint128 turns = ((uint128)window[0] << 64 | window[1]) * significand;
    turns += (uint128)window[2] * significand >> 64;

    /* Those bits go in thirds, each exact as a double, since converting 128 at once is a slow call. */
    const uint64_t third = (UINT64_C(1) << 42) - 1;
    double first = (double)((int64_t)(turns >> 62) >> 22) * 0x1p-42;
    double second = (double)(int64_t)(turns >> 42 & third) * 0x1p-84, sum = first + second;
    double small = (first - sum) + second + (double)(int64_t)(turns & third) * 0x1p-126;
    *hi = (elem)(sum + small);
    *lo = (elem)(sum - *hi + small);
    return (word)(((turns >> 125) + 1) >> 1);
}

/* Reduces the huge lanes of x anew. */
static __attribute__((noinline, unused)) void angle_reduce_huge(vec x, angle *reduced) {
    mask huge = angle_is_huge(x);
    word sizes[LANES], k[LANES] = {0};
    elem hi[LANES] = {0}, lo[LANES] = {0};
    store(sizes, only_if(huge, vec_abs(x)));
    for (int i = 0; i < LANES; i++)
        if (sizes[i]) k[i] = quarter_turns_in(sizes[i], &hi[i], &lo[i]);
    pair rest = {flip(load(hi), sign_of(x)), flip(load(lo), sign_of(x))}, r = times(rest, splat(HALF_PI[0]));
    words turns = (words)load(k);
    reduced->k = (words)pick(huge, pick_by_sign(x, (vec)(0 - turns), (vec)turns), (vec)reduced->k);
    reduced->r = pick_pair(huge, ordered_sum(r.hi, mul_add(rest.hi, splat(HALF_PI[1]), r.lo)), reduced->r);
}

/* x - k pi/2 in two parts. */
NDX_INLINE pair angle_rest_fine(vec x, vec k) {
    enum { LAST = NDX_COUNT(ANGLE_PIECES) - 1 };
    pair r = {neg_mul_add(k, splat(ANGLE_PIECES[0]), x), splat(-0.0)};
    UNROLLED for (int i = 1; i < LAST; i++) {
        vec piece = splat(-ANGLE_PIECES[i]), product = k * piece;
        pair sum = ordered_sum(r.hi, product);
        r = (pair){sum.hi, r.lo + (HAS_FMA ? sum.lo + mul_add(k, piece, -product) : sum.lo)};
    }
    return ordered_sum(r.hi, neg_mul_add(k, splat(ANGLE_PIECES[LAST]), r.lo));
}

/* The same in one part. Of three fused steps the first is exact, and the last matters only if r is tiny. */
NDX_INLINE vec angle_rest(vec x, vec k) {
    if (!HAS_FMA) return angle_rest_fine(x, k).hi;
    x = neg_mul_add(k, splat(HALF_PI[0]), x);
    x = neg_mul_add(k, splat(HALF_PI[1]), x);
    return neg_mul_add(k, splat(HALF_PI[2]), x);
}

/* The result has its `r.lo` only if `fine`. */
NDX_INLINE angle angle_reduce(vec x, bool fine, bool careful) {
    whole k = nearest(x, (elem)M_2_PI);
    angle reduced = {k.bits, fine ? angle_rest_fine(x, k.value) : (pair){angle_rest(x, k.value), splat(0)}};
    if (careful && any(angle_is_huge(x))) angle_reduce_huge(x, &reduced);
    return reduced;
}

/* sin(k pi/2 + r). One polynomial over half a turn would be shorter
 * than these two, but is least accurate near 1, where cos(0) must be exact and no result may be greater. */
NDX_INLINE vec sine(words k, vec r) {
    vec z = r * r, cube = HAS_FMA ? mul_add(r, z, splat(0)) : r * z; /* adding 0 makes sin(-0) come out -0 */
    vec sin_r = mul_add(cube, POLYNOMIAL(z, SIN_POLY), r);
    vec cos_r = mul_add(mul_add(POLYNOMIAL(z, COS_POLY), z, splat(-0.5)), z, splat(1));
    vec y = pick_by_sign((vec)(k << (WORD_BITS - 1)), cos_r, sin_r);
    return flip(y, sign_of((vec)(k << (WORD_BITS - 2))));
}

/* ULP: 1.56, 1.43. */
NDX_INLINE vec sin_formula(vec x, bool careful) {
    angle a = angle_reduce(x, false, careful);
    vec y = sine(a.k, a.r.hi);
    return HAS_FMA ? y : pick(x == 0, x, y);
}

/* ULP: 1.55, 1.52. */
NDX_INLINE vec cos_formula(vec x, bool careful) {
    angle a = angle_reduce(x, false, careful);
    return sine(a.k + 1, a.r.hi);
}

/* sin(r) / cos(r), or -cos(r) / sin(r) for odd k, with each in two parts. ULP: 1.24, 1.09. */
NDX_INLINE vec tan_formula(vec x, bool careful) {
    angle a = angle_reduce(vec_abs(x), true, careful);
    vec r = a.r.hi, z = r * r;
    pair sin_r = ordered_sum(r, mul_add(r * z, POLYNOMIAL(z, SIN_POLY), a.r.lo));
    pair head = ordered_sum(splat(1), z * (elem)-0.5);
    pair cos_r =
        ordered_sum(head.hi, mul_add(z * z, POLYNOMIAL(z, COS_POLY), neg_mul_add(r, a.r.lo, head.lo)));
    mask odd = (mask)(0 - (a.k & 1));
    vec y = quotient(pick_pair(odd, cos_r, sin_r), pick_pair(odd, sin_r, cos_r));
    return flip(y, sign_of((vec)((mask)x ^ odd)));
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

/* ULP: 1.18, 1.19. */
NDX_INLINE vec asin_formula(vec x) {
    asin_parts parts = asin_reduce(vec_abs(x));
    pair base = {only_if(parts.far, splat(-HALF_PI[0])), only_if(parts.far, splat(-HALF_PI[1]))};
    return vec_copysign(asin_sum(base, parts.t, parts.z), x);
}

/* pi/2 - asin(x), with the multiples of pi/2 gathered first. ULP: 1.14, 1.17. */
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
 * ULP: 1.43, 1.38. */
NDX_INLINE vec atan_formula(vec x) {
    vec a = vec_abs(x), turned = only_if(a > (elem)0.5, splat(1));
    mask steep = a > 2;
    vec t = (zero_if(steep, a) - turned) / (only_if(a > (elem)0.5, a) + zero_if(steep, splat(1)));
    return vec_copysign(atan_sum(turned + only_if(steep, splat(1)), t), x);
}

/* As atan, for the point (|x|, |y|), and mirrored where x is negative. ULP: 1.58, 1.57. */
NDX_INLINE vec atan2_formula(vec y, vec x) {
    vec a = vec_abs(y), b = vec_abs(x), little = vec_min(a, b), great = vec_max(b, a);
    mask diagonal = little + little > great, steep = a > b;
    vec shrink = pick(great > 1, splat(0.5), splat(1)); /* so that the sum cannot overflow */
    vec rise = pick(diagonal, (little - great) * shrink, little);
    vec t = zero_if(a == b, rise / pick(diagonal, mul_add(little, shrink, great * shrink), great));
    vec eighths = only_if(diagonal | (little == INFINITY), splat(1));
    eighths = pick(steep, 2 - eighths, eighths);
    eighths = pick_by_sign(x, 4 - eighths, eighths);
    vec size = atan_sum(eighths, flip(t, sign_of(x) ^ sign_of((vec)steep)));
    return vec_copysign(size, y);
}

#endif
