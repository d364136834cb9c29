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

#if IS_SIGNED_INTEGER
NDX_INLINE vec absolute(vec x) {
    uvec flip = (uvec)is_negative(x);
    return (vec)(((uvec)x ^ flip) - flip);
}

UNARY_KERNEL(abs, absolute)
UNARY_PREDICATE(signbit, is_negative)
#endif

/* Shifts. A count that is negative, or not below the width, shifts everything out. */

NDX_INLINE vec shifted(vec x, int count, bool left) { return left ? (vec)((uvec)x << count) : x >> count; }

NDX_INLINE vec shifted_out(vec x, bool left) { return left ? splat(0) : (vec)is_negative(x); }

NDX_INLINE vec shifted_by_lane(vec x, vec counts, bool left) {
    vec z = x;
    if (X86_BYTES && (NDX_ELEM_BYTES == 1 || (NDX_ELEM_BYTES == 2 && X86_BYTES < 64))) {
        /* There is no instruction for this, so go by the bits of the count. */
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
    if (splats == 2 && count < ELEM_BITS) {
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
 * narrower than the float, even if it is reached by multiplying with 1 / y. Integers and floats turn
 * into each other by way of PIVOT, near which the bits of a float count in ones. */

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

#if NDX_ELEM_BYTES == 8
/* Divides integers too wide for a float by one y > 1, with Granlund and Montgomery's multiplication. */
static void divide_wide(division_part part, elem *z, const elem *x, elem y, int64_t n) {
    __extension__ typedef unsigned __int128 product;
    int shift = 63 - __builtin_clzll((uelem)y - 1);
    uint64_t factor = (uint64_t)(((product)((UINT64_C(2) << shift) - (uelem)y) << 64) / (uelem)y) + 1;
    for (int64_t i = 0; i < n; i++) {
        /* For a negative x, the floor of x / y is ~(~x / y). */
        uint64_t flip = IS_SIGNED_INTEGER ? (uint64_t)((int64_t)x[i] >> 63) : 0, size = (uelem)x[i] ^ flip;
        uint64_t high = (uint64_t)((product)size * factor >> 64);
        uint64_t quotient = (high + ((size - high) >> 1)) >> shift ^ flip;
        uint64_t rest = (uelem)x[i] - quotient * (uelem)y;
        if (part == FMOD) rest -= rest ? flip & (uelem)y : 0;
        z[i] = (elem)(part == QUOTIENT ? quotient : rest);
    }
}
#endif

/* Divides by one y that is not 0, for as long as floats will do, and returns how many elements that was. */
NDX_INLINE int64_t divide_by_one(division_part part, elem *z, const elem *x, vec y, int64_t n) {
    if (!fits_in_reals(y)) return 0;
    reals divisor = unpack(y, 0), inverse = 1 / divisor, half = half_like(divisor);
    int64_t i = 0;
    for (; i < n && fits_in_reals(load(x + i)); i += LANES) {
        vec dividend = load(x + i);
        real_words quotients = {0};
        UNROLLED for (int k = 0; k < PACKED; k++) quotients |=
            pack_floor((unpack(dividend, k) + half) * inverse, k);
        store(z + i, part_of_division(part, dividend, y, (vec)quotients));
    }
    return i;
}

/* Dividing by zero gives zero. */
NDX_INLINE void divide(division_part part, void *out, const void *const *in, unsigned splats, int64_t n) {
    const elem *x = in[0], *y = in[1];
    elem *z = out, *end = z + n;
    if (splats == 2 && *y != 0) {
        int64_t done = divide_by_one(part, z, x, load(y), n);
        x += done, z += done;
#if NDX_ELEM_BYTES == 8
        if (z < end && *y > 1) {
            divide_wide(part, z, x, *y, end - z);
            return;
        }
#endif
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
#if IS_SIGNED_INTEGER
    MAP_ROW(fmod),
    MAP_ROW(abs),
    MAP_ROW(signbit),
#else
    ALIAS_ROW(fmod, remainder),
#endif
};
EXPORT_TABLE(ndx_integer, rows);
