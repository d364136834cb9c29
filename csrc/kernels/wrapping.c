/* The integer kernels that give the same bits signed or not, and so serve both. Everything wraps. */
// variants: u8 u16 u32 u64
#include "kernels/predicate.h"

NDX_INLINE vec add(vec x, vec y) { return x + y; }
NDX_INLINE vec subtract(vec x, vec y) { return x - y; }
NDX_INLINE vec negative(vec x) { return -x; }
NDX_INLINE vec square(vec x) { return wrapping_product(x, x); }
NDX_INLINE vec bitwise_and(vec x, vec y) { return x & y; }
NDX_INLINE vec bitwise_or(vec x, vec y) { return x | y; }
NDX_INLINE vec bitwise_xor(vec x, vec y) { return x ^ y; }
NDX_INLINE vec bitwise_invert(vec x) { return ~x; }
NDX_INLINE mask equal(vec x, vec y) { return x == y; }
NDX_INLINE mask not_equal(vec x, vec y) { return x != y; }

BINARY_KERNEL(add, add)
BINARY_KERNEL(subtract, subtract)
BINARY_KERNEL(multiply, wrapping_product)
UNARY_KERNEL(negative, negative)
UNARY_KERNEL(square, square)
BINARY_KERNEL(bitwise_and, bitwise_and)
BINARY_KERNEL(bitwise_or, bitwise_or)
BINARY_KERNEL(bitwise_xor, bitwise_xor)
UNARY_KERNEL(bitwise_invert, bitwise_invert)
BINARY_PREDICATE(equal, equal)
BINARY_PREDICATE(not_equal, not_equal)

NDX_INLINE vec power(vec base, vec exponent) {
    vec result = pick((exponent & 1) == 0, splat(1), base);
    while (any((exponent >>= 1) != 0)) {
        base = square(base);
        result = pick((exponent & 1) == 0, result, wrapping_product(result, base));
    }
    return result;
}

/* With one exponent for all, its bits steer the loop, from the highest down. */
NDX_INLINE void raise_all(elem *z, const elem *x, uint64_t exponent, int64_t n) {
    for (const elem *end = z + n; z < end; x += TURN * LANES, z += TURN * LANES) {
        vec result[TURN];
        UNROLLED for (int i = 0; i < TURN; i++) result[i] = load(x + i * LANES);
        for (int bit = 62 - __builtin_clzll(exponent); bit >= 0; bit--) {
            UNROLLED for (int i = 0; i < TURN; i++) result[i] = square(result[i]);
            if (!(exponent >> bit & 1)) continue;
            UNROLLED for (int i = 0; i < TURN; i++) result[i] =
                wrapping_product(result[i], load(x + i * LANES));
        }
        UNROLLED for (int i = 0; i < TURN; i++) store(z + i * LANES, result[i]);
    }
}

MAP_KERNEL(pow) {
    const elem *exponent = in[1];
    if ((splats & ~NDX_AHEAD) == 2 && *exponent != 0)
        raise_all(out, in[0], *exponent, n);
    else
        map2(power, 1, out, in, splats, n);
}

static const ndx_kernel_row rows[] = {
    MAP_ROW(add),   MAP_ROW(subtract),    MAP_ROW(multiply),   MAP_ROW(negative),    MAP_ROW(square),
    MAP_ROW(pow),   MAP_ROW(bitwise_and), MAP_ROW(bitwise_or), MAP_ROW(bitwise_xor), MAP_ROW(bitwise_invert),
    MAP_ROW(equal), MAP_ROW(not_equal),
};
EXPORT_TABLE(ndx_wrapping, rows);
