/* Sums and means. Entries reach their totals one by one, so floats are added in double precision. */
#include "sparse/pattern.h"

#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/view.h"

/* The product's kernels are quicker, where a vector of ones is small beside the entries. A complex one is no
 * identity, as it would turn an infinity into a NaN. */
static bool suits_product(const ndx_array *x, ndx_axes axes, ndx_dtype dtype) {
    return x->format == NDX_CSR && axes != ndx_all_axes(2) && x->shape[axes >> 1] <= ndx_entry_count(x) &&
           !ndx_dtype_is(dtype, NDX_COMPLEX);
}

static ndx_array *by_product(ndx_array *x, ndx_axes axes, ndx_dtype dtype) {
    ndx_array *ones = ndx_full(dtype, 1, x->shape + (axes >> 1), ndx_int(1));
    return axes >> 1 ? ndx_sparse_matmul(x, ones) : ndx_sparse_matmul(ones, x);
}

static ndx_array *by_scatter(ndx_array *x, ndx_axes axes, ndx_dtype dtype) {
    ndx_array *positions[NDX_MAX_NDIM];
    ndx_picks picks = {.positions = positions};
    for (int axis = 0; axis < ndx_keyed_axes(x); axis++)
        if (!(axes & ndx_axis_bit(axis)) && !(positions[picks.count++] = ndx_coordinates(x, axis)))
            return NULL;

    const ndx_axes within = x->format == NDX_ROW_SPARSE ? axes : picks.count == 0;
    ndx_array *sums = within ? ndx_sum(x->values, within, false, dtype) : x->values;
    if (picks.count == 0) return sums;
    ndx_shape shape = ndx_reduced_shape(x, axes, false);
    ndx_array *all = ndx_draft(ndx_zeros(dtype, shape.ndim, shape.dims));
    return ndx_scatter(all, &picks, sums, NDX_SCATTER_ADD) ? all : NULL;
}

/* The sum of the values as `dtype`, in at least that precision. */
static ndx_array *total(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype) {
    if (!axes) return ndx_fail_sparse(x, "a reduction over no axis");
    if (!(x = ndx_sparse_astype(x, dtype))) return NULL;
    const ndx_dtype wide = ndx_dtype_is(dtype, NDX_INEXACT) ? ndx_promote(dtype, NDX_F64) : dtype;
    ndx_array *sums = (suits_product(x, axes, dtype) ? by_product : by_scatter)(x, axes, wide);
    ndx_shape shape = ndx_reduced_shape(x, axes, true);
    return keepdims ? ndx_reshape(sums, shape.ndim, shape.dims, NDX_COPY_IF_NEEDED) : sums;
}

ndx_array *ndx_sparse_sum(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype) {
    if (dtype == NDX_NO_DTYPE) dtype = ndx_sum_dtype(x->dtype);
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, ndx_astype(total(x, axes, keepdims, dtype), dtype));
}

ndx_array *ndx_sparse_mean(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype) {
    dtype = ndx_mean_dtype(x, dtype);
    double count = 1;
    for (int axis = 0; axis < x->ndim; axis++)
        if (axes & ndx_axis_bit(axis)) count *= (double)x->shape[axis];
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp,
                         ndx_astype(ndx_divide(total(x, axes, keepdims, dtype), ndx_float(count)), dtype));
}
