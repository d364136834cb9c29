/* The operations on a half that work on its bits. The engine computes all others in float32. */
// variants: f16 bf16
#include "kernels/lanes.h"

#ifdef NDX_TYPE_f16
enum { INFINITE = 0x7c00 };
#else
enum { INFINITE = 0x7f80 };
#endif
enum { MAGNITUDE = 0x7fff, SIGN = 0x8000, QUIET_NAN = INFINITE | INFINITE >> 1 };

/* Integers in the order of the numbers, with both zeros at 0. */
NDX_INLINE mask rank(vec x) {
    mask negative = (mask)x < 0;
    return ((mask)(x & MAGNITUDE) ^ negative) - negative;
}

NDX_INLINE vec next_after(vec x, vec y) {
    mask from = rank(x), to = rank(y);
    vec inward = (vec)((from < to) ^ (from > 0));
    vec next = pick(from == 0, (y & SIGN) | 1, x + (inward | 1));
    mask unordered = ((x & MAGNITUDE) > INFINITE) | ((y & MAGNITUDE) > INFINITE);
    return pick(unordered, splat(QUIET_NAN), pick(from == to, y, next));
}

NDX_INLINE vec absolute(vec x) { return x & MAGNITUDE; }
NDX_INLINE vec negative(vec x) { return x ^ SIGN; }

LONG_BINARY_KERNEL(nextafter, next_after)
UNARY_KERNEL(abs, absolute)
UNARY_KERNEL(negative, negative)

static const ndx_kernel_row rows[] = {MAP_ROW(nextafter), MAP_ROW(abs), MAP_ROW(negative)};
EXPORT_TABLE(ndx_half, rows);
