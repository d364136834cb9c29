#include "python/loops/values.h"

#include "engine/engine.h"
#include "engine/run/sharing.h"
#include "engine/tape.h"
#include "python/array/spare.h"
#include "python/number.h"

static PyTypeObject *scalar_types[NDX_DTYPE_COUNT], *function_types[3];

void ndx_values_install(void) {
    for (ndx_dtype dtype = 0; dtype < NDX_DTYPE_COUNT; dtype++) {
        if (ndx_is_half(dtype)) continue;
        PyArray_Descr *descriptor = (PyArray_Descr *)ndx_dtype_to_python(dtype);
        scalar_types[dtype] = descriptor->typeobj;
        Py_DECREF(descriptor);
    }
}

/* It lives as long as the process, or at least leads to nothing of the user's. */
static bool is_constant(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    if (type == &PyCFunction_Type) {
        PyObject *self = PyCFunction_GET_SELF(object);
        return !self || PyModule_Check(self);
    }
    if (type == &PyFunction_Type) { /* such as `ones` */
        PyObject *module = PyFunction_GET_MODULE(object);
        return module && PyUnicode_Check(module) && PyUnicode_CompareWithASCIIString(module, "numpy") == 0;
    }
    if (type == &PyType_Type) return !(((PyTypeObject *)object)->tp_flags & Py_TPFLAGS_HEAPTYPE);
    static const char *const names[] = {"numpy.ufunc", "numpy._ArrayFunctionDispatcher", "ndx.ufunc"};
    for (int k = 0; k < NDX_COUNT(names); k++) {
        if (!function_types[k] && strcmp(type->tp_name, names[k]) == 0) function_types[k] = type;
        if (type == function_types[k]) return true;
    }
    return object == Py_None || type == &PyCode_Type || type == &PyBytes_Type ||
           (PyArray_DescrCheck(object) && ndx_fusable_dtype((PyArray_Descr *)object) != NDX_NO_DTYPE);
}

static int64_t type_of_ndarray(PyArrayObject *a) {
    ndx_dtype dtype = ndx_fusable_dtype(PyArray_DESCR(a));
    if (dtype == NDX_NO_DTYPE || !PyArray_NDIM(a) || PyArray_NDIM(a) > NDX_STRIP_AXES ||
        !PyArray_ISALIGNED(a))
        return NDX_VALUE_OBJECT;
    return NDX_VALUE_ARRAY | dtype << NDX_TYPE_DTYPE | PyArray_NDIM(a) << NDX_TYPE_NDIM |
           ndx_is_freely_writable(a) << NDX_TYPE_WRITABLE;
}

/* Only real numbers that are there to be read, and written with no more ado, while nothing is recorded. */
static int64_t type_of_handle(const ndx_handle *handle) {
    const ndx_array *x = handle->array;
    if (handle->closed || x->format || ndx_open_tapes || ndx_is_half(x->dtype) || x->dtype > NDX_F64 ||
        ndx_is_pending(x) || x->ndim > NDX_STRIP_AXES || ndx_task_current().debug)
        return NDX_VALUE_OBJECT;
    int64_t type = x->dtype << NDX_TYPE_DTYPE | 1 << NDX_TYPE_OWN, bits = (intptr_t)ndx_data(x);
    if (!x->ndim) return x->flags & NDX_SCALAR ? NDX_VALUE_SCALAR | type : NDX_VALUE_OBJECT;
    for (int axis = 0; axis < x->ndim; axis++) bits |= x->strides[axis];
    bool is_writable = !(x->flags & NDX_READONLY) && ndx_is_settled(x->storage);
    return bits % ndx_itemsize(x->dtype)
               ? NDX_VALUE_OBJECT
               : NDX_VALUE_ARRAY | type | x->ndim << NDX_TYPE_NDIM | is_writable << NDX_TYPE_WRITABLE;
}

int64_t ndx_bare_type_of(PyObject *object) {
    if (!object) return NDX_VALUE_NOTHING;
    const PyTypeObject *type = Py_TYPE(object);
    int overflow;
    if (type == &PyFloat_Type) return NDX_VALUE_FLOAT;
    if (type == &PyLong_Type)
        return PyLong_AsLongLongAndOverflow(object, &overflow), overflow ? NDX_VALUE_OBJECT : NDX_VALUE_INT;
    if (type == &PyArray_Type) return type_of_ndarray((PyArrayObject *)object);
    if (type == &PyList_Type) return NDX_VALUE_LIST;
    if (type == &PyTuple_Type) return NDX_VALUE_TUPLE;
    if (type == &PyBool_Type) return NDX_VALUE_BOOL;
    if (type == &PyComplex_Type) return NDX_VALUE_COMPLEX;
    if (type == &PyUnicode_Type)
        return PyUnicode_GetLength(object) == 1 ? NDX_VALUE_CHARACTER : NDX_VALUE_TEXT;
    for (int dtype = NDX_DTYPE_COUNT - 1; dtype >= 0; dtype--)
        if (type == scalar_types[dtype]) return NDX_VALUE_SCALAR | dtype << NDX_TYPE_DTYPE;
    if (ndx_is_plain_handle(object)) return type_of_handle((ndx_handle *)object);
    return is_constant(object) ? NDX_VALUE_CONSTANT : NDX_VALUE_OBJECT;
}

static PyObject *first_item(PyObject *object) {
    bool has_items = object && (PyList_CheckExact(object) || PyTuple_CheckExact(object));
    return has_items && PySequence_Fast_GET_SIZE(object) ? PySequence_Fast_GET_ITEM(object, 0) : NULL;
}

int64_t ndx_type_of(PyObject *object) {
    int64_t type = 0;
    for (int shift = 0; object && shift <= 2 * NDX_TYPE_ITEM;
         shift += NDX_TYPE_ITEM, object = first_item(object))
        type |= ndx_bare_type_of(object) << shift;
    return type;
}

static bool is_same_constant(PyObject *x, PyObject *y) {
    return x == y ||
           (PyBytes_CheckExact(x) && PyBytes_CheckExact(y) && PyObject_RichCompareBool(x, y, Py_EQ) == 1);
}

bool ndx_has_type(PyObject *object, int64_t type, PyObject *constant) {
    if (type == NDX_VALUE_CONSTANT) return object && is_same_constant(object, constant);
    if (ndx_bare_type_of(object) != (uint16_t)type) return false;
    return !first_item(object) || ndx_type_of(object) == type;
}

static void load_scalar(ndx_slot_value *slot, ndx_dtype dtype, PyObject *object) {
    switch (dtype) {
    case NDX_BOOL: slot->integer = PyArrayScalar_VAL(object, Bool) != 0; break;
    case NDX_I8: slot->integer = (int64_t)PyArrayScalar_VAL(object, Int8); break;
    case NDX_U8: slot->integer = PyArrayScalar_VAL(object, UInt8); break;
    case NDX_I16: slot->integer = PyArrayScalar_VAL(object, Int16); break;
    case NDX_U16: slot->integer = PyArrayScalar_VAL(object, UInt16); break;
    case NDX_I32: slot->integer = PyArrayScalar_VAL(object, Int32); break;
    case NDX_U32: slot->integer = PyArrayScalar_VAL(object, UInt32); break;
    case NDX_F32: slot->real = PyArrayScalar_VAL(object, Float); break;
    case NDX_C64:
        for (int k = 0; k < 2; k++) slot[k].real = ((float *)&PyArrayScalar_VAL(object, CFloat))[k];
        break;
    case NDX_C128: memcpy(slot, &PyArrayScalar_VAL(object, CDouble), 2 * sizeof *slot); break;
    default: memcpy(slot, &PyArrayScalar_VAL(object, Int64), sizeof *slot);
    }
}

static bool load_own(ndx_slot_value *slot, PyObject *handle) {
    const ndx_array *x = ((ndx_handle *)handle)->array;
    if (x->ndim)
        return ndx_strip_borrow((ndx_strip *)slot, handle, ndx_data(x), x->dtype, x->ndim, x->shape,
                                x->strides);
    slot->bits = ndx_number_at(ndx_data(x), x->dtype).natural;
    return true;
}

static bool load_ndarray(ndx_slot_value *slot, ndx_dtype dtype, PyArrayObject *a) {
    return ndx_strip_borrow((ndx_strip *)slot, (PyObject *)a, PyArray_BYTES(a), dtype, PyArray_NDIM(a),
                            (const int64_t *)PyArray_DIMS(a), (const int64_t *)PyArray_STRIDES(a));
}

bool ndx_value_load(ndx_slot_value *slot, int64_t type, PyObject *object) {
    if (type >> NDX_TYPE_OWN & 1) return load_own(slot, object);
    switch (ndx_kind_in(type)) {
    case NDX_VALUE_NOTHING:
    case NDX_VALUE_OBJECT:
    case NDX_VALUE_CONSTANT: break;
    case NDX_VALUE_BOOL: slot->integer = object == Py_True; break;
    case NDX_VALUE_INT: slot->integer = PyLong_AsLongLong(object); break;
    case NDX_VALUE_FLOAT: slot->real = PyFloat_AS_DOUBLE(object); break;
    case NDX_VALUE_COMPLEX:
        slot[0].real = PyComplex_RealAsDouble(object);
        slot[1].real = PyComplex_ImagAsDouble(object);
        break;
    case NDX_VALUE_SCALAR: load_scalar(slot, ndx_dtype_in(type), object); break;
    case NDX_VALUE_CHARACTER: slot->integer = PyUnicode_READ_CHAR(object, 0); break;
    case NDX_VALUE_ARRAY: return load_ndarray(slot, ndx_dtype_in(type), (PyArrayObject *)object);
    default: slot->pointer = object;
    }
    return true;
}

void ndx_value_to_item(void *item, const ndx_slot_value *slot, ndx_dtype dtype) {
    switch (dtype) {
    case NDX_C64: ((float *)item)[1] = (float)slot[1].real; /* fall through */
    case NDX_F32: ((float *)item)[0] = (float)slot[0].real; break;
    default: ndx_copy_item(item, slot, ndx_itemsize(dtype)); /* the low bytes come first */
    }
}

static PyObject *numpy_scalar(const ndx_slot_value *slot, ndx_dtype dtype) {
    if (dtype == NDX_F64) return ndx_numpy_double(slot->real);
    _Alignas(16) char item[NDX_MAX_ITEMSIZE];
    ndx_value_to_item(item, slot, dtype);
    PyObject *descriptor = ndx_dtype_to_python(dtype);
    PyObject *scalar = ndx_numpy_scalar(item, (PyArray_Descr *)descriptor);
    Py_DECREF(descriptor);
    return scalar;
}

/* Python would have had it by now, so a full budget does not refuse it. */
static PyObject *own_scalar(const ndx_slot_value *slot, ndx_dtype dtype) {
    PyObject *scalar = ndx_spare_scalar(dtype, ndx_task_current().scope);
    if (!scalar && !(scalar = ndx_spare_scalar(dtype, NULL))) return PyErr_NoMemory();
    ndx_value_to_item(ndx_data(((ndx_handle *)scalar)->array), slot, dtype);
    return scalar;
}

PyObject *ndx_value_to_python(const ndx_slot_value *slot, int64_t type) {
    switch (ndx_kind_in(type)) {
    case NDX_VALUE_BOOL: return PyBool_FromLong((long)slot->integer);
    case NDX_VALUE_INT: return PyLong_FromLongLong(slot->integer);
    case NDX_VALUE_FLOAT: return PyFloat_FromDouble(slot->real);
    case NDX_VALUE_COMPLEX: return PyComplex_FromDoubles(slot[0].real, slot[1].real);
    case NDX_VALUE_SCALAR:
        return (type >> NDX_TYPE_OWN & 1 ? own_scalar : numpy_scalar)(slot, ndx_dtype_in(type));
    case NDX_VALUE_CHARACTER: return PyUnicode_FromOrdinal((int)slot->integer);
    case NDX_VALUE_ARRAY: return ndx_strip_to_python((const ndx_strip *)slot);
    default: return Py_NewRef(slot->pointer);
    }
}
