/* Products of a CSR pattern with values and with dense matrices; sparse/product.h has the model. */
#ifndef NDX_KERNELS_SPARSE_H
#define NDX_KERNELS_SPARSE_H

#include "base/cpu.h"

/* Row i has the entries from pointers[i] up to pointers[i + 1]. Kernels trust all of it. */
typedef struct {
    int64_t rows, *pointers;
    void *columns;
    bool wide; /* the columns are int64, not int32 */
} ndx_csr_pattern;

NDX_INLINE int64_t ndx_column(const ndx_csr_pattern *p, int64_t entry) {
    return NDX_UNLIKELY(p->wide) ? ((const int64_t *)p->columns)[entry]
                                 : ((const int32_t *)p->columns)[entry];
}

NDX_INLINE void ndx_set_column(const ndx_csr_pattern *p, int64_t entry, int64_t column) {
    if (NDX_UNLIKELY(p->wide))
        ((int64_t *)p->columns)[entry] = column;
    else
        ((int32_t *)p->columns)[entry] = (int32_t)column;
}

/* `left` is rows x width and `right` is columns x width, in C order. No byte outside them is touched. */
typedef struct {
    ndx_csr_pattern pattern;
    int64_t columns, width;
    void *values, *left, *right;
} ndx_sparse_product;

/* A place in a walk through the pattern: so many rows have ended, and so many entries have passed. */
typedef struct {
    int64_t row, entry;
} ndx_path_point;

/* Each of the first three does the stretch between two points, and writes one of the three operands. */
typedef struct {
    /* values[entry] = left[i] . right[j] */
    void (*sample)(const ndx_sparse_product *, ndx_path_point from, ndx_path_point to);
    /* left[i] = the sum of values[entry] * right[j], for the rows that end here. What there is of the next
     * row goes to `carry`. */
    void (*collect)(const ndx_sparse_product *, ndx_path_point from, ndx_path_point to, void *carry);
    /* right[j] += values[entry] * left[i], for the `count` columns j from `first` on. */
    void (*distribute)(const ndx_sparse_product *, ndx_path_point from, ndx_path_point to, int64_t first,
                       int64_t count);
    void (*add)(void *row, const void *carry, int64_t width);
} ndx_sparse_kernels;

NDX_DECLARE_VARIANTS(const ndx_sparse_kernels, ndx_sparse_u64);
NDX_DECLARE_VARIANTS(const ndx_sparse_kernels, ndx_sparse_f32);
NDX_DECLARE_VARIANTS(const ndx_sparse_kernels, ndx_sparse_f64);
NDX_DECLARE_VARIANTS(const ndx_sparse_kernels, ndx_sparse_c64);
NDX_DECLARE_VARIANTS(const ndx_sparse_kernels, ndx_sparse_c128);

#endif
