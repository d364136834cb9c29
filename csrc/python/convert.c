/* Python's own values, to and from the core's. */
#include "python/number.h"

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
    if (dtype > NDX_F64) {
        ndx_dtype part = ndx_real_dtype(dtype);
        return PyComplex_FromDoubles(ndx_number_at(item, part).real,
                                     ndx_number_at((const char *)item + ndx_itemsize(part), part).real);
    }
    ndx_number n = ndx_number_at(item, dtype);
    if (dtype >= NDX_F16) return PyFloat_FromDouble(n.real);
    if (dtype == NDX_BOOL) return Py_NewRef(n.integer ? Py_True : Py_False);
    return dtype == NDX_U64 ? PyLong_FromUnsignedLongLong(n.natural) : PyLong_FromLongLong(n.integer);
}

bool ndx_int_from_python(PyObject *object, int64_t *value) {
    *value = 0;
    if (ndx_error_kind()) return false;
    if (ndx_read_small_int(object, value)) return true;
    int overflow;
    *value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow) return ndx_refuse(NDX_ERR_VALUE, "an integer argument is too big: it does not fit 64 bits");
    return *value != -1 || !PyErr_Occurred() || ndx_python_failed();
}

bool ndx_shape_from_python(PyObject *object, ndx_shape *shape) {
    shape->ndim = 1;
    if (ndx_error_kind()) return false;
    if (ndx_read_small_int(object, shape->dims)) return true;
    if (PyTuple_CheckExact(object) && PyTuple_GET_SIZE(object) <= NDX_MAX_NDIM) {
        for (shape->ndim = 0; shape->ndim < PyTuple_GET_SIZE(object); shape->ndim++)
            if (!ndx_int_from_python(PyTuple_GET_ITEM(object, shape->ndim), &shape->dims[shape->ndim]))
                return false;
        return true;
    }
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
