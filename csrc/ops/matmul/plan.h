/* A stack of products: how its operands lie, who multiplies them, and how it is cut into tasks.
 *
 * The bits are fixed by the method, its depth and the parts that k is cut into, and shapes and layouts alone
 * choose those. Where the method allows it, m and n are cut to suit the pool. */
#ifndef NDX_OPS_MATMUL_PLAN_H
#define NDX_OPS_MATMUL_PLAN_H

#include "array/array.h"
#include "kernels/matmul.h"
#include "ops/linalg/blas.h"

/* Axes that count as one, in C order. There is at least one. */
typedef struct {
    int ndim;
    int64_t shape[NDX_MAX_NDIM], strides[NDX_MAX_NDIM];
} ndx_axis_group;

/* A matrix that no two strides describe, as the windows of an image are. A task gathers its tile of it. */
typedef struct {
    ndx_axis_group rows, columns;
} ndx_spread;

/* A stack of matrices. */
typedef struct {
    ndx_array *array;
    int stacked;                                      /* its first axes, which broadcast */
    int64_t rows, columns, row_stride, column_stride; /* if it is spread, the strides are as if gathered */
    const ndx_spread *spread;                         /* or NULL */
    bool transposed;                                  /* the product takes its transpose */
} ndx_factor;

/* Of a spread factor, as the product takes it. */
NDX_INLINE const ndx_axis_group *ndx_rows_of(const ndx_factor *x) {
    return x->transposed ? &x->spread->columns : &x->spread->rows;
}
NDX_INLINE const ndx_axis_group *ndx_columns_of(const ndx_factor *x) {
    return x->transposed ? &x->spread->rows : &x->spread->columns;
}

typedef struct {
    ndx_product whole; /* its steps are those of the innermost axis of the stack */
    ndx_factor a, b;
    ndx_dtype dtype;
    int ndim;
    int64_t shape[NDX_MAX_NDIM], a_strides[NDX_MAX_NDIM], b_strides[NDX_MAX_NDIM];
    const ndx_blas *blas; /* NULL to use our own kernel */
    bool b_in_place;      /* b is spread, but is read too few times to be worth gathering */
    bool gram;            /* what is below the diagonal is mirrored rather than computed */

    int64_t tile_m, tile_n, tile_k, tile_count;
    int64_t tiles_m, tiles_n, tiles_k;
} ndx_product_plan;

/* Plans the product of `a` and `b`, which are in the plan, to a C array whose first `stacked` axes are the
 * stack. It leaves the addresses, BLAS and the tiles. The factors may be pending, and may change places. */
void ndx_product_describe(ndx_product_plan *p, const ndx_array *out, int stacked);
/* Rough nanoseconds on one core, for one matrix. */
double ndx_product_cost(int64_t m, int64_t n, int64_t k, ndx_dtype dtype);
void ndx_product_cut_k(ndx_product_plan *p);
/* After that. */
void ndx_product_cut_tiles(ndx_product_plan *p);

/* Fills `out`, which is fresh, and computes the factors as far as it needs to (run.c). */
bool ndx_product_run(ndx_product_plan *p, ndx_array *out);

/* Whether a result should have no memory until its product is planned (pending.c). */
bool ndx_product_may_wait(const ndx_shape *shape, ndx_dtype dtype);
/* Leaves such an `out` pending if it can, and otherwise gives it memory and fills it. */
bool ndx_product_issue(ndx_product_plan *p, ndx_array *out);

#endif
