/* x[index] and x[index] = value. An index whose class defines __ndx_get__ and __ndx_set__, as ndx.NDIndex
 * does, is asked to do the work itself. */
#include "python/array/subscript.h"

#include "engine/engine.h"
#include "engine/run/sharing.h"
#include "ops/view.h"
#include "python/interop/gate.h"
#include "python/interop/numpy.h"
#include "python/array/few.h"
#include "python/array/spare.h"
#include "python/array/sparse.h"
#include "python/number.h"

static bool refuse_item(PyObject *object) {
    return ndx_refuse(
        NDX_ERR_INDEX,
        "only integers, slices (`:`), ellipsis (`...`), newaxis (`None`) and integer or boolean "
        "arrays are valid indices, not this %s",
        Py_TYPE(object)->tp_name);
}

/* Reads a slice whose bounds and step are None or plain positions, without a call. */
NDX_INLINE bool read_plain_slice(PyObject *object, ndx_index_item *item) {
    const PySliceObject *slice = (PySliceObject *)object;
    item->kind = NDX_SLICE, item->step = 1;
    if (slice->step != Py_None && (!ndx_read_small_int(slice->step, &item->step) || !item->step))
        return false;
    item->start = item->step < 0 ? INT64_MAX : 0, item->stop = item->step < 0 ? INT64_MIN : INT64_MAX;
    return (slice->start == Py_None || ndx_read_position(slice->start, &item->start)) &&
           (slice->stop == Py_None || ndx_read_position(slice->stop, &item->stop));
}

/* Reads what needs no code of Python's, and cannot fail. */
NDX_INLINE bool read_plain_item(PyObject *object, ndx_index_item *item) {
    if (PySlice_Check(object)) return read_plain_slice(object, item);
    if (ndx_read_position(object, &item->start)) return item->kind = NDX_AT, true;
    if (object == Py_None) return item->kind = NDX_NEW_AXIS, true;
    return object == Py_Ellipsis && (item->kind = NDX_ELLIPSIS, true);
}

NDX_INLINE bool read_plain_index(PyObject *object, ndx_index *index) {
    if (!PyTuple_CheckExact(object)) return index->count = 1, read_plain_item(object, index->items);
    if (PyTuple_GET_SIZE(object) > NDX_MAX_INDEX_ITEMS) return false;
    index->count = (int)PyTuple_GET_SIZE(object);
    for (int i = 0; i < index->count; i++)
        if (!read_plain_item(PyTuple_GET_ITEM(object, i), &index->items[i])) return false;
    return true;
}

static bool read_slice(PyObject *object, ndx_index_item *item) {
    Py_ssize_t start, stop, step;
    if (PySlice_Unpack(object, &start, &stop, &step) < 0) return ndx_python_failed(), false;
    *item = (ndx_index_item){NDX_SLICE, start, stop, step, NULL};
    return true;
}

static bool read_position(PyObject *object, ndx_index_item *item) {
    *item = (ndx_index_item){.kind = NDX_AT, .start = PyNumber_AsSsize_t(object, PyExc_IndexError)};
    return item->start != -1 || !PyErr_Occurred() || (ndx_python_failed(), false);
}

static bool is_type_error(void) {
    return ndx_error_kind() == NDX_ERR_HOST ? PyErr_ExceptionMatches(PyExc_TypeError)
                                            : ndx_error_kind() == NDX_ERR_TYPE;
}

static bool read_array(PyObject *object, ndx_index_item *item) {
    ndx_array *array = ndx_from_python(object);
    if (!array) {
        if (!is_type_error() || ndx_is_sparse(object)) return false;
        PyErr_Clear();
        ndx_error_clear();
        return refuse_item(object);
    }
    /* An empty list has no dtype of its own. */
    if (array->size == 0 && !PyObject_CheckBuffer(object) &&
        !(array = ndx_empty(NDX_I64, array->ndim, array->shape)))
        return false;
    if (!ndx_dtype_is(array->dtype, NDX_BITS))
        return array->ndim == 0
                   ? refuse_item(object)
                   : ndx_refuse(NDX_ERR_INDEX,
                                "arrays used as indices must be of integer (or boolean) type, not %s",
                                ndx_dtype_name(array->dtype));
    *item = (ndx_index_item){.kind = array->dtype == NDX_BOOL ? NDX_MASK : NDX_POSITIONS, .array = array};
    if (item->kind == NDX_MASK || array->ndim > 0) return true;
    const ndx_array *position = ndx_packed(array, NDX_I64);
    if (!position) return false;
    item->kind = array->flags & NDX_SCALAR ? NDX_AT : NDX_AT_COPYING;
    item->start = *(const int64_t *)ndx_data(position);
    return item->start >= 0 || array->dtype != NDX_U64 ||
           ndx_refuse(NDX_ERR_INDEX, "index %llu is out of bounds for any axis",
                      (unsigned long long)item->start);
}

static bool read_item(PyObject *object, ndx_index_item *item) {
    if (read_plain_item(object, item)) return true;
    if (PySlice_Check(object)) return read_slice(object, item);
    if (ndx_is_plain_handle(object)) return read_array(object, item);
    /* Arrays have __index__ too, but unlike numbers they have a length. Before 2.3, NumPy's bool has one. */
    bool is_bool = PyBool_Check(object) || ndx_is_numpy_bool(object);
    const PyMappingMethods *mapping = Py_TYPE(object)->tp_as_mapping;
    if (PyIndex_Check(object) && !is_bool && !(mapping && mapping->mp_length)) {
        if (read_position(object, item)) return true;
        if (!is_type_error()) return false;
        PyErr_Clear(); /* it may still be an array */
        ndx_error_clear();
    }
    return read_array(object, item);
}

bool ndx_index_from_python(PyObject *object, ndx_index *index) {
    if (!PyTuple_Check(object)) return index->count = 1, read_item(object, index->items);
    if (PyTuple_GET_SIZE(object) > NDX_MAX_INDEX_ITEMS)
        return ndx_refuse(NDX_ERR_INDEX, "too many indices for array");
    index->count = (int)PyTuple_GET_SIZE(object);
    for (int i = 0; i < index->count; i++)
        if (!read_item(PyTuple_GET_ITEM(object, i), &index->items[i])) return false;
    return true;
}

/* The short path: whether `index` is an int in range for each axis, and then where that element lies. */
NDX_INLINE bool find_element(const ndx_array *x, PyObject *index, int64_t *offset) {
    const bool tuple = PyTuple_CheckExact(index);
    if ((tuple ? PyTuple_GET_SIZE(index) : 1) != x->ndim) return false;
    *offset = 0;
    for (int axis = 0; axis < x->ndim; axis++) {
        int64_t position;
        if (!ndx_read_position(tuple ? PyTuple_GET_ITEM(index, axis) : index, &position)) return false;
        if (position < 0) position += x->shape[axis];
        if ((uint64_t)position >= (uint64_t)x->shape[axis]) return false;
        *offset += position * x->strides[axis];
    }
    return true;
}

/* Whether storing `value` surely raises no floating-point error, whatever errstate says. */
NDX_INLINE bool casts_safely(PyObject *value, ndx_dtype dtype) {
    if (ndx_is_plain_handle(value)) return ((ndx_handle *)value)->array->dtype == dtype;
    int64_t integer;
    if (ndx_read_small_int(value, &integer)) return !ndx_is_half(dtype);
    if (!PyFloat_CheckExact(value)) return PyBool_Check(value);
    return dtype == NDX_F64 || (dtype == NDX_F32 && fabs(PyFloat_AS_DOUBLE(value)) <= FLT_MAX);
}

static int store_watched(ndx_verdict verdict, PyObject *const args[3]) {
    PyObject *gate = verdict == NDX_RAISED ? NULL : PyUnicode_FromString("__setitem__");
    PyObject *result = gate ? ndx_gate_refer(gate, verdict, args, 3, NULL) : NULL;
    Py_XDECREF(gate);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

NDX_INLINE bool indexes_by_itself(PyObject *index) {
    return PyType_HasFeature(Py_TYPE(index), Py_TPFLAGS_HEAPTYPE) && !ndx_is_handle(index) &&
           PyObject_HasAttrString(index, "__ndx_get__");
}

/* Done outside any call, as it neither computes nor lets go of the lock. False if `index` gives no view. */
static bool view_quickly(const ndx_handle *handle, PyObject *index, PyObject **result) {
    ndx_array *x = handle->array;
    ndx_index items;
    if (!read_plain_index(index, &items) || !ndx_views_freely((PyObject *)handle)) return false;
    int positions = 0;
    for (int i = 0; i < items.count; i++) positions += items.items[i].kind == NDX_AT;
    if (positions == x->ndim) return false;
    const ndx_index_item *first = items.items;
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *view = items.count != 1 ? ndx_index_get(x, &items)
                      : first->kind == NDX_SLICE && first->step == 1
                          ? ndx_index_range(x, first->start, first->stop)
                      : first->kind == NDX_AT && first->start >= 0 && first->start < x->shape[0]
                          ? ndx_select(x, 0, first->start)
                          : ndx_index_get(x, &items);
    *result = ndx_wrap_view(tmp, (PyObject *)handle, view);
    return true;
}

static __attribute__((noinline)) PyObject *take_quickly(const ndx_handle *handle, PyObject *index) {
    ndx_few few;
    return ndx_few_indexed(&few, handle, index, false) ? ndx_few_get(&few) : NULL;
}

static __attribute__((noinline)) bool put_quickly(const ndx_handle *handle, PyObject *index,
                                                  PyObject *value) {
    ndx_few few;
    return ndx_few_indexed(&few, handle, index, true) && ndx_few_set(&few, value);
}

NDX_INLINE bool get_quickly(const ndx_handle *handle, PyObject *index, PyObject **result) {
    const ndx_array *x = handle->array;
    int64_t offset;
    if (handle->closed || x->format || x->ndim == 0) return false;
    if (find_element(x, index, &offset))
        return !ndx_is_pending(x) && (*result = ndx_spare_element(handle, offset));
    return view_quickly(handle, index, result) || (*result = take_quickly(handle, index));
}

PyObject *ndx_handle_get(PyObject *self, PyObject *index) {
    PyObject *result;
    if (!ndx_open_tapes && get_quickly((ndx_handle *)self, index, &result)) return result;
    if (indexes_by_itself(index)) return PyObject_CallMethod(index, "__ndx_get__", "(O)", self);
    ndx_call call = ndx_call_open();
    ndx_array *x = ndx_handle_any_format(self);
    if (!x) return ndx_call_finish(&call, NULL);
    int64_t offset;
    if (!x->format && find_element(x, index, &offset))
        return ndx_call_finish(&call, ndx_element_get(x, offset));
    ndx_index items;
    if (!ndx_index_from_python(index, &items) || !ndx_make_room()) return ndx_call_finish(&call, NULL);
    return ndx_call_finish(&call, (x->format ? ndx_sparse_index : ndx_index_get)(x, &items));
}

int ndx_handle_set(PyObject *self, PyObject *index, PyObject *value) {
    if (!value) return PyErr_SetString(PyExc_ValueError, "cannot delete array elements"), -1;
    const ndx_handle *handle = (ndx_handle *)self;
    ndx_array *x = handle->array;
    int64_t offset;
    char item[NDX_MAX_ITEMSIZE];
    if (!handle->closed && !x->format && x->ndim && !ndx_open_tapes && find_element(x, index, &offset) &&
        ndx_read_assigned(value, x->dtype, item)) {
        if (!ndx_is_pending(x) && ndx_is_settled(x->storage)) /* nothing computes, so it needs no call */
            return ndx_element_set(x, offset, item) ? 0 : (ndx_raise(), -1);
        ndx_array_retain(x);
        ndx_call call = ndx_call_open();
        bool ok = ndx_handle_array(self) && ndx_element_set(x, offset, item);
        ndx_array_release(x);
        return ndx_call_status(&call, ok);
    }
    if (!PySlice_Check(index) && put_quickly(handle, index, value)) return 0;
    if (indexes_by_itself(index)) {
        PyObject *result = PyObject_CallMethod(index, "__ndx_set__", "OO", self, value);
        Py_XDECREF(result);
        return result ? 0 : -1;
    }
    ndx_verdict verdict =
        casts_safely(value, handle->array->dtype) ? NDX_ADMITTED : ndx_gate_inspect(NULL, 0);
    if (NDX_UNLIKELY(verdict != NDX_ADMITTED))
        return store_watched(verdict, (PyObject *[]){self, index, value});
    ndx_call call = ndx_call_open();
    ndx_index items;
    x = ndx_handle_array(self);
    return ndx_call_status(&call, x && ndx_index_from_python(index, &items) &&
                                      ndx_index_set(x, &items, ndx_from_python_as(value, x->dtype)));
}
