/* Elementwise kernels for bool. Any byte but zero is true, and every result is 0 or 1. */
// variants: b8
#include "kernels/predicate.h"

NDX_INLINE vec truth(vec x) { return smaller(x, splat(1)); }

NDX_INLINE vec both(vec x, vec y) { return truth(smaller(x, y)); }
NDX_INLINE vec either(vec x, vec y) { return truth(x | y); }
NDX_INLINE vec differ(vec x, vec y) { return truth(x) ^ truth(y); }
NDX_INLINE vec agree(vec x, vec y) { return differ(x, y) ^ 1; }
NDX_INLINE vec invert(vec x) { return truth(x) ^ 1; }
NDX_INLINE vec less(vec x, vec y) { return ~truth(x) & truth(y); }
NDX_INLINE vec less_equal(vec x, vec y) { return invert(x) | truth(y); }

BINARY_KERNEL(both, both)
BINARY_KERNEL(either, either)
BINARY_KERNEL(differ, differ)
BINARY_KERNEL(equal, agree)
UNARY_KERNEL(invert, invert)
BINARY_KERNEL(less, less)
BINARY_KERNEL(less_equal, less_equal)
MIRRORED_KERNEL(greater, less)
MIRRORED_KERNEL(greater_equal, less_equal)

/* The questions about floats that bools and integers all answer alike. */
static void never_kernel(void *out, const void *const *in, unsigned splats, int64_t n) {
    (void)in, (void)splats;
    memset(out, 0, (size_t)n);
}

static void always_kernel(void *out, const void *const *in, unsigned splats, int64_t n) {
    (void)in, (void)splats;
    memset(out, 1, (size_t)n);
}

static const ndx_kernel_row rows[] = {
    ALIAS_ROW(logical_and, both),
    ALIAS_ROW(bitwise_and, both),
    ALIAS_ROW(multiply, both),
    ALIAS_ROW(minimum, both),
    ALIAS_ROW(fmin, both),
    ALIAS_ROW(logical_or, either),
    ALIAS_ROW(bitwise_or, either),
    ALIAS_ROW(add, either),
    ALIAS_ROW(maximum, either),
    ALIAS_ROW(fmax, either),
    ALIAS_ROW(logical_xor, differ),
    ALIAS_ROW(bitwise_xor, differ),
    ALIAS_ROW(not_equal, differ),
    ALIAS_ROW(logical_not, invert),
    ALIAS_ROW(bitwise_invert, invert),
    MAP_ROW(equal),
    MAP_ROW(less),
    MAP_ROW(less_equal),
    MAP_ROW(greater),
    MAP_ROW(greater_equal),
};
EXPORT_TABLE(ndx_logic, rows);

static const ndx_kernel_row constant_rows[] = {
    ALIAS_ROW(isnan, never),
    ALIAS_ROW(isinf, never),
    ALIAS_ROW(signbit, never),
    ALIAS_ROW(isfinite, always),
};
EXPORT_TABLE(ndx_constant, constant_rows);
