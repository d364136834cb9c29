#include "python/interop/nested.h"

#include "python/interop/numpy.h"

static bool is_plain_sequence(PyObject *object) {
    return PyList_CheckExact(object) || PyTuple_CheckExact(object);
}

NDX_INLINE bool is_inert_item(PyObject *object) {
    if (PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object) ||
        PyComplex_CheckExact(object) || PyUnicode_CheckExact(object) || object == Py_None)
        return true;
    return !is_plain_sequence(object) && !PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_HEAPTYPE) &&
           ndx_is_plain_numpy(object) && !ndx_is_other_numpy(object);
}

static bool holds_only_inert(PyObject *object, int depth) {
    if (!is_plain_sequence(object) || depth == NDX_MAX_NDIM) return false;
    PyObject *const *items = PySequence_Fast_ITEMS(object);
    for (Py_ssize_t k = 0, count = PySequence_Fast_GET_SIZE(object); k < count; k++)
        if (!is_inert_item(items[k]) && !holds_only_inert(items[k], depth + 1)) return false;
    return true;
}

/* Whether NumPy would read `object` item by item, and not as text, as an array or as a lone object. */
static bool is_nest(PyObject *object) {
    if (is_plain_sequence(object)) return true;
    if (!PySequence_Check(object) || !Py_TYPE(object)->tp_as_sequence->sq_length || PyUnicode_Check(object) ||
        PyRange_Check(object) || PyObject_CheckBuffer(object))
        return false;
    return !PyObject_HasAttrString(object, "__array__") &&
           !PyObject_HasAttrString(object, "__array_interface__") &&
           !PyObject_HasAttrString(object, "__array_struct__");
}

static PyObject *copy_nest(PyObject *object, int depth) {
    if (!is_nest(object)) return Py_NewRef(object);
    if (PySequence_Size(object) < 0) { /* to NumPy a lone object too, as SciPy's sparse arrays are */
        if (!PyErr_ExceptionMatches(PyExc_TypeError)) return NULL;
        PyErr_Clear();
        return Py_NewRef(object);
    }
    if (depth == NDX_MAX_NDIM)
        return PyErr_Format(PyExc_ValueError,
                            "an array has at most %d axes, but this sequence is deeper, or holds itself",
                            NDX_MAX_NDIM);
    PyObject *copy = PySequence_List(object);
    for (Py_ssize_t k = 0; copy && k < PyList_GET_SIZE(copy); k++) {
        PyObject *item = copy_nest(PyList_GET_ITEM(copy, k), depth + 1);
        if (!item || PyList_SetItem(copy, k, item) < 0) Py_CLEAR(copy);
    }
    if (copy && PyTuple_Check(object)) Py_SETREF(copy, PyList_AsTuple(copy));
    return copy;
}

PyObject *ndx_steady(PyObject *object) {
    return holds_only_inert(object, 0) ? Py_NewRef(object) : copy_nest(object, 0);
}
