/* The integer kernels in which the sign matters; wrapping.c has the rest. */
// variants: i8 u8 i16 u16 i32 u32 i64 u64
#include "kernels/predicate.h"

#define SIGN_BIT ((uelem)1 << (ELEM_BITS - 1))

NDX_INLINE mask less(vec x, vec y) { return x < y; }
NDX_INLINE mask less_equal(vec x, vec y) { return x <= y; }
NDX_INLINE mask is_negative(vec x) { return (mask)(IS_SIGNED_INTEGER ? x : splat(0)) < 0; }
NDX_INLINE vec sign(vec x) { return (vec)(((x != 0) & 1) | is_negative(x)); }

/* NumPy takes 1.0 / x and casts it back, which leaves x86's mark of an overflow where x is 0. */
NDX_INLINE vec reciprocal(vec x) {
    mask whole = IS_SIGNED_INTEGER ? (x == 1) | ((mask)x == -1) : x == 1;
    elem overflow = IS_SIGNED_INTEGER && NDX_ELEM_BYTES >= 4 ? (elem)SIGN_BIT : 0;
    return (x & (vec)whole) | (overflow & (vec)(x == 0));
}

BINARY_PREDICATE(less, less)
BINARY_PREDICATE(less_equal, less_equal)
MIRRORED_KERNEL(greater, less)
MIRRORED_KERNEL(greater_equal, less_equal)
BINARY_KERNEL(maximum, larger)
BINARY_KERNEL(minimum, smaller)
LONG_UNARY_KERNEL(sign, sign)
LONG_UNARY_KERNEL(reciprocal, reciprocal)

NDX_INLINE vec absolute(vec x) {
    uvec flip = (uvec)is_negative(x);
    return (vec)(((uvec)x ^ flip) - flip);
}

#if IS_SIGNED_INTEGER
UNARY_KERNEL(abs, absolute)
UNARY_PREDICATE(signbit, is_negative)
#endif

/* Shifts. A count that is negative, or not below the width, shifts everything out. */

NDX_INLINE vec shifted(vec x, int count, bool left) { return left ? (vec)((uvec)x << count) : x >> count; }

NDX_INLINE vec shifted_out(vec x, bool left) { return left ? splat(0) : (vec)is_negative(x); }

NDX_INLINE vec shifted_by_lane(vec x, vec counts, bool left) {
    vec z;
    if (X86_BYTES && (NDX_ELEM_BYTES == 1 || (NDX_ELEM_BYTES == 2 && X86_BYTES < 64))) {
        /* There is no instruction for this, so go by the bits of the count. */
        z = x;
        UNROLLED for (int bit = 1; bit < ELEM_BITS; bit *= 2) {
            z = pick((counts & (elem)bit) == 0, z, shifted(z, bit, left));
        }
    } else {
        vec within = counts & (ELEM_BITS - 1);
        z = left ? (vec)((uvec)x << (uvec)within) : x >> within;
    }
    return pick((counts & (elem)-ELEM_BITS) == 0, z, shifted_out(x, left));
}

NDX_INLINE void shift(bool left, void *out, const void *const *in, unsigned splats, int64_t n) {
    const elem *x = in[0], *y = in[1];
    elem *z = out, *end = z + n;
    uelem count = (uelem)*y;
    if ((splats & ~NDX_AHEAD) == 2 && count < ELEM_BITS) {
        for (; z < end; x += TURN * LANES, z += TURN * LANES) {
            UNROLLED for (int i = 0; i < TURN * LANES; i += LANES) {
                store(z + i, shifted(load(x + i), (int)count, left));
            }
        }
        return;
    }
    size_t dx = step_of(splats, 0, LANES), dy = step_of(splats, 1, LANES);
    for (; z < end; x += dx, y += dy, z += LANES) store(z, shifted_by_lane(load(x), load(y), left));
}

MAP_KERNEL(bitwise_left_shift) { shift(true, out, in, splats, n); }
MAP_KERNEL(bitwise_right_shift) { shift(false, out, in, splats, n); }

/* Division goes through floats, which have a vector instruction for it.
 *
 * The floor of x / y is that of (x + h) / y, where h is a half with the sign of y. That quotient is at
 * least 1 / 2|y| from any whole number, so rounding cannot move its floor while x and y are a few bits
 * narrower than the float. Integers and floats turn into each other by way of PIVOT, near which the
 * bits of a float count in ones. */

#if NDX_ELEM_BYTES <= 2
typedef float real;
typedef uint32_t real_word;
#define PIVOT 0x1.8p23f
#define PIVOT_BITS UINT32_C(0x4b400000)
#else
typedef double real;
typedef uint64_t real_word;
#define PIVOT 0x1.8p52
#define PIVOT_BITS UINT64_C(0x4338000000000000)
#endif
typedef VECTOR_OF(real) reals;
typedef VECTOR_OF(real_word) real_words;

/* The lanes of integers that lie in one lane of floats, and the bits of a 64-bit integer that may be used. */
enum { PACKED = sizeof(real) / NDX_ELEM_BYTES, SAFE_BITS = 48 };

NDX_INLINE reals unpack(vec x, int k) {
    if (PACKED == 1) return (reals)((real_words)x + PIVOT_BITS) - PIVOT;
    real_word bias = IS_SIGNED_INTEGER ? SIGN_BIT : 0;
    real_words field = (real_words)x >> k * ELEM_BITS & (uelem)-1;
    return (reals)(field ^ (PIVOT_BITS | bias)) - (PIVOT + (real)bias);
}

NDX_INLINE real_words pack_floor(reals quotient, int k) {
    real_words whole = (real_words)(quotient - (real)0.5 + PIVOT);
    return PACKED == 1 ? whole - PIVOT_BITS : (whole & (uelem)-1) << k * ELEM_BITS;
}

NDX_INLINE reals half_like(reals y) {
    return (reals)(((real_words)y & (real_words) - (reals){0}) | (real_words)((reals){0} + (real)0.5));
}

NDX_INLINE bool fits_in_reals(vec x) {
    uint64_t bias = IS_SIGNED_INTEGER ? UINT64_C(1) << (SAFE_BITS - 1) : 0;
    return PACKED > 1 || !any(((uvec)x + (uelem)bias) >> SAFE_BITS % ELEM_BITS != 0);
}

NDX_INLINE elem floor_quotient(elem x, elem y) {
    if (y == 0) return 0;
    if (!IS_SIGNED_INTEGER) return x / y;
    if (y == (elem)-1) return (elem)(0 - (uelem)x);
    return (elem)(x / y - (x % y != 0 && (selem)(x ^ y) < 0));
}

/* Anything, in a lane whose divisor is 0. */
NDX_INLINE vec floor_quotients(vec x, vec y) {
    if (!fits_in_reals(x) || !fits_in_reals(y)) {
        UNROLLED for (int i = 0; i < LANES; i++) x[i] = floor_quotient(x[i], y[i]);
        return x;
    }
    real_words quotients = {0};
    UNROLLED for (int k = 0; k < PACKED; k++) {
        reals divisor = unpack(y, k);
        quotients |= pack_floor((unpack(x, k) + half_like(divisor)) / divisor, k);
    }
    return (vec)quotients;
}

typedef enum { QUOTIENT, REMAINDER, FMOD } division_part;

NDX_INLINE vec part_of_division(division_part part, vec x, vec y, vec quotient) {
    if (part == QUOTIENT) return quotient;
    uvec rest = (uvec)x - (uvec)wrapping_product(quotient, y);
    if (part == FMOD) rest -= (uvec)y & (uvec)(is_negative(x ^ y) & (mask)(rest != 0));
    return (vec)rest;
}

/* One divisor for all turns into a multiplication, after Granlund and Montgomery (1994). */

#if NDX_ELEM_BYTES == 1
typedef uint16_t wide_word;
#elif NDX_ELEM_BYTES == 2
typedef uint32_t wide_word;
#else
typedef uint64_t wide_word;
#endif
typedef VECTOR_OF(wide_word) wide_words;
enum { HALF_BITS = 4 * sizeof(wide_word) };
#define LOW_HALF ((wide_word)(((wide_word)1 << HALF_BITS) - 1))

NDX_INLINE wide_words product_of_low_halves(wide_words a, wide_words b) {
#if NDX_ELEM_BYTES >= 4 && X86_BYTES == 32
    return (wide_words)__builtin_ia32_pmuludq256((vec32)a, (vec32)b);
#elif NDX_ELEM_BYTES >= 4 && X86_BYTES == 16
    return (wide_words)__builtin_ia32_pmuludq128((vec32)a, (vec32)b);
#else
    return (a & LOW_HALF) * (b & LOW_HALF);
#endif
}

/* The upper half of each lane's product with `factor`. */
NDX_INLINE uvec high_product(uvec x, uelem factor) {
    wide_words a = (wide_words)x, b = (wide_words){0} + factor;
    wide_words low = product_of_low_halves(a, b), high = product_of_low_halves(a >> HALF_BITS, b);
    if (NDX_ELEM_BYTES < 8) return (uvec)(low >> HALF_BITS | (high & (wide_word)~LOW_HALF));
    wide_words middle = high + (low >> HALF_BITS);
    wide_words carry = product_of_low_halves(a, b >> HALF_BITS) + (middle & LOW_HALF);
    wide_words top = product_of_low_halves(a >> HALF_BITS, b >> HALF_BITS);
    return (uvec)(top + (middle >> HALF_BITS) + (carry >> HALF_BITS));
}

/* x86 cannot shift bytes, so they go as pairs. */
NDX_INLINE uvec shifted_down(uvec x, int count) {
    return NDX_ELEM_BYTES > 1 ? x >> count : (uvec)((wide_words)x >> count) & (uelem)(0xff >> count);
}

/* For y > 1. An unsigned dividend needs one more bit of factor than a lane holds, which is added apart. */
NDX_INLINE void divide_all(division_part part, elem *z, const elem *x, elem y, int64_t n) {
#if NDX_ELEM_BYTES == 8
    __extension__ typedef unsigned __int128 twice_as_wide;
#else
    typedef uint64_t twice_as_wide;
#endif
    int shift = 63 - __builtin_clzll((uint64_t)y - 1);
    uelem excess = IS_SIGNED_INTEGER ? (uelem)((uelem)1 << shift) : (uelem)(((uelem)2 << shift) - (uelem)y);
    uelem factor = (uelem)(((twice_as_wide)excess << ELEM_BITS) / (uelem)y + 1);
    _Pragma("GCC unroll 2") for (int64_t i = 0; i < n; i += LANES) {
        /* For a negative x, the floor of x / y is ~(~x / y). */
        vec dividend = load(x + i);
        uvec flip = (uvec)is_negative(dividend), size = (uvec)dividend ^ flip,
             high = high_product(size, factor);
        if (!IS_SIGNED_INTEGER) high += shifted_down(size - high, 1);
        store(z + i, part_of_division(part, dividend, splat(y), (vec)(shifted_down(high, shift) ^ flip)));
    }
}

/* Dividing by zero gives zero. */
NDX_INLINE void divide(division_part part, void *out, const void *const *in, unsigned splats, int64_t n) {
    const elem *x = in[0], *y = in[1];
    elem *z = out, *end = z + n;
    if ((splats & ~NDX_AHEAD) == 2 && *y > 1) {
        divide_all(part, z, x, *y, n);
        return;
    }
    size_t dx = step_of(splats, 0, LANES), dy = step_of(splats, 1, LANES);
    for (; z < end; x += dx, y += dy, z += LANES) {
        vec a = load(x), b = load(y);
        store(z, part_of_division(part, a, b, floor_quotients(a, b)) & (vec)(b != 0));
    }
}

MAP_KERNEL(floor_divide) { divide(QUOTIENT, out, in, splats, n); }
MAP_KERNEL(remainder) { divide(REMAINDER, out, in, splats, n); }
#if IS_SIGNED_INTEGER
MAP_KERNEL(fmod) { divide(FMOD, out, in, splats, n); }
#endif

/* Euclid's algorithm, until the last lane has finished. */
NDX_INLINE vec common_divisor(vec x, vec y) {
    for (mask going; any(going = y != 0);) {
        vec rest = part_of_division(REMAINDER, x, y, floor_quotients(x, y));
        x = pick(going, y, x), y = rest & (vec)going;
    }
    return absolute(x);
}

static void euclid(bool multiple, elem *z, const void *const *in, unsigned splats, int64_t n) {
    const elem *x = in[0], *y = in[1];
    size_t dx = step_of(splats, 0, LANES), dy = step_of(splats, 1, LANES);
    for (; n > 0; x += dx, y += dy, z += LANES, n -= LANES) {
        vec wanted = (vec)(lane_numbers() < (selem)ndx_min(n, LANES)); /* what lies beyond could take long */
        vec a = load(x) & wanted, b = load(y) & wanted, divisor = common_divisor(a, b);
        store(z, multiple ? wrapping_product(absolute(floor_quotients(a, divisor)), absolute(b)) : divisor);
    }
}

MAP_KERNEL(gcd) { euclid(false, out, in, splats, n); }
MAP_KERNEL(lcm) { euclid(true, out, in, splats, n); }

static const ndx_kernel_row rows[] = {
    MAP_ROW(less),
    MAP_ROW(less_equal),
    MAP_ROW(greater),
    MAP_ROW(greater_equal),
    MAP_ROW(maximum),
    MAP_ROW(minimum),
    ALIAS_ROW(fmax, maximum),
    ALIAS_ROW(fmin, minimum),
    MAP_ROW(sign),
    MAP_ROW(reciprocal),
    MAP_ROW(bitwise_left_shift),
    MAP_ROW(bitwise_right_shift),
    MAP_ROW(floor_divide),
    MAP_ROW(remainder),
    MAP_ROW(gcd),
    MAP_ROW(lcm),
#if IS_SIGNED_INTEGER
    MAP_ROW(fmod),
    MAP_ROW(abs),
    MAP_ROW(signbit),
#else
    ALIAS_ROW(fmod, remainder),
#endif
};
EXPORT_TABLE(ndx_integer, rows);
