/* The types of scalars: a subtype of NDArray for each dtype, so that Python can tell a number from an array.
 *
 * They add no field and no behaviour of an array's. ndx/_array/scalars.py gives them the methods of
 * numbers. */
#include "python/handle.h"

static const char *const container_methods[] = {"__iter__", "__len__"};

/* A class disowns a method by setting it to None, which collections.abc understands. hasattr needs an error.
 */
static PyObject *get_attribute(PyObject *self, PyObject *name) {
    PyObject *value = PyObject_GenericGetAttr(self, name);
    for (int k = 0; value == Py_None && k < NDX_COUNT(container_methods); k++) {
        if (PyUnicode_CompareWithASCIIString(name, container_methods[k]) != 0) continue;
        Py_DECREF(value);
        return PyErr_Format(PyExc_AttributeError, "a scalar has no attribute %R", name);
    }
    return value;
}

static PyTypeObject *make_type(ndx_dtype dtype) {
    char name[32];
    (void)snprintf(name, sizeof name, "ndx.%s_scalar", ndx_dtype_name(dtype));
    PyType_Slot slots[] = {{Py_tp_doc, "An NDArray that is one number, such as x.sum() or x[0]."},
                           {Py_tp_dealloc, ndx_handle_type->tp_dealloc},
                           {Py_tp_getattro, get_attribute},
                           {0}};
    PyType_Spec spec = {name, 0, 0, Py_TPFLAGS_DEFAULT, slots};
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpecWithBases(&spec, (PyObject *)ndx_handle_type);
    /* Straight into the dictionary, so that len() and iter() keep their slots, and their messages. */
    for (int k = 0; type && k < NDX_COUNT(container_methods); k++)
        if (PyDict_SetItemString(type->tp_dict, container_methods[k], Py_None) < 0) Py_CLEAR(type);
    if (!type) return NULL;
    type->tp_as_sequence->sq_item = NULL; /* which is all that PySequence_Check looks at */
    PyType_Modified(type);
    return type;
}

int ndx_scalar_types_install(PyObject *module) {
    PyObject *types = PyDict_New();
    int status = PyModule_AddObjectRef(module, "SCALAR_TYPES", types);
    for (ndx_dtype dtype = 0; status == 0 && dtype < NDX_DTYPE_COUNT; dtype++) {
        PyTypeObject *type = ndx_scalar_types[dtype] = make_type(dtype);
        status = type ? PyDict_SetItemString(types, ndx_dtype_name(dtype), (PyObject *)type) : -1;
    }
    Py_XDECREF(types);
    return status;
}
