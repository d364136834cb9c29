#include "python/interop/foreign.h"

#include "python/handle.h"
#include "python/interop/lists.h"
#include "python/interop/nested.h"
#include "python/interop/numpy.h"

static PyTypeObject *adapter_type;
static PyObject *share_tensor;

bool ndx_is_tensor_type(PyObject *type) {
    if (!PyObject_HasAttrString(type, "__dlpack__")) return false;
    PyObject *handler = PyObject_GetAttrString(type, "__array_ufunc__");
    if (!handler) PyErr_Clear();
    bool dispatches = handler && handler != Py_None;
    Py_XDECREF(handler);
    return !dispatches;
}

bool ndx_is_adapter(PyObject *object) { return adapter_type && PyObject_TypeCheck(object, adapter_type); }

static PyObject *fetch(PyObject *adapter, bool to_write) {
    PyObject *data = PyObject_CallMethod(adapter, to_write ? "_fetch_to_write" : "_fetch", NULL);
    if (!data || ndx_is_plain_handle(data)) return data;
    Py_DECREF(data);
    return PyErr_Format(PyExc_TypeError, "%s did not give its data as an NDArray", Py_TYPE(adapter)->tp_name);
}

ndx_array *ndx_from_adapter(PyObject *adapter, bool to_write) {
    if (ndx_error_kind()) return NULL;
    PyObject *data = fetch(adapter, to_write);
    if (!data) return ndx_python_failed();
    /* Reading the placeholder gives the call's results to the adapter's owner. */
    ndx_array *x = ndx_handle_array(adapter) ? ndx_handle_array(data) : NULL;
    Py_DECREF(data);
    return x;
}

/* `__array__` is called here, since NumPy would refuse an ndx array from it. */
static ndx_array *through_method(PyObject *object, ndx_dtype dtype) {
    PyObject *array = PyObject_CallMethod(object, "__array__", NULL);
    if (!array) return ndx_python_failed();
    ndx_array *x =
        ndx_is_handle(array) && !ndx_is_adapter(array) ? ndx_handle_array(array)
        : PyObject_CheckBuffer(array)
            ? ndx_from_numpy(array, dtype, false)
            : ndx_fail(NDX_ERR_VALUE, "the __array__ of %s gives no array", Py_TYPE(object)->tp_name);
    Py_DECREF(array);
    return x;
}

static ndx_array *through_numpy(PyObject *object, ndx_dtype dtype) {
    if (ndx_is_plain_numpy(object)) return ndx_from_numpy(object, dtype, false);
    if (!PyList_CheckExact(object) && !PyTuple_CheckExact(object) && !PyObject_CheckBuffer(object) &&
        PyObject_HasAttrString((PyObject *)Py_TYPE(object), "__array__"))
        return through_method(object, dtype);
    PyObject *steady = ndx_steady(object);
    if (!steady) return ndx_python_failed();
    bool literal = PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object);
    ndx_array *x = ndx_from_numpy(steady, dtype, literal);
    Py_DECREF(steady);
    return x;
}

ndx_array *ndx_from_foreign(PyObject *object, ndx_dtype dtype) {
    ndx_dtype own;
    const void *item = ndx_numpy_item(object, &own);
    if (item) return ndx_scalar(own, item);
    ndx_array *listed = ndx_from_lists(object, dtype);
    if (listed || ndx_error_kind()) return listed;
    if (ndx_is_plain_numpy(object) || PyList_Check(object) || PyTuple_Check(object) || !share_tensor ||
        !PyObject_HasAttrString(object, "__dlpack__"))
        return through_numpy(object, dtype);
    PyObject *shared = PyObject_CallOneArg(share_tensor, object);
    if (!shared) return ndx_python_failed();
    ndx_array *x = ndx_is_plain_handle(shared) ? ndx_handle_array(shared) : through_numpy(shared, dtype);
    Py_DECREF(shared);
    return x;
}

/* The view belongs to the fetched array. Those who ask for raw bytes go on using them after they release the
 * view (see export.c), which that array would not outlive. */
static int get_buffer(PyObject *self, Py_buffer *view, int flags) {
    view->obj = NULL;
    if (!(flags & PyBUF_FORMAT)) {
        PyErr_SetString(PyExc_BufferError, "an adapter lends no raw bytes; pass ndx.asarray(adapter)");
        return -1;
    }
    PyObject *data = fetch(self, false);
    int status = data ? PyObject_GetBuffer(data, view, flags) : -1;
    Py_XDECREF(data);
    return status;
}

PyObject *ndx_adapter_base(void) {
    PyType_Slot slots[] = {{Py_bf_getbuffer, get_buffer}, {0}};
    PyType_Spec spec = {"ndx.AdapterBase", 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    if (!adapter_type)
        adapter_type = (PyTypeObject *)PyType_FromSpecWithBases(&spec, (PyObject *)ndx_handle_type);
    return Py_XNewRef((PyObject *)adapter_type);
}

void ndx_share_tensors_with(PyObject *function) { Py_XSETREF(share_tensor, Py_NewRef(function)); }
