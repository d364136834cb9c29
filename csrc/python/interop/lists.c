#include "python/interop/lists.h"

#include "engine/engine.h"
#include "python/interop/numpy.h"
#include "python/number.h"

/* The nest is walked twice: for its shape and dtype, and to fill the result. Python's code may change it
 * meanwhile, so the second walk checks everything again. */
typedef struct {
    ndx_shape shape;
    bool shaped; /* a leaf has been met, so that every axis is known */
    ndx_dtype dtype;
    ndx_array *result; /* NULL in the first walk */
} walk;

static bool is_nest(PyObject *object) { return PyList_CheckExact(object) || PyTuple_CheckExact(object); }

/* In the innermost temporary scope, or NULL. */
static ndx_array *array_of(PyObject *object) {
    if (ndx_is_plain_handle(object)) {
        const ndx_handle *handle = (ndx_handle *)object;
        return handle->closed || handle->array->format || ndx_open_tapes ? NULL
                                                                         : ndx_array_hold(handle->array);
    }
    bool ours = ndx_is_plain_numpy(object) && ndx_is_native_ndarray(object) && ndx_is_ordinary_numpy(object);
    return ours ? ndx_from_numpy(object, NDX_NO_DTYPE, false) : NULL;
}

NDX_INLINE bool meet_leaf(walk *w, int depth, int ndim, const int64_t *shape, ndx_dtype dtype) {
    if (!w->shaped) {
        if (depth + ndim > NDX_MAX_NDIM) return false;
        for (int axis = 0; axis < ndim; axis++) w->shape.dims[depth + axis] = shape[axis];
        w->shape.ndim = depth + ndim, w->shaped = true, w->dtype = dtype;
    }
    if (!w->result && dtype != w->dtype) w->dtype = ndx_promote(w->dtype, dtype);
    return depth + ndim == w->shape.ndim && ndx_dims_equal(ndim, shape, w->shape.dims + depth);
}

static bool visit_array(walk *w, ndx_array *x, int depth, int64_t offset) {
    ndx_array *z = w->result;
    if (!x || !meet_leaf(w, depth, x->ndim, x->shape, x->dtype)) return false;
    if (!z) return true;
    if (!ndx_casts_safely(x->dtype, z->dtype)) return false;
    if (x->dtype == z->dtype && x->flags & NDX_CONTIGUOUS && !ndx_is_pending(x) && ndx_is_small(x->size))
        return memcpy(ndx_data(z) + offset, ndx_data(x), (size_t)ndx_nbytes(x)), true;
    return ndx_assign(ndx_array_view(z, offset, z->dtype, x->ndim, x->shape, NULL), x);
}

static bool visit_nest(walk *w, PyObject *nest, int depth, int64_t offset);

NDX_INLINE bool visit(walk *w, PyObject *item, int depth, int64_t offset) {
    const ndx_array *scalar = ndx_open_tapes ? NULL : ndx_ready_scalar(item);
    ndx_number n;
    ndx_dtype dtype = scalar ? scalar->dtype : ndx_read_python_number(item, &n);
    if (dtype != NDX_NO_DTYPE) {
        if (!meet_leaf(w, depth, 0, NULL, dtype)) return false;
        return !w->result || ndx_read_element(item, w->dtype, ndx_data(w->result) + offset);
    }
    ndx_tmp tmp = ndx_tmp_open();
    Py_INCREF(item);
    bool ok =
        is_nest(item) ? visit_nest(w, item, depth, offset) : visit_array(w, array_of(item), depth, offset);
    Py_DECREF(item);
    return ndx_tmp_end(tmp, ok);
}

static bool visit_nest(walk *w, PyObject *nest, int depth, int64_t offset) {
    const int64_t length = PySequence_Fast_GET_SIZE(nest);
    if (!length || depth == (w->shaped ? w->shape.ndim : NDX_MAX_NDIM)) return false;
    if (!w->shaped) w->shape.dims[depth] = length;
    if (length != w->shape.dims[depth]) return false;
    const int64_t stride = w->result ? w->result->strides[depth] : 0;
    for (int64_t i = 0; i < length; i++)
        if (PySequence_Fast_GET_SIZE(nest) != length ||
            !visit(w, PySequence_Fast_GET_ITEM(nest, i), depth + 1, offset + i * stride))
            return false;
    return true;
}

ndx_array *ndx_from_lists(PyObject *nest, ndx_dtype dtype) {
    walk w;
    w.shaped = false, w.result = NULL;
    if (!is_nest(nest) || !visit_nest(&w, nest, 0, 0)) return NULL;
    if (dtype != NDX_NO_DTYPE) w.dtype = dtype;
    ndx_tmp tmp = ndx_tmp_open();
    w.result = ndx_draft(ndx_empty(w.dtype, w.shape.ndim, w.shape.dims));
    return ndx_tmp_close(tmp, w.result && w.result->size && visit_nest(&w, nest, 0, 0) ? w.result : NULL);
}
