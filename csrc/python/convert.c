/* Python's own values, to and from the core's. */
#include "engine/op.h"
#include "ops/join.h"
#include "python/foreign.h"
#include "python/handle.h"

static ndx_array *from_int(PyObject *object) {
    int overflow;
    int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (!overflow) return ndx_int(value);
    uint64_t large = overflow > 0 ? PyLong_AsUnsignedLongLong(object) : 0;
    if (overflow > 0 && !PyErr_Occurred()) return ndx_weak(NDX_U64, &large);
    PyErr_Clear();
    double rounded = PyLong_AsDouble(object);
    ndx_array *x = PyErr_Occurred() ? ndx_python_failed() : ndx_float(rounded);
    if (x) x->flags |= NDX_HUGE;
    return x;
}

/* Whether nested lists hold a recorded array, or are too deep to tell. It runs no Python code. */
static bool holds_recorded(PyObject *object, int depth) {
    if (ndx_is_handle(object)) return ndx_is_recorded(((ndx_handle *)object)->array);
    if (!PyList_Check(object) && !PyTuple_Check(object)) return false;
    for (Py_ssize_t k = 0; k < PySequence_Fast_GET_SIZE(object); k++)
        if (depth == NDX_MAX_NDIM || holds_recorded(PySequence_Fast_GET_ITEM(object, k), depth + 1))
            return true;
    return false;
}

/* Such lists are stacked here, since NumPy would lose the gradients. */
static ndx_array *stacked(PyObject *object, ndx_dtype dtype, int depth) {
    if (ndx_is_handle(object) || !holds_recorded(object, depth)) {
        ndx_array *x = ndx_from_python_as(object, dtype);
        return dtype == NDX_NO_DTYPE ? ndx_strong(x) : x;
    }
    if (depth == NDX_MAX_NDIM) return ndx_fail(NDX_ERR_VALUE, "an array has at most %d axes", NDX_MAX_NDIM);
    PyObject *items = PySequence_Tuple(object); /* a list could change while it is read */
    if (!items) return ndx_python_failed();
    int64_t count = PyTuple_GET_SIZE(items);
    ndx_array **arrays = (ndx_array **)ndx_tmp_alloc(count, sizeof(ndx_array *));
    bool ok = arrays;
    for (int64_t k = 0; ok && k < count; k++)
        ok = (arrays[k] = stacked(PyTuple_GET_ITEM(items, k), dtype, depth + 1));
    Py_DECREF(items);
    return ok ? ndx_stack_arrays(count, arrays, 0, dtype) : NULL;
}

ndx_array *ndx_from_python_as(PyObject *object, ndx_dtype dtype) {
    if (ndx_error_kind()) return NULL;
    if (Py_IS_TYPE(object, ndx_handle_type)) return ndx_handle_array(object);
    if (PyFloat_CheckExact(object)) return ndx_float(PyFloat_AS_DOUBLE(object));
    if (PyBool_Check(object)) return ndx_weak(NDX_BOOL, &(uint8_t){object == Py_True});
    if (PyLong_Check(object)) return from_int(object);
    if (PyComplex_CheckExact(object)) return ndx_weak(NDX_C128, &((PyComplexObject *)object)->cval);
    if (!ndx_is_handle(object))
        return ndx_recording.tape && holds_recorded(object, 0) ? stacked(object, dtype, 0)
                                                               : ndx_from_foreign(object, dtype);
    return ndx_is_adapter(object) ? ndx_from_adapter(object, false) : ndx_handle_array(object);
}

ndx_array *ndx_from_python(PyObject *object) { return ndx_from_python_as(object, NDX_NO_DTYPE); }

ndx_array *ndx_strong(ndx_array *x) {
    if (x && x->flags & NDX_HUGE)
        return ndx_fail(NDX_ERR_OVERFLOW,
                        "a Python integer beyond 64 bits fits no dtype; give a float dtype");
    if (x && x->flags & NDX_WEAK) x->flags &= (uint8_t)~NDX_WEAK;
    return x;
}

PyObject *ndx_item_to_python(const void *item, ndx_dtype dtype) {
    union {
        int64_t integer;
        uint64_t natural;
        double parts[2];
    } value;
    switch (ndx_dtypes[dtype].kind) {
    case NDX_BOOLEAN: return PyBool_FromLong(*(const uint8_t *)item);
    case NDX_SIGNED: ndx_cast_item(&value, NDX_I64, item, dtype); return PyLong_FromLongLong(value.integer);
    case NDX_UNSIGNED:
        ndx_cast_item(&value, NDX_U64, item, dtype);
        return PyLong_FromUnsignedLongLong(value.natural);
    case NDX_FLOAT: ndx_cast_item(&value, NDX_F64, item, dtype); return PyFloat_FromDouble(value.parts[0]);
    default:
        ndx_cast_item(&value, NDX_C128, item, dtype);
        return PyComplex_FromDoubles(value.parts[0], value.parts[1]);
    }
}

bool ndx_int_from_python(PyObject *object, int64_t *value) {
    *value = 0;
    if (ndx_error_kind()) return false;
    int overflow;
    *value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow) return ndx_refuse(NDX_ERR_VALUE, "an integer argument is too big: it does not fit 64 bits");
    return *value != -1 || !PyErr_Occurred() || ndx_python_failed();
}

bool ndx_shape_from_python(PyObject *object, ndx_shape *shape) {
    shape->ndim = 1;
    if (ndx_error_kind()) return false;
    bool listed = PyTuple_Check(object) || PyList_Check(object) ||
                  (PySequence_Check(object) && PyObject_Length(object) >= 0);
    if (!listed) {
        PyErr_Clear(); /* a 0-d array has no length */
        return ndx_int_from_python(object, shape->dims);
    }
    Py_ssize_t count = PyObject_Length(object);
    if (count > NDX_MAX_NDIM)
        return ndx_refuse(NDX_ERR_VALUE, "an array has at most %d axes, but %zd were given", NDX_MAX_NDIM,
                          count);
    for (shape->ndim = 0; shape->ndim < count; shape->ndim++) {
        PyObject *item = PySequence_GetItem(object, shape->ndim);
        bool ok = item ? ndx_int_from_python(item, &shape->dims[shape->ndim]) : (bool)ndx_python_failed();
        Py_XDECREF(item);
        if (!ok) return false;
    }
    return count >= 0 || ndx_python_failed();
}

PyObject *ndx_shape_to_python(int ndim, const int64_t *shape) {
    PyObject *tuple = PyTuple_New(ndim);
    for (int axis = 0; tuple && axis < ndim; axis++) {
        PyObject *length = PyLong_FromLongLong(shape[axis]);
        if (length)
            PyTuple_SET_ITEM(tuple, axis, length);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}
