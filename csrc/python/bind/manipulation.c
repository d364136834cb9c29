/* ndx._core.manipulation */
#include "python/bind/primitive.h"

#include "ops/join.h"
#include "ops/pad.h"
#include "ops/rearrange.h"
#include "ops/view.h"

NDX_FAMILY(manipulation);

NDX_PRIMITIVE(array, concat, "lid") {
    return ndx_concat(a[0].arrays.count, a[0].arrays.items, a[1].integer, a[2].dtype);
}

NDX_PRIMITIVE(array, stack, "lid") {
    ndx_array **items = a[0].arrays.items;
    /* NumPy makes arrays of Python numbers before it promotes them here. */
    for (int64_t i = 0; i < a[0].arrays.count; i++) items[i] = ndx_strong(items[i]);
    return ndx_stack_arrays(a[0].arrays.count, items, a[1].integer, a[2].dtype);
}

NDX_PRIMITIVE(array, expand_dims, "as") {
    const ndx_array *x = a[0].array;
    int ndim = x->ndim + a[1].shape->ndim;
    if (ndim > NDX_MAX_NDIM)
        return ndx_fail(NDX_ERR_VALUE, "expand_dims: the result would have more than %d axes", NDX_MAX_NDIM);
    ndx_axes axes;
    if (!ndx_axes_check(a[1].shape, ndim, &axes)) return NULL;
    int64_t shape[NDX_MAX_NDIM];
    for (int axis = 0, own = 0; axis < ndim; axis++)
        shape[axis] = axes & ndx_axis_bit(axis) ? 1 : x->shape[own++];
    return ndx_reshape(a[0].array, ndim, shape, NDX_COPY_IF_NEEDED);
}

NDX_PRIMITIVE(array, squeeze, "aS") {
    ndx_array *x = a[0].array;
    ndx_axes axes = ndx_unit_axes(x);
    return !a[1].shape || ndx_axes_check(a[1].shape, x->ndim, &axes) ? ndx_squeeze(x, axes) : NULL;
}

NDX_PRIMITIVE(array, flip, "ax") { return ndx_flip(a[0].array, a[1].axes); }

NDX_PRIMITIVE(array, diagonal, "aiii") {
    ndx_array *view = ndx_diagonal(a[0].array, a[1].integer, a[2].integer, a[3].integer);
    if (view) view->flags |= NDX_READONLY;
    return view;
}

static bool has_one_for_each_axis(const ndx_array *x, const ndx_shape *list) {
    return list->ndim == x->ndim ||
           ndx_refuse(NDX_ERR_VALUE, "got %d numbers for an array of %d axes", list->ndim, x->ndim);
}

NDX_PRIMITIVE(array, roll, "as") {
    return has_one_for_each_axis(a[0].array, a[1].shape) ? ndx_roll(a[0].array, a[1].shape->dims) : NULL;
}

NDX_PRIMITIVE(array, tile, "as") { return ndx_tile(a[0].array, a[1].shape); }
NDX_PRIMITIVE(array, repeat, "aak") { return ndx_repeat(a[0].array, a[1].array, a[2].axis); }

NDX_PRIMITIVE(array, pad, "assta") {
    if (!has_one_for_each_axis(a[0].array, a[1].shape) || !has_one_for_each_axis(a[0].array, a[2].shape))
        return NULL;
    for (int mode = 0; mode < NDX_PAD_MODES; mode++)
        if (strcmp(a[3].text, ndx_pad_names[mode]) == 0)
            return ndx_pad(a[0].array, a[1].shape->dims, a[2].shape->dims, (ndx_pad_mode)mode, a[4].array);
    return ndx_fail(NDX_ERR_TYPE, "pad: the modes are constant, edge, reflect, symmetric and wrap, not '%s'",
                    a[3].text);
}
