/* An array of one element as a Python number. */
#include "engine/engine.h"
#include "python/handle.h"

static const ndx_array *described(PyObject *self) { return ((ndx_handle *)self)->array; }

static PyObject *item_or(PyObject *self, ndx_error kind, const char *complaint) {
    ndx_call call = ndx_call_open();
    ndx_array *x = ndx_handle_array(self);
    if (x && x->size != 1) x = ndx_fail(kind, complaint, NDX_SHAPE_TEXT(x));
    if (x && ndx_is_pending(x) && !ndx_wait(1, &x)) x = NULL;
    return ndx_call_return(&call, x ? ndx_item_to_python(ndx_data(x), x->dtype) : NULL);
}

PyObject *ndx_handle_item(PyObject *self) {
    return item_or(self, NDX_ERR_VALUE, "only an array of one element has an item; this one has shape %s");
}

static PyObject *converted(PyObject *self, PyObject *(*convert)(PyObject *)) {
    PyObject *item = item_or(self, NDX_ERR_TYPE,
                             "only an array of one element converts to a number; this one has shape %s");
    PyObject *number = item ? convert(item) : NULL;
    Py_XDECREF(item);
    return number;
}

static PyObject *to_int(PyObject *self) { return converted(self, PyNumber_Long); }

static PyObject *to_float(PyObject *self) {
    if (NDX_UNLIKELY(ndx_open_tapes)) {
        ndx_call call = ndx_call_open();
        if (ndx_call_status(&call, ndx_check_unrecorded(described(self), "a Python number")) < 0) return NULL;
    }
    return converted(self, PyNumber_Float);
}

static PyObject *to_index(PyObject *self) {
    if (described(self)->ndim == 0 && ndx_dtype_is(described(self)->dtype, NDX_INTEGER)) return to_int(self);
    return PyErr_Format(PyExc_TypeError, "only a 0-d integer array can be an index, not %s of shape %s",
                        ndx_dtype_name(described(self)->dtype), NDX_SHAPE_TEXT(described(self)));
}

static int to_bool(PyObject *self) {
    PyObject *item = item_or(self, NDX_ERR_VALUE,
                             "the truth value of an array of shape %s is ambiguous: use any() or all()");
    int truth = item ? PyObject_IsTrue(item) : -1;
    Py_XDECREF(item);
    return truth;
}

static Py_hash_t hash(PyObject *self) {
    if (!(described(self)->flags & NDX_SCALAR)) return PyObject_HashNotImplemented(self);
    PyObject *item = ndx_handle_item(self);
    if (!item) return -1;
    /* A NaN hashes by identity, and the item is a new object each time. */
    PyObject *equal = PyObject_RichCompare(item, item, Py_EQ);
    Py_hash_t result = !equal ? -1 : equal == Py_True ? PyObject_Hash(item) : 0;
    Py_XDECREF(equal);
    Py_DECREF(item);
    return result;
}

const PyType_Slot ndx_scalar_slots[] = {
    {Py_nb_int, to_int},   {Py_nb_float, to_float}, {Py_nb_index, to_index},
    {Py_nb_bool, to_bool}, {Py_tp_hash, hash},      {0},
};
