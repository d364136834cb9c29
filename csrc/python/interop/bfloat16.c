#include "python/interop/bfloat16.h"

#include "engine/table/op.h"
#include "python/handle.h"
#include "python/number.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

static PyObject *genuine, *stand_in;

bool ndx_is_bfloat16_type(const PyTypeObject *type) {
    const char *dot = strrchr(type->tp_name, '.');
    return strcmp(dot ? dot + 1 : type->tp_name, "bfloat16") == 0;
}

/* ---- The stand-in ---- */

static PyObject *get_item(void *item, void *array) {
    (void)array;
    return ndx_item_to_python(item, NDX_BF16);
}

static int set_item(PyObject *object, void *item, void *array) {
    (void)array;
    double value = PyFloat_AsDouble(object);
    if (value == -1 && PyErr_Occurred()) return -1;
    return ndx_cast_item(item, NDX_BF16, &value, NDX_F64), 0;
}

static void copy_item(void *to, void *from, int swaps, void *array) {
    (void)array;
    uint16_t bits = ((ndx_element *)(from ? from : to))->u16;
    ((ndx_element *)to)->u16 = swaps ? __builtin_bswap16(bits) : bits;
}

/* The type has no instances: `ndx.bfloat16(1.5)` is one of ndx's scalars. */
static PyObject *new_scalar(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    (void)type;
    return PyObject_Call((PyObject *)ndx_scalar_types[NDX_BF16], args, kwargs);
}

static PyObject *make_stand_in(void) {
    static PyTypeObject type = {PyVarObject_HEAD_INIT(NULL, 0).tp_name = "ndx.bfloat16",
                                .tp_doc = "The upper 16 bits of a float32.", .tp_new = new_scalar};
    static PyArray_ArrFuncs functions;
    static PyArray_DescrProto form = {PyObject_HEAD_INIT(NULL).typeobj = &type,
                                      .kind = 'V',
                                      .type = 'E',
                                      .byteorder = '=',
                                      .flags = NPY_USE_GETITEM | NPY_USE_SETITEM | NPY_NEEDS_PYAPI,
                                      .elsize = 2,
                                      .alignment = 2,
                                      .f = &functions,
                                      .hash = -1};
    type.tp_base = &PyGenericArrType_Type;
    Py_SET_TYPE(&form, &PyArrayDescr_Type);
    PyArray_InitArrFuncs(&functions);
    functions.getitem = get_item, functions.setitem = set_item, functions.copyswap = copy_item;
    int number = PyType_Ready(&type) < 0 ? -1 : PyArray_RegisterDataType(&form);
    /* As ml_dtypes does, so that `x.dtype == "bfloat16"` holds. */
    PyObject *numpy = number < 0 ? NULL : PyImport_ImportModule("numpy");
    PyObject *names = numpy ? PyObject_GetAttrString(numpy, "sctypeDict") : NULL;
    bool named = names && PyMapping_SetItemString(names, "bfloat16", (PyObject *)&type) == 0;
    Py_XDECREF(names);
    Py_XDECREF(numpy);
    return named ? (PyObject *)PyArray_DescrFromType(number) : NULL;
}

/* ---- The choice ---- */

/* False with an exception. That the package is missing is no failure. */
static bool look_for_genuine(void) {
    if (PyArray_ImportNumPyAPI() < 0) return false;
    PyObject *module = PyImport_ImportModule("ml_dtypes");
    if (!module) return PyErr_ExceptionMatches(PyExc_ImportError) && (PyErr_Clear(), true);
    PyObject *type = PyObject_GetAttrString(module, "bfloat16");
    PyArray_Descr *descriptor = NULL;
    if (type && PyArray_DescrConverter(type, &descriptor)) Py_XSETREF(genuine, (PyObject *)descriptor);
    Py_XDECREF(type);
    Py_DECREF(module);
    return descriptor;
}

PyObject *ndx_bfloat16_dtype(void) {
    if (!genuine && !stand_in && !look_for_genuine()) return NULL;
    if (!genuine && !stand_in) stand_in = make_stand_in();
    return Py_XNewRef(genuine ? genuine : stand_in);
}

bool ndx_bfloat16_require(void) {
    if (!genuine && !look_for_genuine()) return ndx_python_failed();
    return genuine ||
           ndx_refuse(NDX_ERR_TYPE, "NumPy holds bfloat16 only with the package ml_dtypes; install "
                                    "it, or cast with astype(\"float32\"), which loses nothing");
}
