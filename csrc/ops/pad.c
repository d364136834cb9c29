#include "ops/pad.h"

#include "ops/elementwise.h"
#include "ops/join.h"
#include "ops/view.h"

const char *const ndx_pad_names[NDX_PAD_MODES] = {"constant", "edge", "reflect", "symmetric", "wrap"};

/* `x` with the two sides, of these widths, joined to it. */
static ndx_array *surround(ndx_array *x, int axis, ndx_array *const *sides, const int64_t *widths,
                           const int *order) {
    ndx_array *parts[3];
    int count = 0;
    if (widths[0]) parts[count++] = sides[0];
    parts[count++] = x;
    if (widths[1]) parts[count++] = sides[1];
    return ndx_concat_in_order(count, parts, axis, order);
}

/* `values` has the constant for each side, or is NULL to repeat the edges. */
static ndx_array *extend_flat(ndx_array *x, int axis, const int64_t *widths, ndx_array *values,
                              const int *order) {
    ndx_array *sides[2] = {0};
    ndx_shape shape = ndx_shape_of(x);
    for (int side = 0; side < 2; side++) {
        if (!(shape.dims[axis] = widths[side])) continue;
        ndx_array *value =
            values ? ndx_select(values, 0, side) : ndx_slice(x, axis, side * (x->shape[axis] - 1), 1, 1);
        sides[side] = ndx_broadcast_to(value, shape.ndim, shape.dims);
    }
    return surround(x, axis, sides, widths, order);
}

/* After the first mirror images the axis is periodic, and each round may treble its length. */
static ndx_array *extend_repeating(ndx_array *x, int axis, const int64_t *wanted, ndx_pad_mode mode,
                                   const int *order) {
    int64_t left[] = {wanted[0], wanted[1]}, skipped = mode == NDX_PAD_REFLECT;
    int64_t period = mode == NDX_PAD_WRAP ? x->shape[axis] : 2 * (x->shape[axis] - skipped);
    assert(period > 0);
    for (bool mirrors = mode != NDX_PAD_WRAP; x && (left[0] || left[1]); mirrors = false) {
        int64_t length = x->shape[axis], most = mirrors ? length - skipped : length - length % period;
        int64_t widths[] = {ndx_min(left[0], most), ndx_min(left[1], most)};
        ndx_array *sides[2] = {0};
        for (int side = 0; side < 2; side++) {
            int64_t start = mirrors ? (side ? most - 1 : widths[0] - 1 + skipped)
                                    : (side ? length - most : most - widths[0]);
            if (widths[side]) sides[side] = ndx_slice(x, axis, start, widths[side], mirrors ? -1 : 1);
            left[side] -= widths[side];
        }
        x = surround(x, axis, sides, widths, order);
    }
    return x;
}

static ndx_array *pad(ndx_array *x, const int64_t *before, const int64_t *after, ndx_pad_mode mode,
                      ndx_array *values) {
    int64_t shape[NDX_MAX_NDIM];
    int ndim = x->ndim, order[NDX_MAX_NDIM];
    bool fortran = !(x->flags & NDX_CONTIGUOUS) && ndx_is_fortran(x);
    for (int axis = 0; axis < ndim; axis++) {
        if (before[axis] < 0 || after[axis] < 0) return ndx_fail(NDX_ERR_VALUE, "pad: a width is negative");
        if (__builtin_add_overflow(before[axis], after[axis], &shape[axis]) ||
            __builtin_add_overflow(shape[axis], x->shape[axis], &shape[axis]))
            return ndx_fail(NDX_ERR_VALUE, "pad: the result is too big");
        if (mode != NDX_PAD_CONSTANT && x->shape[axis] == 0 && shape[axis] > 0)
            return ndx_fail(NDX_ERR_VALUE, "pad: axis %d is empty, so only a constant can extend it", axis);
        order[axis] = fortran ? ndim - 1 - axis : axis;
    }
    if (mode == NDX_PAD_CONSTANT &&
        !(values = ndx_broadcast_to(ndx_astype(values, x->dtype), 2, (int64_t[]){ndim, 2})))
        return NULL;
    int64_t size = ndx_shape_size(ndim, shape, ndx_itemsize(x->dtype));
    if (size <= 0) return size ? NULL : ndx_array_dense(x->dtype, ndim, shape, order, true);

    /* Axis by axis, so that the corners are those of the last. */
    ndx_array *padded = x;
    for (int axis = 0; padded && axis < ndim; axis++) {
        int64_t widths[] = {before[axis], after[axis]};
        if (shape[axis] == x->shape[axis]) continue;
        if (mode == NDX_PAD_CONSTANT) {
            ndx_array *pair = ndx_select(values, 0, axis);
            padded = pair ? extend_flat(padded, axis, widths, pair, order) : NULL;
        } else if (mode == NDX_PAD_EDGE || x->shape[axis] == 1) {
            padded = extend_flat(padded, axis, widths, NULL, order);
        } else {
            padded = extend_repeating(padded, axis, widths, mode, order);
        }
    }
    return padded == x ? ndx_convert(x, x->dtype, ndim, shape, order) : padded;
}

ndx_array *ndx_pad(ndx_array *x, const int64_t *before, const int64_t *after, ndx_pad_mode mode,
                   ndx_array *values) {
    if (!x) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, pad(x, before, after, mode, values));
}
