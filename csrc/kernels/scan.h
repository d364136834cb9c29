/* Running sums, products and extremes down the rows of a grid: each row is the one before with one more. */
#ifndef NDX_KERNELS_SCAN_H
#define NDX_KERNELS_SCAN_H

#include "base/cpu.h"

/* Rows of `width` elements, `stride` elements apart. A complex number counts as two. */
typedef struct {
    int64_t rows, width, stride;
} ndx_scan_grid;

/* Neither touches a byte outside the grid. */
typedef struct {
    /* `before` is the row before the first of `out`, or NULL. `out` may be `x`. */
    void (*scan)(void *out, const void *x, const void *before, ndx_scan_grid grid);
    /* Combines each row with `carry`. NULL where the grouping would change more than the rounding. */
    void (*carry)(void *out, const void *carry, ndx_scan_grid grid);
    /* Whether a row that was scanned from scratch may take a carry: not if it has overflowed. */
    bool (*can_carry)(const void *row, const void *carry, int64_t width);
} ndx_scan_kernels;

typedef struct {
    ndx_scan_kernels sum, product, complex_product, maximum, minimum;
} ndx_scan_table;

NDX_DECLARE_VARIANTS(const ndx_scan_table, ndx_scan_i8);
NDX_DECLARE_VARIANTS(const ndx_scan_table, ndx_scan_u8);
NDX_DECLARE_VARIANTS(const ndx_scan_table, ndx_scan_i16);
NDX_DECLARE_VARIANTS(const ndx_scan_table, ndx_scan_u16);
NDX_DECLARE_VARIANTS(const ndx_scan_table, ndx_scan_i32);
NDX_DECLARE_VARIANTS(const ndx_scan_table, ndx_scan_u32);
NDX_DECLARE_VARIANTS(const ndx_scan_table, ndx_scan_i64);
NDX_DECLARE_VARIANTS(const ndx_scan_table, ndx_scan_u64);
NDX_DECLARE_VARIANTS(const ndx_scan_table, ndx_scan_f32);
NDX_DECLARE_VARIANTS(const ndx_scan_table, ndx_scan_f64);

#endif
