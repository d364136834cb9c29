/* The base of what `x.flat` gives: steps, and a few elements. ndx/_array/flat.py adds the rest, and answers
 * by
 * `_next`, `_get` and `_set` wherever this has no short path. */
#include "engine/tape.h"
#include "python/array/few.h"
#include "python/array/spare.h"
#include "python/number.h"

#include <structmember.h>

typedef struct {
    PyObject_HEAD
    PyObject *base;
    Py_ssize_t index;
} flat;

/* NULL, with no error, unless the element is there to be read. */
NDX_INLINE PyObject *element_at(const flat *self, int64_t position) {
    if (!self->base || !ndx_is_plain_handle(self->base) || ndx_open_tapes) return NULL;
    const ndx_handle *handle = (ndx_handle *)self->base;
    const ndx_array *x = handle->array;
    if (handle->closed || x->format || ndx_is_pending(x) || position < 0 || position >= x->size) return NULL;
    return ndx_spare_element(handle, x->ndim == 1 ? position * x->strides[0]
                                                  : ndx_flat_offset(x->ndim, x->shape, x->strides, position));
}

static __attribute__((noinline)) PyObject *call_method(const char *name, PyObject *self, PyObject *first,
                                                       PyObject *second) {
    PyObject *key = PyUnicode_InternFromString(name);
    PyObject *result = key ? PyObject_CallMethodObjArgs(self, key, first, second, NULL) : NULL;
    Py_XDECREF(key);
    return result;
}

static PyObject *next(PyObject *object) {
    flat *self = (flat *)object;
    PyObject *element = element_at(self, self->index);
    if (element) return self->index++, element;
    bool ended = self->base && ndx_is_plain_handle(self->base) &&
                 self->index >= ((ndx_handle *)self->base)->array->size;
    return ended ? NULL : call_method("_next", object, NULL, NULL);
}

static bool choose(ndx_few *few, PyObject *self, PyObject *key, bool to_write) {
    PyObject *base = ((flat *)self)->base;
    return base && ndx_is_plain_handle(base) && ndx_few_flat(few, (ndx_handle *)base, key, to_write);
}

static PyObject *get(PyObject *self, PyObject *key) {
    int64_t position;
    ndx_few few;
    PyObject *result = ndx_read_position(key, &position) ? element_at((flat *)self, position)
                       : choose(&few, self, key, false)  ? ndx_few_get(&few)
                                                         : NULL;
    return result ? result : call_method("_get", self, key, NULL);
}

static int set(PyObject *self, PyObject *key, PyObject *value) {
    ndx_few few;
    if (!value) return PyErr_SetString(PyExc_TypeError, "cannot delete array elements"), -1;
    if (choose(&few, self, key, true) && ndx_few_set(&few, value)) return 0;
    PyObject *done = call_method("_set", self, key, value);
    Py_XDECREF(done);
    return done ? 0 : -1;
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
        {Py_tp_init, initialise},        {Py_tp_dealloc, dealloc},
        {Py_tp_traverse, traverse},      {Py_tp_clear, clear},
        {Py_tp_iter, PyObject_SelfIter}, {Py_tp_iternext, next},
        {Py_mp_subscript, get},          {Py_mp_ass_subscript, set},
        {Py_tp_members, members},        {0},
    };
    PyType_Spec spec = {"ndx._core.FlatBase", sizeof(flat), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
    PyObject *type = PyType_FromSpec(&spec);
    int status = PyModule_AddObjectRef(module, "FlatBase", type);
    Py_XDECREF(type);
    return status;
}
