#include "ops/reduce.h"

#include "engine/tape.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/view.h"

static int64_t folded_count(const ndx_array *x, ndx_axes axes) {
    int64_t count = 1;
    for (int axis = 0; axis < x->ndim; axis++)
        if (axes & ndx_axis_bit(axis)) count *= x->shape[axis];
    return count;
}

ndx_shape ndx_reduced_shape(const ndx_array *x, ndx_axes axes, bool keepdims) {
    ndx_shape shape = {0};
    for (int axis = 0; axis < x->ndim; axis++)
        if (keepdims || !(axes & ndx_axis_bit(axis)))
            shape.dims[shape.ndim++] = axes & ndx_axis_bit(axis) ? 1 : x->shape[axis];
    return shape;
}

/* For an empty `x`, whose gradient is empty whatever the fold. */
static ndx_array *identities(ndx_fold kind, ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype) {
    ndx_shape shape = ndx_reduced_shape(x, axes, keepdims);
    ndx_array *result = ndx_mark_scalar(
        ndx_full(dtype, shape.ndim, shape.dims, ndx_int(kind == NDX_PROD || kind == NDX_MIN)));
    return ndx_record(result, &(ndx_deed){NDX_BY_REDUCE, 1, &x, .options = {NDX_SUM, axes}});
}

/* `x` with each axis that only repeats it cut to one position. Of the axes that stay, that is done only in a
 * matrix, whose result has no order in memory to lose. */
static ndx_array *without_repeats(ndx_array *x, ndx_axes axes) {
    for (int axis = 0; x && axis < x->ndim; axis++)
        if (!x->strides[axis] && x->shape[axis] > 1 && (axes & ndx_axis_bit(axis) || (axes && x->ndim == 2)))
            x = ndx_slice(x, axis, 0, 1, 1);
    return x;
}

/* An extreme, which repeats do not change. */
static ndx_array *fold_once(ndx_fold kind, ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype) {
    ndx_tmp tmp = ndx_tmp_open();
    const ndx_shape shape = ndx_reduced_shape(x, axes, keepdims);
    ndx_array *result = ndx_reduce(kind, without_repeats(x, axes), axes, keepdims, dtype);
    if (result && !ndx_dims_equal(shape.ndim, shape.dims, result->shape))
        result = ndx_convert(result, dtype, shape.ndim, shape.dims, NULL);
    return ndx_tmp_close(tmp, result);
}

/* Any reduction, of any size, in `dtype`. The identity of a maximum or a minimum is that for bools. */
static ndx_array *fold(ndx_fold kind, ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype) {
    if (!x) return NULL;
    if (x->size && !ndx_is_half(dtype)) {
        const bool may_repeat = !(x->flags & NDX_CONTIGUOUS) && !ndx_is_small(x->size) && !ndx_is_recorded(x);
        return (may_repeat && kind >= NDX_MAX && !ndx_fold_finds(kind) ? fold_once : ndx_reduce)(
            kind, x, axes, keepdims, dtype);
    }
    ndx_tmp tmp = ndx_tmp_open();
    if (folded_count(x, axes) == 0) return ndx_tmp_close(tmp, identities(kind, x, axes, keepdims, dtype));
    ndx_array *result = ndx_reduce(kind, x = ndx_astype(x, dtype), axes, keepdims, ndx_widened(dtype));
    /* Where float16 would have rounded to zero for good, float32 may go on to overflow and then meet a zero.
     * A sum of x * 0 is zero unless a factor is not finite. */
    if (kind == NDX_PROD && dtype == NDX_F16)
        result = ndx_where(ndx_isnan(result),
                           ndx_reduce(NDX_SUM, ndx_multiply(x, ndx_int(0)), axes, keepdims, NDX_F32), result);
    return ndx_tmp_close(tmp, ndx_fold_finds(kind) ? result : ndx_astype(result, dtype));
}

static ndx_array *total(ndx_fold kind, ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype) {
    return x ? fold(kind, x, axes, keepdims, dtype == NDX_NO_DTYPE ? ndx_sum_dtype(x->dtype) : dtype) : NULL;
}

ndx_array *ndx_extreme(ndx_fold kind, ndx_array *x, ndx_axes axes, bool keepdims) {
    if (!x) return NULL;
    if ((kind == NDX_FMAX || kind == NDX_FMIN) && !ndx_dtype_is(x->dtype, NDX_FLOAT))
        return ndx_fail(NDX_ERR_TYPE, "%s: needs real floats, got %s", ndx_fold_names[kind],
                        ndx_dtype_name(x->dtype));
    if (folded_count(x, axes) == 0)
        return ndx_fail(NDX_ERR_VALUE, "%s of a zero-size array of shape %s: the reduction has no identity",
                        ndx_fold_names[kind], NDX_SHAPE_TEXT(x));
    return fold(kind, x, axes, keepdims, x->dtype);
}

ndx_array *ndx_sum(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype) {
    return total(NDX_SUM, x, axes, keepdims, dtype);
}
ndx_array *ndx_prod(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype) {
    return total(NDX_PROD, x, axes, keepdims, dtype);
}
ndx_array *ndx_any(ndx_array *x, ndx_axes axes, bool keepdims) {
    return fold(NDX_MAX, x, axes, keepdims, NDX_BOOL);
}
ndx_array *ndx_all(ndx_array *x, ndx_axes axes, bool keepdims) {
    return fold(NDX_MIN, x, axes, keepdims, NDX_BOOL);
}

ndx_dtype ndx_mean_dtype(const ndx_array *x, ndx_dtype asked) {
    return asked != NDX_NO_DTYPE ? asked : ndx_dtype_is(x->dtype, NDX_INEXACT) ? x->dtype : NDX_F64;
}

static ndx_array *average(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype, double count) {
    return ndx_divide(ndx_sum(x, axes, keepdims, ndx_widened(dtype)), ndx_float(count));
}

ndx_array *ndx_mean(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype) {
    if (!x) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    dtype = ndx_mean_dtype(x, dtype);
    return ndx_tmp_close(tmp,
                         ndx_astype(average(x, axes, keepdims, dtype, (double)folded_count(x, axes)), dtype));
}

/* Two passes, the mean and then the squares about it: as stable as NumPy's, with nothing stored between. */
ndx_array *ndx_variance(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype, double correction,
                        bool root) {
    if (!x) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    double count = (double)folded_count(x, axes);
    ndx_dtype centre = ndx_mean_dtype(x, dtype);
    if (dtype == NDX_NO_DTYPE) dtype = ndx_real_dtype(centre);
    if (ndx_dtype_is(x->dtype, NDX_COMPLEX)) centre = ndx_promote(centre, NDX_C64);
    assert(centre < NDX_NO_DTYPE);
    ndx_array *deviation = ndx_subtract(x, average(x, axes, true, centre, count));
    ndx_array *squares =
        ndx_dtype_is(centre, NDX_COMPLEX) ? ndx_square(ndx_abs(deviation)) : ndx_square(deviation);
    ndx_array *variance =
        average(squares, axes, keepdims, dtype, correction > count ? 0 : count - correction);
    return ndx_tmp_close(tmp, ndx_astype(root ? ndx_sqrt(variance) : variance, dtype));
}

int ndx_any_now(ndx_array *x) {
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *any = x ? ndx_readable(ndx_any(x, ndx_all_axes(x->ndim), false)) : NULL;
    int answer = any ? *ndx_data(any) != 0 : -1;
    ndx_tmp_end(tmp, true);
    return answer;
}
