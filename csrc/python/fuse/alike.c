#include "python/fuse/alike.h"

#include "engine/engine.h"
#include "python/fuse/audience.h"
#include "python/number.h"

typedef struct {
    ndx_dtype dtype;
    int ndim;
    const int64_t *shape;
} form;

/* Its dtype is NDX_NO_DTYPE unless the object is a box, or an aligned ndarray. */
NDX_INLINE form form_of(PyObject *object) {
    const ndx_array *x = ndx_boxed(object);
    if (x) return (form){x->dtype, x->ndim, x->shape};
    PyArrayObject *a = (PyArrayObject *)object;
    if (!PyArray_CheckExact(object) || !PyArray_ISALIGNED(a)) return (form){NDX_NO_DTYPE, 0, NULL};
    return (form){ndx_fusable_dtype(PyArray_DESCR(a)), PyArray_NDIM(a), (const int64_t *)PyArray_DIMS(a)};
}

NDX_INLINE bool is_exact_in(ndx_op op, ndx_dtype dtype) {
    switch (op) {
    case NDX_OP_add:
    case NDX_OP_subtract:
    case NDX_OP_multiply:
    case NDX_OP_square:
    case NDX_OP_negative: return ndx_dtype_is(dtype, NDX_INTEGER | NDX_FLOAT);
    case NDX_OP_divide: return ndx_dtype_is(dtype, NDX_FLOAT);
    case NDX_OP_bitwise_and:
    case NDX_OP_bitwise_or:
    case NDX_OP_bitwise_xor:
    case NDX_OP_bitwise_invert: return ndx_dtype_is(dtype, NDX_BITS);
    default: return ndx_ops[op].rule == NDX_COMPARE && ndx_dtype_is(dtype, NDX_REAL);
    }
}

/* A number that leaves the dtype as it is, and fits it. */
NDX_INLINE bool read_constant(PyObject *object, ndx_dtype dtype, char *item) {
    ndx_number n;
    ndx_dtype own = ndx_read_python_number(object, &n);
    if (dtype == NDX_F64 && Py_IS_TYPE(object, &PyDoubleArrType_Type))
        n.real = PyFloat_AS_DOUBLE(object), own = dtype;
    return own != NDX_NO_DTYPE && ndx_number_convert(&n, own, dtype) &&
           (ndx_number_put(item, dtype, n), true);
}

NDX_INLINE bool read_layout(PyObject *object, ndx_term *term) {
    const ndx_array *x = ndx_boxed(object);
    PyArrayObject *a = (PyArrayObject *)object;
    if (!(term->storage = x ? x->storage : ndx_region_loan(a))) return ndx_error_clear(), false;
    term->offset = x ? x->offset : PyArray_BYTES(a) - term->storage->data;
    term->strides = x ? x->strides : (const int64_t *)PyArray_STRIDES(a);
    return true;
}

PyObject *ndx_defer_alike(const ndx_mapping *how, PyObject *const *args) {
    ndx_op op = how->op == NDX_OP_pow && ndx_is_two(args[1]) ? NDX_OP_square : how->op;
    int arity = ndx_ops[op].arity;
    PyObject *objects[] = {ndx_current(args[0]), arity > 1 ? ndx_current(args[1]) : Py_None};
    form forms[] = {form_of(objects[0]), form_of(objects[1])}, like = forms[forms[0].dtype == NDX_NO_DTYPE];
    if (how->out || ndx_observer || ndx_region_busy || like.dtype == NDX_NO_DTYPE ||
        like.ndim > NDX_MAX_NDIM || !is_exact_in(op, like.dtype))
        return NULL;
    ndx_term terms[2];
    for (int k = 0; k < 2 && k < arity; k++) {
        terms[k].storage = NULL;
        if (forms[k].dtype == NDX_NO_DTYPE ? !read_constant(objects[k], like.dtype, terms[k].constant)
                                           : forms[k].dtype != like.dtype || forms[k].ndim != like.ndim ||
                                                 !ndx_dims_equal(like.ndim, forms[k].shape, like.shape))
            return NULL;
    }
    /* Only unknown code brings an audience, and no box outlasts that. */
    if (!ndx_boxed(objects[0]) && !ndx_boxed(objects[1]) && ndx_has_audience()) return NULL;
    ndx_task_state task = ndx_task_current();
    if (task.eager || task.tape) return NULL;
    for (int k = 0; k < 2; k++)
        if (forms[k].dtype != NDX_NO_DTYPE && !read_layout(objects[k], &terms[k])) return NULL;
    ndx_array *made = ndx_map_alike(op, like.dtype, like.ndim, like.shape, terms, NULL);
    if (!made) return NULL;
    PyObject *box = ndx_could_be_stored(made) ? ndx_box_new(made) : NULL;
    ndx_array_release(made);
    ndx_fuse_activity++;
    return box;
}
