/* The base of what `x.flat` gives: steps and single elements. ndx/_array/flat.py adds the rest, and answers
 * by
 * `_next` and `_get` wherever this has no short path. */
#include "engine/tape.h"
#include "python/array/spare.h"
#include "python/number.h"

#include <structmember.h>

typedef struct {
    PyObject_HEAD
    PyObject *base;
    Py_ssize_t index;
} flat;

/* NULL, with no error, unless the element is there to be read. */
static PyObject *element_at(const flat *self, int64_t position) {
    if (!self->base || !ndx_is_plain_handle(self->base) || ndx_open_tapes) return NULL;
    const ndx_handle *handle = (ndx_handle *)self->base;
    const ndx_array *x = handle->array;
    if (handle->closed || x->format || ndx_is_pending(x) || position < 0 || position >= x->size) return NULL;
    return ndx_spare_element(handle, ndx_flat_offset(x->ndim, x->shape, x->strides, position));
}

static PyObject *call_method(const char *name, PyObject *self, PyObject *argument) {
    PyObject *key = PyUnicode_InternFromString(name);
    PyObject *result = key ? PyObject_CallMethodObjArgs(self, key, argument, NULL) : NULL;
    Py_XDECREF(key);
    return result;
}

static PyObject *next(PyObject *object) {
    flat *self = (flat *)object;
    PyObject *element = element_at(self, self->index);
    if (element) return self->index++, element;
    bool ended = self->base && ndx_is_plain_handle(self->base) &&
                 self->index >= ((ndx_handle *)self->base)->array->size;
    return ended ? NULL : call_method("_next", object, NULL);
}

static PyObject *get(PyObject *self, PyObject *key) {
    int64_t position;
    PyObject *element = ndx_read_position(key, &position) ? element_at((flat *)self, position) : NULL;
    return element ? element : call_method("_get", self, key);
}

static int initialise(PyObject *object, PyObject *args, PyObject *Py_UNUSED(kwargs)) {
    PyObject *array;
    if (!PyArg_UnpackTuple(args, "Flat", 1, 1, &array)) return -1;
    ((flat *)object)->index = 0;
    Py_XSETREF(((flat *)object)->base, Py_NewRef(array));
    return 0;
}

static int traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(((flat *)self)->base);
    Py_VISIT(Py_TYPE(self));
    return 0;
}

static int clear(PyObject *self) {
    Py_CLEAR(((flat *)self)->base);
    return 0;
}

static void dealloc(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    clear(self);
    type->tp_free(self);
    Py_DECREF(type);
}

int ndx_flat_install(PyObject *module) {
    static PyMemberDef members[] = {
        {"base", T_OBJECT_EX, offsetof(flat, base), 0, "The array."},
        {"index", T_PYSSIZET, offsetof(flat, index), 0, "The position of the element that comes next."},
        {0},
    };
    PyType_Slot slots[] = {
        {Py_tp_init, initialise}, {Py_tp_dealloc, dealloc},        {Py_tp_traverse, traverse},
        {Py_tp_clear, clear},     {Py_tp_iter, PyObject_SelfIter}, {Py_tp_iternext, next},
        {Py_mp_subscript, get},   {Py_tp_members, members},        {0},
    };
    PyType_Spec spec = {"ndx._core.FlatBase", sizeof(flat), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
    PyObject *type = PyType_FromSpec(&spec);
    int status = PyModule_AddObjectRef(module, "FlatBase", type);
    Py_XDECREF(type);
    return status;
}
