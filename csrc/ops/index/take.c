#include "ops/index/take.h"

#include "base/host.h"
#include "ops/elementwise.h"
#include "ops/view.h"

ndx_array *ndx_take(ndx_array *x, ndx_array *positions, int axis) {
    return ndx_gather(x, &(ndx_picks){axis, 1, &positions, NULL});
}

/* Fills `all` with `positions` for `axis`, and for each other axis its own positions. */
static bool along_axis(const ndx_array *x, ndx_array *positions, int axis, ndx_array **all) {
    if (!x || !positions) return false;
    if (positions->ndim != x->ndim)
        return ndx_refuse(NDX_ERR_VALUE,
                          "the indices, of shape %s, need as many axes as the array, of shape %s",
                          NDX_SHAPE_TEXT(positions), NDX_SHAPE_TEXT(x));
    int64_t shape[NDX_MAX_NDIM];
    for (int k = 0; k < x->ndim; k++) shape[k] = 1;
    for (int k = 0; k < x->ndim; k++) {
        shape[0] = x->shape[k];
        all[k] =
            k == axis ? positions : ndx_reshape(ndx_iota(shape[0]), x->ndim - k, shape, NDX_COPY_IF_NEEDED);
    }
    return true;
}

ndx_array *ndx_take_along_axis(ndx_array *x, ndx_array *positions, int axis) {
    ndx_array *all[NDX_MAX_NDIM];
    ndx_tmp tmp = ndx_tmp_open();
    bool ok = along_axis(x, positions, axis, all);
    return ndx_tmp_close(tmp, ok ? ndx_gather(x, &(ndx_picks){0, x->ndim, all, NULL}) : NULL);
}

bool ndx_put_along_axis(ndx_array *target, ndx_array *positions, ndx_array *value, int axis,
                        ndx_scatter_mode mode) {
    ndx_array *all[NDX_MAX_NDIM];
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_end(tmp, along_axis(target, positions, axis, all) &&
                                ndx_scatter(target, &(ndx_picks){0, target->ndim, all, NULL}, value, mode));
}

/* Fills `coordinates`, for each axis of `x`, from flat positions in it. */
static bool unravel(const ndx_array *x, ndx_array *positions, ndx_array **coordinates) {
    const int ndim = x->ndim;
    assert(ndim > 0 && ndim <= NDX_MAX_NDIM);
    if (!(positions = ndx_packed(positions, NDX_I64))) return false;
    for (int axis = 0; axis < ndim; axis++)
        if (!(coordinates[axis] = ndx_empty(NDX_I64, positions->ndim, positions->shape))) return false;
    for (int64_t i = 0; i < positions->size; i++) {
        int64_t position = __atomic_load_n((const int64_t *)ndx_data(positions) + i, __ATOMIC_RELAXED);
        if (position < -x->size || position >= x->size) return ndx_fail_position(position, 0, x->size);
        if (position < 0) position += x->size;
        for (int axis = ndim - 1; axis >= 0; position /= x->shape[axis--])
            ((int64_t *)ndx_data(coordinates[axis]))[i] = position % x->shape[axis];
        if (!ndx_uninterrupted_at(i + 1)) return false;
    }
    return true;
}

ndx_array *ndx_take_flat(ndx_array *x, ndx_array *positions) {
    if (!x || !positions) return NULL;
    ndx_array *coordinates[NDX_MAX_NDIM];
    ndx_tmp tmp = ndx_tmp_open();
    /* A flat copy is worth making only where it is smaller than the coordinates. */
    if (x->ndim < 2 || x->flags & NDX_CONTIGUOUS || !ndx_dtype_is(positions->dtype, NDX_INTEGER) ||
        ndx_nbytes(x) / x->ndim / 8 <= positions->size)
        return ndx_tmp_close(tmp, ndx_take(x->ndim == 1 ? x : ndx_ravel(x), positions, 0));
    bool ok = unravel(x, positions, coordinates);
    return ndx_tmp_close(tmp, ok ? ndx_gather(x, &(ndx_picks){0, x->ndim, coordinates, NULL}) : NULL);
}

static bool put(ndx_array *target, ndx_array *positions, ndx_array *values) {
    if (positions->size && target->size == 0)
        return ndx_refuse(NDX_ERR_INDEX, "put: cannot replace elements of an empty array");
    if (values->size == 0) return ndx_assign(target, target); /* refuses only a read-only array */
    int64_t count = positions->size, given = values->size;
    positions = ndx_ravel(positions);
    values = ndx_ravel(ndx_astype(values, target->dtype));
    if (given >= count)
        values = ndx_slice(values, 0, 0, count, 1);
    else if (given > 1)
        values = ndx_take(values, ndx_remainder(ndx_iota(count), ndx_int(given)), 0);

    if (target->ndim == 1 || target->flags & NDX_CONTIGUOUS) {
        int64_t stride = target->ndim == 1 ? target->strides[0] : ndx_itemsize(target->dtype);
        ndx_array *flat = ndx_array_view(target, 0, target->dtype, 1, &target->size, &stride);
        return ndx_scatter(flat, &(ndx_picks){0, 1, &positions, NULL}, values, NDX_SCATTER_SET);
    }
    ndx_array *coordinates[NDX_MAX_NDIM];
    if (!unravel(target, positions, coordinates)) return false;
    return ndx_scatter(target, &(ndx_picks){0, target->ndim, coordinates, NULL}, values, NDX_SCATTER_SET);
}

bool ndx_put(ndx_array *target, ndx_array *positions, ndx_array *values) {
    if (!target || !positions || !values) return false;
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_end(tmp, put(target, positions, values));
}
