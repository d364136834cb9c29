#include "ops/pad.h"

#include "ops/elementwise.h"
#include "ops/view.h"

/* Fills `x` past its first `length` positions along `axis`; the other side is the same seen in a mirror. */
static bool extend(ndx_array *x, int axis, int64_t length, ndx_pad_mode mode, ndx_array *value) {
    if (!x) return false;
    const int64_t total = x->shape[axis];
    if (length == total) return true;
    if (mode == NDX_PAD_EDGE || (mode != NDX_PAD_CONSTANT && length == 1))
        value = ndx_slice(x, axis, length - 1, 1, 1), mode = NDX_PAD_CONSTANT;
    if (mode == NDX_PAD_CONSTANT) return ndx_assign(ndx_slice(x, axis, length, total - length, 1), value);

    int64_t done = length, period = length;
    if (mode != NDX_PAD_WRAP) {
        int64_t mirrored = length - (mode == NDX_PAD_REFLECT), count = ndx_min(mirrored, total - done);
        if (!ndx_assign(ndx_slice(x, axis, done, count, 1), ndx_slice(x, axis, mirrored - 1, count, -1)))
            return false;
        done += count, period = 2 * mirrored;
    }
    while (done < total) {
        int64_t whole = done - done % period, count = ndx_min(whole, total - done);
        if (!ndx_assign(ndx_slice(x, axis, done, count, 1), ndx_slice(x, axis, done - whole, count, 1)))
            return false;
        done += count;
    }
    return true;
}

static ndx_array *pad(ndx_array *x, const int64_t *before, const int64_t *after, ndx_pad_mode mode,
                      ndx_array *values) {
    int64_t shape[NDX_MAX_NDIM], window[NDX_MAX_NDIM], offset = 0;
    int ndim = x->ndim, reversed[NDX_MAX_NDIM];
    for (int axis = 0; axis < ndim; axis++) {
        if (before[axis] < 0 || after[axis] < 0) return ndx_fail(NDX_ERR_VALUE, "pad: a width is negative");
        if (__builtin_add_overflow(before[axis], after[axis], &shape[axis]) ||
            __builtin_add_overflow(shape[axis], x->shape[axis], &shape[axis]))
            return ndx_fail(NDX_ERR_VALUE, "pad: the result is too big");
        if (mode != NDX_PAD_CONSTANT && x->shape[axis] == 0 && shape[axis] > 0)
            return ndx_fail(NDX_ERR_VALUE, "pad: axis %d is empty, so only a constant can extend it", axis);
        window[axis] = x->shape[axis];
        reversed[axis] = ndim - 1 - axis;
    }
    if (mode == NDX_PAD_CONSTANT &&
        !(values = ndx_broadcast_to(ndx_astype(values, x->dtype), 2, (int64_t[]){ndim, 2})))
        return NULL;
    bool fortran = !(x->flags & NDX_CONTIGUOUS) && ndx_is_fortran(x);
    ndx_array *result = ndx_draft(ndx_array_dense(x->dtype, ndim, shape, fortran ? reversed : NULL, true));
    if (!result || result->size == 0) return result;

    /* The window starts as the original, and grows to the whole axis by axis, so the corners come last. */
    for (int axis = 0; axis < ndim; axis++) offset += before[axis] * result->strides[axis];
    if (x->size && !ndx_assign(ndx_strided(result, offset, ndim, window, result->strides), x)) return NULL;
    for (int axis = 0; axis < ndim; axis++) {
        offset -= before[axis] * result->strides[axis];
        window[axis] = shape[axis];
        if (shape[axis] == x->shape[axis] || ndx_shape_size(ndim, window, 1) == 0) continue;
        ndx_array *grown = ndx_strided(result, offset, ndim, window, result->strides);
        for (int side = 0; side < 2; side++) {
            int64_t length = x->shape[axis], width = side ? after[axis] : before[axis];
            if (width == 0) continue;
            ndx_array *outwards = side ? ndx_slice(grown, axis, before[axis], length + width, 1)
                                       : ndx_slice(grown, axis, width + length - 1, length + width, -1);
            ndx_array *value =
                mode == NDX_PAD_CONSTANT ? ndx_select(ndx_select(values, 0, axis), 0, side) : NULL;
            if (!extend(outwards, axis, length, mode, value)) return NULL;
        }
    }
    return result;
}

ndx_array *ndx_pad(ndx_array *x, const int64_t *before, const int64_t *after, ndx_pad_mode mode,
                   ndx_array *values) {
    if (!x) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, pad(x, before, after, mode, values));
}
