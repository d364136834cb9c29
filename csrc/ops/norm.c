#include "ops/norm.h"

#include <math.h>

#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/view.h"

ndx_array *ndx_vecdot(ndx_array *x, ndx_array *y, int64_t axis, bool keepdims) {
    if (!x || !y) return NULL;
    if (x->ndim == 0 || y->ndim == 0) return ndx_fail(NDX_ERR_VALUE, "vecdot: an operand has no dimensions");
    int x_axis = ndx_axis_check(axis, x->ndim), y_axis = ndx_axis_check(axis, y->ndim);
    if (x_axis < 0 || y_axis < 0) return NULL;
    if (x->shape[x_axis] != y->shape[y_axis])
        return ndx_fail(NDX_ERR_VALUE, "vecdot: shapes %s and %s differ in the axis to sum over",
                        NDX_SHAPE_TEXT(x), NDX_SHAPE_TEXT(y));
    ndx_dtype dtype = ndx_promote(x->dtype, y->dtype), loop = ndx_widened(dtype);

    ndx_tmp tmp = ndx_tmp_open();
    if (x_axis != x->ndim - 1) x = ndx_moveaxis(x, x_axis, -1);
    if (y_axis != y->ndim - 1) y = ndx_moveaxis(y, y_axis, -1);
    if (x && ndx_dtype_is(x->dtype, NDX_COMPLEX)) x = ndx_conj(x);
    ndx_array *terms = ndx_multiply(ndx_astype(x, loop), ndx_astype(y, loop));
    if (!terms) return ndx_tmp_close(tmp, NULL);
    ndx_axes last = ndx_axis_bit(terms->ndim - 1);
    ndx_array *sum = loop == NDX_BOOL ? ndx_any(terms, last, false) : ndx_sum(terms, last, false, loop);
    sum = ndx_astype(sum, dtype);
    return ndx_tmp_close(tmp, keepdims ? ndx_expand_dims(sum, axis) : ndx_mark_scalar(sum));
}

static ndx_array *squared_magnitude(ndx_array *x) {
    if (!ndx_dtype_is(x->dtype, NDX_COMPLEX)) return ndx_square(x);
    return ndx_add(ndx_square(ndx_real(x)), ndx_square(ndx_imag(x)));
}

static ndx_array *norm(ndx_array *x, ndx_axes axes, bool keepdims, double order) {
    ndx_dtype real = ndx_real_dtype(x->dtype);
    if (order == 2) return ndx_sqrt(ndx_sum(squared_magnitude(x), axes, keepdims, real));
    if (order == 0) return ndx_sum(ndx_not_equal(x, ndx_int(0)), axes, keepdims, real);
    if (order == 1 || (order == INFINITY && x->size == 0)) return ndx_sum(ndx_abs(x), axes, keepdims, real);
    if (isinf(order)) return ndx_extreme(order > 0 ? NDX_MAX : NDX_MIN, ndx_abs(x), axes, keepdims);
    return ndx_pow(ndx_sum(ndx_pow(ndx_abs(x), ndx_float(order)), axes, keepdims, real),
                   ndx_float(1 / order));
}

ndx_array *ndx_vector_norm(ndx_array *x, ndx_axes axes, bool keepdims, double order) {
    if (!x) return NULL;
    ndx_dtype dtype = ndx_dtype_is(x->dtype, NDX_INEXACT) ? x->dtype : NDX_F64;
    ndx_tmp tmp = ndx_tmp_open();
    x = ndx_astype(x, ndx_widened(dtype));
    ndx_array *result = x ? norm(x, axes, keepdims, order) : NULL;
    return ndx_tmp_close(tmp, ndx_mark_scalar(ndx_astype(result, ndx_real_dtype(dtype))));
}
