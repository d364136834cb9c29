#include "array/shape.h"

#include "base/error.h"

#include <stdio.h>

ndx_text ndx_shape_text(int ndim, const int64_t *shape) {
    ndx_text result = {"("};
    char *end = result.text + 1;
    for (int axis = 0; axis < ndim && axis < NDX_MAX_NDIM; axis++)
        end += snprintf(end, 23, "%s%lld", axis ? ", " : "", (long long)shape[axis]);
    if (ndim == 1) *end++ = ',';
    *end = ')';
    return result;
}

int64_t ndx_shape_size(int ndim, const int64_t *shape, int itemsize) {
    if (ndim > NDX_MAX_NDIM) {
        ndx_fail(NDX_ERR_VALUE, "an array has at most %d axes, but this one would have %d", NDX_MAX_NDIM,
                 ndim);
        return -1;
    }
    /* Empty axes are left out of the product, so that strides cannot overflow either. */
    int64_t size = 1, nbytes = itemsize;
    for (int axis = 0; axis < ndim; axis++) {
        if (shape[axis] < 0) {
            ndx_fail(NDX_ERR_VALUE, "negative dimensions are not allowed: %s",
                     ndx_shape_text(ndim, shape).text);
            return -1;
        }
        if (shape[axis] && __builtin_mul_overflow(nbytes, shape[axis], &nbytes)) {
            ndx_fail(NDX_ERR_VALUE, "array is too big: the size in bytes of shape %s overflows 64 bits",
                     ndx_shape_text(ndim, shape).text);
            return -1;
        }
        size *= shape[axis];
    }
    return size;
}

bool ndx_shape_broadcast(ndx_shape *result, int ndim, const int64_t *shape) {
    int added = ndim - result->ndim;
    if (added > 0) {
        for (int axis = ndim - 1; axis >= 0; axis--)
            result->dims[axis] = axis < added ? 1 : result->dims[axis - added];
        result->ndim = ndim;
    }
    int64_t *dims = result->dims + result->ndim - ndim;
    for (int axis = 0; axis < ndim; axis++) {
        if (dims[axis] == 1) dims[axis] = shape[axis];
        if (shape[axis] != 1 && shape[axis] != dims[axis]) return false;
    }
    return true;
}

int ndx_axis_check(int64_t axis, int ndim) {
    if (axis >= -ndim && axis < ndim) return (int)(axis < 0 ? axis + ndim : axis);
    ndx_fail(NDX_ERR_AXIS, "axis %lld is out of bounds for array of dimension %d", (long long)axis, ndim);
    return -1;
}

bool ndx_axes_check(const ndx_shape *list, int ndim, ndx_axes *axes) {
    *axes = list ? 0 : ndx_all_axes(ndim);
    for (int k = 0; list && k < list->ndim; k++) {
        int axis = ndx_axis_check(list->dims[k], ndim);
        if (axis < 0) return false;
        if (*axes & ndx_axis_bit(axis))
            return ndx_refuse(NDX_ERR_VALUE, "repeated axis in %s",
                              ndx_shape_text(list->ndim, list->dims).text);
        *axes |= ndx_axis_bit(axis);
    }
    return true;
}

void ndx_dense_strides(int ndim, const int64_t *shape, const int *order, int itemsize, int64_t *strides) {
    int64_t stride = itemsize;
    for (int k = ndim - 1; k >= 0; k--) {
        int axis = order ? order[k] : k;
        strides[axis] = stride;
        stride *= shape[axis] ? shape[axis] : 1;
    }
}

/* 1 if all operands with a view put `axis` inside `other`, -1 if any does not, 0 if none has a view. */
static int lies_inside(int axis, int other, const int64_t *shape, int count, const int64_t *const *strides) {
    int verdict = 0;
    if (shape[axis] == 1 || shape[other] == 1) return 0;
    for (int k = 0; k < count; k++) {
        if (!strides[k][axis] || !strides[k][other]) continue;
        if (ndx_magnitude(strides[k][axis]) >= ndx_magnitude(strides[k][other])) return -1;
        verdict = 1;
    }
    return verdict;
}

void ndx_memory_order(int ndim, const int64_t *shape, int count, const int64_t *const *strides, int *order) {
    for (int axis = ndim - 1; axis >= 0; axis--) {
        int place = axis;
        for (int k = axis + 1; k < ndim; k++) {
            int verdict = lies_inside(axis, order[k], shape, count, strides);
            if (verdict < 0) break;
            if (verdict > 0) place = k;
        }
        for (int k = axis; k < place; k++) order[k] = order[k + 1];
        order[place] = axis;
    }
}

int ndx_merge_axes(int ndim, int64_t *shape, int count, int64_t *const *strides) {
    int kept = 0;
    for (int axis = 0; axis < ndim; axis++) {
        if (shape[axis] == 1) continue;
        bool merges = kept > 0;
        for (int k = 0; k < count && merges; k++)
            merges = strides[k][kept - 1] == strides[k][axis] * shape[axis];
        if (merges)
            shape[kept - 1] *= shape[axis];
        else
            shape[kept++] = shape[axis];
        for (int k = 0; k < count; k++) strides[k][kept - 1] = strides[k][axis];
    }
    return kept;
}

ndx_span ndx_layout_span(int ndim, const int64_t *shape, const int64_t *strides, int itemsize) {
    ndx_span span = {0, itemsize};
    for (int axis = 0; axis < ndim; axis++) {
        if (shape[axis] == 0) return (ndx_span){0, 0};
        *(strides[axis] < 0 ? &span.low : &span.high) += strides[axis] * (shape[axis] - 1);
    }
    return span;
}
