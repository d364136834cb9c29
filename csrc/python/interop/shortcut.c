#include "python/interop/shortcut.h"

#include "python/handle.h"
#include "python/interop/numpy.h"

enum { MAX_PARAMETERS = 12, UNUSED = -1 };

typedef struct {
    PyObject *name;  /* NULL if it is only positional */
    PyObject *usual; /* its default; NULL if it has none */
    PyObject *types; /* a tuple of those that it may have, or None for any that is plain */
    int place;       /* among the primitive's arguments, or UNUSED */
} parameter;

typedef PyObject *fast_function(PyObject *, PyObject *const *, Py_ssize_t);

/* Every object is borrowed from `description`. */
struct ndx_shortcut {
    ndx_shortcut *next;
    PyObject *description, *primitive;
    fast_function *direct; /* the primitive's code, if it is in C */
    int arity, count, positional;
    int starred;                     /* the place of the parameter that takes the rest, or UNUSED */
    PyObject *given[MAX_PARAMETERS]; /* the primitive's constants and defaults; NULL where there is none */
    parameter parameters[MAX_PARAMETERS];
};

/* Whether reading `object` runs none of the user's code, and means the same to a function as to its
 * primitive. */
static bool is_plain(PyObject *object, int depth) {
    if (ndx_is_plain_handle(object)) return !((ndx_handle *)object)->array->format;
    if (PyLong_CheckExact(object) || object == Py_None || PyFloat_CheckExact(object) || PyBool_Check(object))
        return true;
    if (!PyTuple_CheckExact(object) && !PyList_CheckExact(object))
        return PyUnicode_CheckExact(object) || PyType_CheckExact(object) ||
               Py_IS_TYPE(object, ndx_ufunc_type) || ndx_is_ordinary_numpy(object);
    for (Py_ssize_t k = 0; k < PySequence_Fast_GET_SIZE(object); k++)
        if (!depth || !is_plain(PySequence_Fast_GET_ITEM(object, k), depth - 1)) return false;
    return true;
}

NDX_INLINE bool bind_one(const parameter *p, PyObject *argument, PyObject **given) {
    if (p->place == UNUSED) return argument == p->usual;
    given[p->place] = argument;
    if (p->types == Py_None)
        return ndx_is_plain_handle(argument) ? !((ndx_handle *)argument)->array->format
                                             : is_plain(argument, 3);
    for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(p->types); k++)
        if ((PyObject *)Py_TYPE(argument) == PyTuple_GET_ITEM(p->types, k)) return is_plain(argument, 3);
    return false;
}

/* Names are interned, or else this finds none, and the function sees to it. */
static bool bind_names(const ndx_shortcut *s, Py_ssize_t count, PyObject *const *values, PyObject *names,
                       PyObject **given) {
    for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(names); k++) {
        const parameter *p = s->parameters + ndx_min(count, s->positional), *end = s->parameters + s->count;
        while (p < end && p->name != PyTuple_GET_ITEM(names, k)) p++;
        if (p == end || !bind_one(p, values[k], given)) return false;
    }
    return true;
}

/* One argument stands for itself, as a shape does, and several for their tuple. */
static PyObject *gather_rest(PyObject *const *args, Py_ssize_t count) {
    if (count == 1) return Py_NewRef(*args);
    PyObject *rest = PyTuple_New(count);
    for (Py_ssize_t k = 0; rest && k < count; k++) PyTuple_SET_ITEM(rest, k, Py_NewRef(args[k]));
    return rest;
}

NDX_INLINE bool take(const ndx_shortcut *s, PyObject *const *args, Py_ssize_t count, PyObject *names,
                     PyObject **result) {
    PyObject *given[MAX_PARAMETERS], *rest = NULL;
    memcpy(given, s->given, sizeof given);
    if (count > s->positional && s->starred == UNUSED) return false;
    for (Py_ssize_t k = 0; k < count; k++)
        if (!(k < s->positional ? bind_one(&s->parameters[k], args[k], given) : is_plain(args[k], 1)))
            return false;
    if (names && !bind_names(s, count, args + count, names, given)) return false;
    for (int k = 0; k < s->arity; k++)
        if (!given[k] && (k != s->starred || count <= s->positional)) return false;
    if (count > s->positional &&
        !(given[s->starred] = rest = gather_rest(args + s->positional, count - s->positional)))
        return *result = NULL, true;
    *result = s->direct ? s->direct(PyCFunction_GET_SELF(s->primitive), given, s->arity)
                        : PyObject_Vectorcall(s->primitive, given, (size_t)s->arity, NULL);
    Py_XDECREF(rest);
    if (*result != Py_NotImplemented) return true;
    Py_DECREF(*result);
    return false;
}

bool ndx_shortcut_take(const ndx_shortcut *list, PyObject *const *args, Py_ssize_t count, PyObject *names,
                       PyObject **result) {
    for (; list; list = list->next)
        if (take(list, args, count, names, result)) return true;
    return false;
}

/* In a description, NotImplemented stands for nothing. */
static PyObject *or_null(PyObject *object) { return object == Py_NotImplemented ? NULL : object; }

static bool read_description(ndx_shortcut *s, PyObject *description) {
    PyObject *given, *parameters;
    if (!PyTuple_Check(description) ||
        !PyArg_ParseTuple(description, "OO!O!ii", &s->primitive, &PyTuple_Type, &given, &PyTuple_Type,
                          &parameters, &s->positional, &s->starred))
        return false;
    if (PyTuple_GET_SIZE(given) > MAX_PARAMETERS || PyTuple_GET_SIZE(parameters) > MAX_PARAMETERS)
        return false;
    s->arity = (int)PyTuple_GET_SIZE(given), s->count = (int)PyTuple_GET_SIZE(parameters);
    for (int k = 0; k < s->arity; k++) s->given[k] = or_null(PyTuple_GET_ITEM(given, k));
    for (int k = 0; k < s->count; k++) {
        parameter *p = &s->parameters[k];
        PyObject *row = PyTuple_GET_ITEM(parameters, k);
        if (!PyTuple_Check(row) ||
            !PyArg_ParseTuple(row, "OOOi", &p->name, &p->usual, &p->types, &p->place) || p->place < UNUSED ||
            p->place >= s->arity || (p->types != Py_None && !PyTuple_Check(p->types)))
            return false;
        p->name = or_null(p->name), p->usual = or_null(p->usual);
    }
    return s->positional >= 0 && s->positional <= s->count && s->starred >= UNUSED && s->starred < s->arity;
}

int ndx_shortcut_add(ndx_shortcut **list, PyObject *description) {
    ndx_shortcut *s = PyMem_Calloc(1, sizeof *s);
    if (!s) return PyErr_NoMemory(), -1;
    if (!read_description(s, description)) {
        PyMem_Free(s);
        return PyErr_Format(PyExc_TypeError, "this does not describe a shortcut: %R", description), -1;
    }
    if (PyCFunction_CheckExact(s->primitive) && PyCFunction_GET_FLAGS(s->primitive) == METH_FASTCALL)
        s->direct = (fast_function *)(void (*)(void))PyCFunction_GET_FUNCTION(s->primitive);
    s->description = Py_NewRef(description);
    while (*list) list = &(*list)->next;
    *list = s;
    return 0;
}

void ndx_shortcuts_free(ndx_shortcut *list) {
    while (list) {
        ndx_shortcut *next = list->next;
        Py_DECREF(list->description);
        PyMem_Free(list);
        list = next;
    }
}
