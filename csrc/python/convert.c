/* Python's own values, to and from the core's. */
#include "engine/table/op.h"
#include "python/binding.h"

ndx_array *ndx_from_int(PyObject *object) {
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
        if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_TypeError)) return ndx_python_failed();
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
    for (int axis = 0; tuple && axis < ndim; axis++)
        tuple = ndx_set_item(tuple, axis, PyLong_FromLongLong(shape[axis]));
    return tuple;
}
