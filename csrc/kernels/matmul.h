/* Our own matrix products: for what BLAS has no routine (integers, bools), for layouts that it cannot
 * describe, and for matrices so small that calling it costs more than the arithmetic. */
#ifndef NDX_KERNELS_MATMUL_H
#define NDX_KERNELS_MATMUL_H

#include "kernels/matrices.h"

/* c = a @ b for `count` matrices, where a is m x k and b is k x n. No length is 0, elements are aligned, and
 * the rows of c are contiguous. */
typedef struct {
    int64_t count, m, n, k;
    ndx_matrices a, b, c;
} ndx_product;

/* Takes any strides, and touches no byte outside the elements. */
typedef void ndx_product_kernel(const ndx_product *product);

/* Whether a is one row, and b the windows of a signal: each of its rows is the one before, moved on by one.
 */
NDX_INLINE bool ndx_product_slides(const ndx_product *p, int itemsize) {
    return p->m == 1 && p->b.row_stride == itemsize && p->b.column_stride == itemsize;
}

/* Real floats with k and n up to this have unrolled loops, which beat BLAS however large m is. */
enum { NDX_NARROW = 4 };

#endif
