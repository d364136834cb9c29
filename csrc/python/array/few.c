#include "python/array/few.h"

#include "engine/engine.h"
#include "engine/run/sharing.h"
#include "python/array/spare.h"

/* The array of an open, dense and computed handle, or NULL. */
NDX_INLINE const ndx_array *ready(const void *object) {
    const ndx_handle *handle = object;
    if (!Py_IS_TYPE(handle, ndx_handle_type) || handle->closed) return NULL;
    return handle->array->format || ndx_is_pending(handle->array) ? NULL : handle->array;
}

NDX_INLINE const ndx_array *start(ndx_few *few, const ndx_handle *source, bool to_write) {
    few->most = to_write ? NDX_MOST_CHOSEN : NDX_SPARE_BYTES / ndx_itemsize(source->array->dtype);
    few->source = source, few->owner = ndx_owner_of(source), few->count = 0;
    return ndx_open_tapes ? NULL : ready(source);
}

NDX_INLINE bool place_on(int64_t length, int64_t *position) {
    if (*position < 0) *position += length;
    return (uint64_t)*position < (uint64_t)length;
}

/* Reads positions on an axis of `length` into `out`, as many as any earlier axis had. */
static bool read_positions(ndx_few *few, PyObject *object, int64_t length, int64_t *out) {
    const ndx_array *at = ready(object);
    if (at ? at->ndim != 1 || at->dtype != NDX_I64 : !PyList_CheckExact(object)) return false;
    const int64_t count = at ? at->size : PyList_GET_SIZE(object);
    if (!count || count > few->most || !ndx_is_small(count) || (few->count && few->count != count))
        return false;
    few->count = count;
    if (!at) {
        for (int64_t i = 0; i < count; i++)
            if (!ndx_read_position(PyList_GET_ITEM(object, i), out + i) || !place_on(length, out + i))
                return false;
        return true;
    }
    if (!few->owner) few->owner = ndx_owner_of((ndx_handle *)object);
    const char *from = ndx_data(at);
    for (int64_t i = 0, step = at->strides[0]; i < count; i++) {
        int64_t position = ndx_number_at(from + i * step, NDX_I64).integer;
        if (!place_on(length, &position)) return false;
        out[i] = position;
    }
    return true;
}

/* Turns the flat positions that `offsets` holds into offsets. */
static void locate(ndx_few *few, const ndx_array *x) {
    const int64_t count = few->count, step = x->ndim == 1 ? x->strides[0] : ndx_itemsize(x->dtype);
    if (x->ndim == 1 || x->flags & NDX_CONTIGUOUS)
        for (int64_t i = 0; i < count; i++) few->offsets[i] *= step;
    else
        for (int64_t i = 0; i < count; i++)
            few->offsets[i] = ndx_flat_offset(x->ndim, x->shape, x->strides, few->offsets[i]);
}

static bool read_mask(ndx_few *few, const ndx_array *x, const ndx_handle *handle) {
    enum { SHORT = 64 }; /* a longer one is read by vectors */
    const ndx_array *mask = handle->array;
    if (mask->size > SHORT || !ndx_is_small(mask->size) || !(mask->flags & NDX_CONTIGUOUS) ||
        !ndx_same_shape(mask, x))
        return false;
    if (!few->owner) few->owner = ndx_owner_of(handle);
    const char *flags = ndx_data(mask);
    int64_t count = 0;
    for (int64_t i = 0, size = mask->size; i < size; i++) few->offsets[count] = i, count += flags[i] != 0;
    few->count = count;
    return locate(few, x), count > 0;
}

bool ndx_few_indexed(ndx_few *few, const ndx_handle *source, PyObject *index, bool to_write) {
    const ndx_array *x = start(few, source, to_write), *lone = ready(index);
    if (!x || !x->ndim) return false;
    if (lone && lone->dtype == NDX_BOOL) return read_mask(few, x, (ndx_handle *)index);
    const bool tuple = PyTuple_CheckExact(index);
    if ((tuple ? PyTuple_GET_SIZE(index) : 1) != x->ndim) return false;
    int64_t fixed = 0, positions[NDX_MOST_CHOSEN];
    for (int axis = 0; axis < x->ndim; axis++) {
        PyObject *item = tuple ? PyTuple_GET_ITEM(index, axis) : index;
        const int64_t stride = x->strides[axis], earlier = few->count;
        if (ndx_read_position(item, positions)) {
            if (!place_on(x->shape[axis], positions)) return false;
            fixed += *positions * stride;
            continue;
        }
        if (!read_positions(few, item, x->shape[axis], positions)) return false;
        for (int64_t i = 0, count = few->count; i < count; i++)
            few->offsets[i] = (earlier ? few->offsets[i] : 0) + positions[i] * stride;
    }
    for (int64_t i = 0, count = fixed ? few->count : 0; i < count; i++) few->offsets[i] += fixed;
    return few->count > 0;
}

bool ndx_few_flat(ndx_few *few, const ndx_handle *source, PyObject *positions, bool to_write) {
    const ndx_array *x = start(few, source, to_write);
    return x && read_positions(few, positions, x->size, few->offsets) && (locate(few, x), true);
}

NDX_INLINE void move_sized(const ndx_few *few, char *listed, int64_t step, bool writes, size_t itemsize) {
    char *first = ndx_data(few->source->array);
    for (int64_t i = 0, count = few->count; i < count; i++, listed += step)
        memcpy(writes ? first + few->offsets[i] : listed, writes ? listed : first + few->offsets[i],
               itemsize);
}

NDX_INLINE void move(const ndx_few *few, char *listed, int64_t step, bool writes) {
    switch (ndx_itemsize(few->source->array->dtype)) {
    case 1: move_sized(few, listed, step, writes, 1); break;
    case 2: move_sized(few, listed, step, writes, 2); break;
    case 4: move_sized(few, listed, step, writes, 4); break;
    case 8: move_sized(few, listed, step, writes, 8); break;
    default: move_sized(few, listed, step, writes, 16);
    }
}

PyObject *ndx_few_get(const ndx_few *few) {
    const ndx_task_state task = ndx_task_current();
    const ndx_dtype dtype = few->source->array->dtype;
    PyObject *result =
        task.debug ? NULL : ndx_spare_array(dtype, 1, &few->count, task.scope ? task.scope : few->owner);
    if (result) move(few, ndx_data(((ndx_handle *)result)->array), ndx_itemsize(dtype), false);
    return result;
}

bool ndx_few_set(const ndx_few *few, PyObject *value) {
    const ndx_array *x = few->source->array, *values = ready(value);
    char item[NDX_MAX_ITEMSIZE];
    if (x->flags & (NDX_READONLY | NDX_SCALAR) || !ndx_is_settled(x->storage)) return false;
    if (values ? values->ndim != 1 || values->size != few->count || values->dtype != x->dtype ||
                     ndx_may_overlap(x, values)
               : !ndx_read_assigned(value, x->dtype, item))
        return false;
    move(few, values ? ndx_data(values) : item, values ? values->strides[0] : 0, true);
    return true;
}
