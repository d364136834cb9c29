/* An array's elements as bytes. Nothing is exported and no handle is made, so that printing an array
 * disturbs neither pending work nor the scopes and collectors that are open. */
#include "python/bind/primitive.h"

#include "base/bulk.h"
#include "engine/engine.h"
#include "engine/tape.h"
#include "ops/view.h"

NDX_FAMILY(contents);

static PyObject *bytes_of(ndx_array *x) {
    if (!x) return NULL;
    const bool gathers = !(x->flags & NDX_CONTIGUOUS) && !ndx_open_tapes;
    if (!gathers && !(x = ndx_packed(x, x->dtype))) return NULL;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, ndx_nbytes(x));
    if (!bytes) return ndx_python_failed();
    char *to = PyBytes_AS_STRING(bytes);
    ndx_tmp tmp = ndx_tmp_open();
    bool ok = gathers ? ndx_assign(ndx_draft(ndx_array_foreign(to, x->dtype, x->ndim, x->shape, NULL, false,
                                                               true, NULL, NULL)),
                                   x)
                      : ndx_parallel_copy(to, ndx_data(x), ndx_nbytes(x));
    if (!ndx_tmp_end(tmp, ok)) Py_CLEAR(bytes);
    return bytes;
}

/* (x, fortran) */
NDX_PRIMITIVE(object, tobytes, "ab") {
    return bytes_of(a[1].flag ? ndx_permute_dims(a[0].array, NULL) : a[0].array);
}

/* Fills `to` from both ends of each axis, from `axis` on, along which it is shorter than `from`. */
static bool copy_corners(ndx_array *to, ndx_array *from, int axis) {
    if (!to || !from) return false;
    if (axis == from->ndim) return ndx_assign(to, from);
    int64_t length = to->shape[axis], tail = length / 2, head = length - tail;
    if (length == from->shape[axis]) return copy_corners(to, from, axis + 1);
    ndx_tmp tmp = ndx_tmp_open();
    bool ok = copy_corners(ndx_slice(to, axis, 0, head, 1), ndx_slice(from, axis, 0, head, 1), axis + 1) &&
              copy_corners(ndx_slice(to, axis, head, tail, 1),
                           ndx_slice(from, axis, from->shape[axis] - tail, tail, 1), axis + 1);
    return ndx_tmp_end(tmp, ok);
}

/* (x, length): the elements that are left when the middle of every longer axis is cut out. */
NDX_PRIMITIVE(object, corners, "ai") {
    ndx_array *x = a[0].array;
    ndx_shape shape = ndx_shape_of(x);
    for (int axis = 0; axis < x->ndim; axis++) shape.dims[axis] = ndx_min(x->shape[axis], a[1].integer);
    ndx_array *kept = ndx_empty(x->dtype, shape.ndim, shape.dims);
    return copy_corners(kept, x, 0) ? bytes_of(kept) : NULL;
}

/* (x, count): at least the first `count` elements in C order, and at most twice as many. */
NDX_PRIMITIVE(object, leading, "ai") {
    ndx_array *x = a[0].array;
    for (int axis = 0; x && x->size && axis < x->ndim; axis++) {
        int64_t wanted = ndx_ceil_div(ndx_max(a[1].integer, 1), x->size / x->shape[axis]);
        x = ndx_slice(x, axis, 0, ndx_min(wanted, x->shape[axis]), 1);
        if (wanted > 1) break;
    }
    return bytes_of(x);
}
