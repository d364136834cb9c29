#include "ops/rearrange.h"

#include <inttypes.h>

#include "ops/elementwise.h"
#include "ops/index/take.h"
#include "ops/view.h"

ndx_array *ndx_flip(ndx_array *x, ndx_axes axes) {
    if (!x) return NULL;
    int64_t offset = 0, strides[NDX_MAX_NDIM];
    for (int axis = 0; axis < x->ndim; axis++) {
        bool flipped = axes & ndx_axis_bit(axis) && x->size > 0;
        strides[axis] = flipped ? -x->strides[axis] : x->strides[axis];
        if (flipped) offset += (x->shape[axis] - 1) * x->strides[axis];
    }
    return ndx_strided(x, offset, x->ndim, x->shape, strides);
}

ndx_array *ndx_diagonal(ndx_array *x, int64_t offset, int64_t axis1, int64_t axis2) {
    if (!x) return NULL;
    if (x->ndim < 2)
        return ndx_fail(NDX_ERR_VALUE, "diagonal: needs two axes, got shape %s", NDX_SHAPE_TEXT(x));
    int down = ndx_axis_check(axis1, x->ndim), across = ndx_axis_check(axis2, x->ndim), ndim = 0;
    if (down < 0 || across < 0) return NULL;
    if (down == across) return ndx_fail(NDX_ERR_VALUE, "diagonal: axis1 and axis2 cannot be the same");
    int64_t shape[NDX_MAX_NDIM], strides[NDX_MAX_NDIM];
    for (int axis = 0; axis < x->ndim; axis++)
        if (axis != down && axis != across) shape[ndim] = x->shape[axis], strides[ndim++] = x->strides[axis];
    int64_t length = ndx_min(x->shape[down] + ndx_min(offset, 0), x->shape[across] - ndx_max(offset, 0));
    shape[ndim] = ndx_max(length, 0), strides[ndim++] = x->strides[down] + x->strides[across];
    if (length <= 0 || x->size == 0) offset = 0;
    return ndx_strided(x, offset < 0 ? -offset * x->strides[down] : offset * x->strides[across], ndim, shape,
                       strides);
}

/* ---- roll ---- */

/* Each shifted axis cuts both arrays in two, and every element is copied once. */
static bool roll_from(ndx_array *to, ndx_array *from, const int64_t *shifts, int axis) {
    if (!to || !from) return false;
    while (axis < to->ndim && shifts[axis] % to->shape[axis] == 0) axis++;
    if (axis == to->ndim) return ndx_assign(to, from);
    int64_t length = to->shape[axis], tail = shifts[axis] % length;
    if (tail < 0) tail += length;
    int64_t head = length - tail;
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_end(tmp, roll_from(ndx_slice(to, axis, 0, tail, 1), ndx_slice(from, axis, head, tail, 1),
                                      shifts, axis + 1) &&
                                roll_from(ndx_slice(to, axis, tail, head, 1),
                                          ndx_slice(from, axis, 0, head, 1), shifts, axis + 1));
}

ndx_array *ndx_roll(ndx_array *x, const int64_t *shifts) {
    if (!x) return NULL;
    int order[NDX_MAX_NDIM];
    ndx_memory_order(x->ndim, x->shape, 1, (const int64_t *[]){x->strides}, order);
    ndx_array *result = ndx_array_dense(x->dtype, x->ndim, x->shape, order, true);
    return x->size == 0 || roll_from(result, x, shifts, 0) ? result : NULL;
}

/* ---- tile and repeat ---- */

/* A copy in which each axis comes `counts` times: as a whole, or element by element. Either is a broadcast
 * along a new axis beside it. `x` counts as having `ndim` axes, with new ones first. */
static ndx_array *multiply_axes(const char *name, ndx_array *x, int ndim, const int64_t *counts, bool whole) {
    int64_t result[NDX_MAX_NDIM] = {0}, shape[2 * NDX_MAX_NDIM], strides[2 * NDX_MAX_NDIM];
    assert(ndim >= 0 && ndim <= NDX_MAX_NDIM);
    for (int axis = 0; axis < ndim; axis++) {
        int own = axis - (ndim - x->ndim), original = 2 * axis + whole, copies = 2 * axis + !whole;
        shape[original] = own < 0 ? 1 : x->shape[own], strides[original] = own < 0 ? 0 : x->strides[own];
        shape[copies] = counts[axis], strides[copies] = 0;
        if (counts[axis] < 0)
            return ndx_fail(NDX_ERR_VALUE, "%s: a count is negative: %" PRId64, name, counts[axis]);
        if (__builtin_mul_overflow(shape[original], counts[axis], &result[axis]))
            return ndx_fail(NDX_ERR_VALUE, "%s: the result is too big", name);
    }
    int64_t size = ndx_shape_size(ndim, result, ndx_itemsize(x->dtype));
    if (size <= 0) return size < 0 ? NULL : ndx_empty(x->dtype, ndim, result);
    int kept = 0;
    for (int axis = 0; axis < 2 * ndim; axis++)
        if (shape[axis] > 1) shape[kept] = shape[axis], strides[kept++] = strides[axis];
    if (ndx_shape_size(kept, shape, 1) < 0) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *spread = ndx_convert(ndx_strided(x, 0, kept, shape, strides), x->dtype, kept, shape, NULL);
    return ndx_tmp_close(tmp, ndx_reshape(spread, ndim, result, NDX_COPY_IF_NEEDED));
}

ndx_array *ndx_tile(ndx_array *x, const ndx_shape *counts) {
    if (!x) return NULL;
    int64_t all[NDX_MAX_NDIM];
    int ndim = (int)ndx_max(x->ndim, counts->ndim), missing = ndim - counts->ndim;
    for (int axis = 0; axis < ndim; axis++) all[axis] = axis < missing ? 1 : counts->dims[axis - missing];
    return multiply_axes("tile", x, ndim, all, true);
}

/* Position i, counts[i] times, for each i. */
static ndx_array *repeated_positions(const int64_t *counts, int64_t n) {
    enum { AHEAD = 4 };
    int64_t total = 0;
    for (int64_t i = 0; i < n; i++) {
        if (counts[i] < 0) return ndx_fail(NDX_ERR_VALUE, "repeat: a count is negative: %" PRId64, counts[i]);
        if (__builtin_add_overflow(total, counts[i], &total))
            return ndx_fail(NDX_ERR_VALUE, "repeat: the result is too big");
    }
    ndx_array *positions = ndx_empty(NDX_I64, 1, &total);
    if (!positions || total == 0) return positions;
    /* The first few copies are written whatever the count, into the slack at worst, as small counts would
     * defeat the branch predictor. The counts may have changed since they were summed. */
    int64_t *out = (int64_t *)ndx_data(positions), done = 0;
    for (int64_t i = 0; i < n; i++) {
        int64_t count = ndx_max(0, ndx_min(__atomic_load_n(&counts[i], __ATOMIC_RELAXED), total - done));
        for (int k = 0; k < AHEAD; k++) out[done + k] = i;
        for (int64_t k = AHEAD; k < count; k++) out[done + k] = i;
        done += count;
    }
    while (done < total) out[done++] = 0;
    return positions;
}

static ndx_array *repeat(ndx_array *x, ndx_array *counts, int axis) {
    if (!ndx_dtype_is(counts->dtype, NDX_BITS) && counts->size > 0)
        return ndx_fail(NDX_ERR_TYPE, "repeat: the counts must be integers, not %s",
                        ndx_dtype_name(counts->dtype));
    if (counts->ndim > 1 || (counts->size != 1 && counts->size != x->shape[axis]))
        return ndx_fail(NDX_ERR_VALUE, "repeat: counts of shape %s do not fit an axis of length %" PRId64,
                        NDX_SHAPE_TEXT(counts), x->shape[axis]);
    if (!(counts = ndx_packed(counts, NDX_I64))) return NULL;
    const int64_t *each = (const int64_t *)ndx_data(counts);
    if (counts->size != 1) return ndx_take(x, repeated_positions(each, counts->size), axis);
    int64_t all[NDX_MAX_NDIM];
    for (int k = 0; k < x->ndim; k++) all[k] = k == axis ? *each : 1;
    return multiply_axes("repeat", x, x->ndim, all, false);
}

ndx_array *ndx_repeat(ndx_array *x, ndx_array *counts, int axis) {
    if (!x || !counts) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, repeat(x, counts, axis));
}

/* ---- pad ---- */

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
    ndx_array *result = ndx_array_dense(x->dtype, ndim, shape, fortran ? reversed : NULL, true);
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
