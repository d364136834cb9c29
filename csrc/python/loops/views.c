/* The helpers that make strips without arithmetic. */
#include "python/loops/helpers.h"

/* result, array */
bool ndx_help_hold(void *context, const int32_t *args) {
    ndx_strip_hold(ndx_strip_at(context, args[0]), ndx_strip_at(context, args[1]));
    return true;
}

enum { POSITION, SLICE, NEW_AXIS, LARGEST_STEP = 1 << 20 };

NDX_INLINE int64_t clipped(void *context, int32_t slot, int64_t length, int64_t least, int64_t absent) {
    if (slot < 0) return absent;
    int64_t bound = ndx_slot_at(context, slot)->integer;
    return bound < 0 ? ndx_max(bound + length, least) : ndx_min(bound, length + least);
}

/* result, array, count, and for each key: its kind and three slots, of which those absent are -1 */
bool ndx_help_view(void *context, const int32_t *args) {
    ndx_strip *x = ndx_strip_at(context, args[0]);
    const ndx_strip *from = ndx_strip_at(context, args[1]);
    const ndx_strip_axis *axis = from->axes;
    ndx_strip_axis *made = x->axes;
    char *data = from->data;
    for (const int32_t *key = args + 3, *end = key + (ptrdiff_t)4 * args[2]; key < end; key += 4) {
        if (key[0] == NEW_AXIS) {
            *made++ = (ndx_strip_axis){1, 0};
            continue;
        }
        int64_t length = axis->length, stride = axis++->stride;
        if (key[0] == POSITION) {
            int64_t position = ndx_slot_at(context, key[1])->integer;
            if (position < -length || position >= length) return false;
            data += (position < 0 ? position + length : position) * stride;
            continue;
        }
        int64_t step = key[3] < 0 ? 1 : ndx_slot_at(context, key[3])->integer, back = step < 0;
        if (!step || step > LARGEST_STEP || step < -LARGEST_STEP) return false;
        int64_t start = clipped(context, key[1], length, -back, back ? length - 1 : 0);
        int64_t stop = clipped(context, key[2], length, -back, back ? -1 : length);
        int64_t count = step == 1 ? stop - start : (stop - start + step + (back ? 1 : -1)) / step;
        if (count > 0) data += start * stride;
        *made++ = count > 0 ? (ndx_strip_axis){count, stride * step} : (ndx_strip_axis){0, stride};
    }
    while (axis < from->axes + from->ndim) *made++ = *axis++;
    ndx_strip_view(x, from);
    x->data = data;
    x->ndim = (int32_t)(made - x->axes);
    ndx_slot_at(context, NDX_FUEL)->integer -= 4;
    return true;
}

/* result, array */
bool ndx_help_transpose(void *context, const int32_t *args) {
    ndx_strip *x = ndx_strip_at(context, args[0]);
    const ndx_strip *from = ndx_strip_at(context, args[1]);
    ndx_strip_view(x, from);
    x->data = from->data;
    x->ndim = from->ndim;
    for (int axis = 0; axis < x->ndim; axis++) x->axes[axis] = from->axes[x->ndim - 1 - axis];
    return true;
}

/* result, a contiguous array, ndim, and each length, of which one may be -1 */
bool ndx_help_reshape(void *context, const int32_t *args) {
    ndx_strip *x = ndx_strip_at(context, args[0]);
    const ndx_strip *from = ndx_strip_at(context, args[1]);
    int64_t rest = ndx_strip_size(from), span = rest * ndx_itemsize((ndx_dtype)from->dtype), *open = NULL;
    if (!rest || !ndx_strip_is_contiguous(from)) return false;
    for (int axis = 0; axis < args[2]; axis++) {
        int64_t length = x->axes[axis].length = ndx_slot_at(context, args[3 + axis])->integer;
        if (length == -1 && !open)
            open = &x->axes[axis].length;
        else if (length > 0 && rest % length == 0)
            rest /= length;
        else
            return false;
    }
    if (!open && rest != 1) return false;
    if (open) *open = rest;
    for (int axis = 0; axis < args[2]; axis++) x->axes[axis].stride = span /= x->axes[axis].length;
    ndx_strip_view(x, from);
    x->data = from->data;
    x->ndim = args[2];
    return true;
}

/* result, a complex array, the dtype of its parts, whether it is the imaginary one that is wanted */
bool ndx_help_part(void *context, const int32_t *args) {
    ndx_strip *x = ndx_strip_at(context, args[0]);
    const ndx_strip *from = ndx_strip_at(context, args[1]);
    ndx_strip_view(x, from);
    x->data = from->data + (args[3] ? ndx_itemsize((ndx_dtype)args[2]) : 0);
    x->ndim = from->ndim;
    x->dtype = args[2];
    memcpy(x->axes, from->axes, sizeof x->axes);
    return true;
}

/* result, dtype, ndim, and each length. It is full of zeros. */
bool ndx_help_make(void *context, const int32_t *args) {
    ndx_strip *x = ndx_strip_at(context, args[0]);
    ndx_strip_axis axes[NDX_STRIP_AXES];
    double bound = 1;
    for (int axis = 0; axis < args[2]; axis++) {
        if ((axes[axis].length = ndx_slot_at(context, args[3 + axis])->integer) < 0) return false;
        bound *= (double)ndx_max(axes[axis].length, 1);
    }
    if (!ndx_loop_spends(context, bound, true) || !ndx_strip_make(x, (ndx_dtype)args[1], args[2], axes))
        return false;
    memset(x->data, 0, (size_t)(ndx_strip_size(x) * ndx_itemsize((ndx_dtype)args[1])));
    return true;
}

/* The element or the row at the kth of some int64 positions, or NULL if that is out of range. */
NDX_INLINE char *picked(const ndx_strip *x, const ndx_strip *positions, int64_t k) {
    int64_t at = *(const int64_t *)(positions->data + k * positions->axes[0].stride),
            length = x->axes[0].length;
    return at < -length || at >= length ? NULL : x->data + (at < 0 ? at + length : at) * x->axes[0].stride;
}

/* result, a vector or a matrix whose rows are contiguous, positions */
bool ndx_help_take(void *context, const int32_t *args) {
    ndx_strip *x = ndx_strip_at(context, args[0]);
    const ndx_strip *from = ndx_strip_at(context, args[1]), *positions = ndx_strip_at(context, args[2]);
    int itemsize = ndx_itemsize((ndx_dtype)from->dtype);
    ndx_strip_axis axes[] = {positions->axes[0],
                             from->ndim > 1 ? from->axes[1] : (ndx_strip_axis){1, itemsize}};
    if (axes[1].stride != itemsize || !axes[1].length ||
        !ndx_loop_spends(context, (double)axes[0].length * (double)axes[1].length, true) ||
        !ndx_strip_make(x, (ndx_dtype)from->dtype, from->ndim, axes))
        return false;
    for (int64_t k = 0, row = axes[1].length * itemsize; k < axes[0].length; k++) {
        const char *item = picked(from, positions, k);
        if (!item) return false;
        if (row == itemsize)
            ndx_copy_item(x->data + k * row, item, itemsize);
        else
            memcpy(x->data + k * row, item, (size_t)row);
    }
    return true;
}

/* vector, positions, a vector of values of its dtype */
bool ndx_help_put(void *context, const int32_t *args) {
    const ndx_strip *x = ndx_strip_at(context, args[0]), *positions = ndx_strip_at(context, args[1]),
                    *values = ndx_strip_at(context, args[2]);
    int64_t count = positions->axes[0].length, given = values->axes[0].length;
    int64_t stride = given == 1 ? 0 : values->axes[0].stride;
    if (!ndx_loop_spends(context, (double)count, true) || (given != count && given != 1) ||
        ndx_strips_may_overlap(x, values) || ndx_strips_may_overlap(x, positions))
        return false;
    for (int64_t k = 0; k < count; k++)
        if (!picked(x, positions, k)) return false;
    for (int64_t k = 0; k < count; k++)
        ndx_copy_item(picked(x, positions, k), values->data + k * stride, ndx_itemsize((ndx_dtype)x->dtype));
    return true;
}

/* result, a vector of bools, the array that it is a mask for */
bool ndx_help_positions(void *context, const int32_t *args) {
    ndx_strip *x = ndx_strip_at(context, args[0]);
    const ndx_strip *mask = ndx_strip_at(context, args[1]);
    int64_t length = mask->axes[0].length, count = 0;
    if (!ndx_loop_spends(context, (double)length, true) ||
        ndx_strips_may_overlap(mask, ndx_strip_at(context, args[2])) ||
        !ndx_strip_make(x, NDX_I64, 1, mask->axes))
        return false;
    for (int64_t k = 0; k < length; k++) {
        ((int64_t *)x->data)[count] = k;
        count += mask->data[k * mask->axes[0].stride] != 0;
    }
    x->axes[0].length = count; /* no variable gets it */
    return true;
}
