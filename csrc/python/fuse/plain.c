#define NDX_IMPORTS_NUMPY
#include "python/fuse/plain.h"

static uint8_t dtypes[NPY_NTYPES_LEGACY];

int ndx_plain_install(void) {
    if (PyArray_ImportNumPyAPI() < 0) return -1;
    memset(dtypes, NDX_NO_DTYPE, sizeof dtypes);
    for (ndx_dtype dtype = 0; dtype < NDX_DTYPE_COUNT; dtype++) {
        if (ndx_is_half(dtype)) continue; /* NumPy rounds those at other points than the engine does */
        PyArray_Descr *descriptor = (PyArray_Descr *)ndx_dtype_to_python(dtype);
        dtypes[descriptor->type_num] = dtype;
        Py_DECREF(descriptor);
    }
    return 0;
}

ndx_dtype ndx_fusable_dtype(PyArray_Descr *descriptor) {
    bool usual = descriptor->type_num >= 0 && descriptor->type_num < NPY_NTYPES_LEGACY &&
                 PyDataType_ISNOTSWAPPED(descriptor) && !PyDataType_METADATA(descriptor) &&
                 !PyDataType_HASFIELDS(descriptor);
    return usual ? dtypes[descriptor->type_num] : NDX_NO_DTYPE;
}

PyObject *ndx_ndarray_at(const ndx_array *x, char *first) {
    return PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)ndx_dtype_to_python(x->dtype), x->ndim,
                                (npy_intp *)x->shape, (npy_intp *)x->strides, first, NPY_ARRAY_WRITEABLE,
                                NULL);
}

PyObject *ndx_numpy_double(double value) {
    PyObject *scalar = (PyObject *)PyObject_New(PyDoubleScalarObject, &PyDoubleArrType_Type);
    if (scalar) PyArrayScalar_VAL(scalar, Double) = value;
    return scalar;
}

PyObject *ndx_numpy_scalar(char *item, PyArray_Descr *descriptor) {
    return ndx_fusable_dtype(descriptor) == NDX_F64 ? ndx_numpy_double(*(double *)item)
                                                    : PyArray_Scalar(item, descriptor, NULL);
}

static bool is_built_in(PyObject *object) { return !(Py_TYPE(object)->tp_flags & Py_TPFLAGS_HEAPTYPE); }

static bool is_plain_within(PyObject *object, int *budget) {
    PyTypeObject *type = Py_TYPE(object);
    if (type == &PyFloat_Type || type == &PyLong_Type || type == &PyBool_Type || object == Py_None)
        return true;
    if (type == &PyArray_Type) return !PyDataType_REFCHK(PyArray_DESCR((PyArrayObject *)object));
    if (type == &PyTuple_Type || type == &PyList_Type) {
        for (Py_ssize_t k = 0; k < PySequence_Fast_GET_SIZE(object); k++)
            if (--*budget < 0 || !is_plain_within(PySequence_Fast_GET_ITEM(object, k), budget)) return false;
        return true;
    }
    if (type == &PySlice_Type) {
        PySliceObject *slice = (PySliceObject *)object;
        return --*budget >= 0 && is_plain_within(slice->start, budget) &&
               is_plain_within(slice->stop, budget) && is_plain_within(slice->step, budget);
    }
    return type == &PyUnicode_Type || type == &PyComplex_Type || type == &PyRange_Type ||
           (type == &PyType_Type && !(((PyTypeObject *)object)->tp_flags & Py_TPFLAGS_HEAPTYPE)) ||
           type == &PyBytes_Type || object == Py_Ellipsis || PyArray_DescrCheck(object) ||
           (is_built_in(object) && (PyArray_IsScalar(object, Number) || PyArray_IsScalar(object, Bool)));
}

bool ndx_is_plain(PyObject *object) { return is_plain_within(object, &(int){64}); }

static bool is_plain_descriptor(PyObject *found, bool to_set) {
    if (!found || Py_IS_TYPE(found, &PyMemberDescr_Type)) return true;
    if (to_set) return !Py_TYPE(found)->tp_descr_set;
    return !Py_TYPE(found)->tp_descr_get || PyType_HasFeature(Py_TYPE(found), Py_TPFLAGS_METHOD_DESCRIPTOR) ||
           Py_IS_TYPE(found, &PyStaticMethod_Type);
}

bool ndx_is_plain_attribute(PyObject *object, PyObject *name, bool to_set) {
    PyTypeObject *type = Py_TYPE(object);
    if (to_set)
        return type->tp_setattro == PyObject_GenericSetAttr &&
               is_plain_descriptor(_PyType_Lookup(type, name), true);
    if (type == &PyModule_Type) return PyDict_GetItem(PyModule_GetDict(object), name);
    if (type == &PyType_Type) return is_plain_descriptor(_PyType_Lookup((PyTypeObject *)object, name), false);
    if (type->tp_getattro == PyObject_GenericGetAttr &&
        is_plain_descriptor(_PyType_Lookup(type, name), false))
        return true;
    /* These give the memory to other code, which can only use it after a barrier. */
    return ndx_is_plain(object);
}

bool ndx_is_plain_integer(PyObject *object) {
    return PyLong_CheckExact(object) ||
           (is_built_in(object) && PyArray_IsScalar(object, Integer) && !PyArray_IsScalar(object, Timedelta));
}

static bool is_bound(PyObject *object) { return object == Py_None || ndx_is_plain_integer(object); }

bool ndx_picks_view(PyObject *key, int ndim) {
    bool several = PyTuple_CheckExact(key);
    Py_ssize_t count = several ? PyTuple_GET_SIZE(key) : 1, integers = 0;
    for (Py_ssize_t k = 0; k < count; k++) {
        PyObject *item = several ? PyTuple_GET_ITEM(key, k) : key;
        PySliceObject *slice = (PySliceObject *)item;
        if (PySlice_Check(item) ? is_bound(slice->start) && is_bound(slice->stop) && is_bound(slice->step)
                                : item == Py_None || item == Py_Ellipsis)
            continue;
        if (!ndx_is_plain_integer(item)) return false;
        integers++;
    }
    return integers < count || integers < ndim;
}
