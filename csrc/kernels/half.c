/* The one operation on float16 that cannot be computed in float32, since it counts in float16's steps. */
// variants: f16
#include "kernels/lanes.h"

enum { MAGNITUDE = 0x7fff, SIGN = 0x8000, INFINITE = 0x7c00, QUIET_NAN = 0x7e00 };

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

LONG_BINARY_KERNEL(nextafter, next_after)

static const ndx_kernel_row rows[] = {MAP_ROW(nextafter)};
EXPORT_TABLE(ndx_half, rows);
