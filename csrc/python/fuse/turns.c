#include "python/fuse/turns.h"

#include "python/fuse/work.h"
#include "python/handle.h"

bool ndx_iterates_plainly(PyObject *iterable) {
    return PyRange_Check(iterable) || PyList_CheckExact(iterable) || PyTuple_CheckExact(iterable) ||
           ndx_size_of(iterable) >= 0;
}

ndx_turns *ndx_turns_new(PyObject *iterable, bool guards) {
    PyObject *iterator = NULL;
    if (iterable && (!ndx_barrier_for(iterable) || !(iterable = ndx_real_object(iterable, "value needed")) ||
                     !(iterator = PyObject_GetIter(iterable))))
        return NULL;
    ndx_turns *turns = (ndx_turns *)PyType_GenericAlloc(&ndx_turns_type, 0);
    if (!turns) {
        Py_XDECREF(iterator);
        return NULL;
    }
    turns->iterator = iterator;
    turns->guards = guards;
    turns->thread = PyThread_get_thread_ident();
    return turns;
}

PyObject *ndx_iterable_for(PyObject *iterable, bool guards) {
    if (guards || !ndx_iterates_plainly(iterable)) return (PyObject *)ndx_turns_new(iterable, true);
    return ndx_before_read(iterable) ? Py_XNewRef(ndx_real_object(iterable, "value needed")) : NULL;
}

/* ---- Taking apart ---- */

typedef struct {
    ndx_turns *turns;
    char form[8 * NDX_MAX_LEAVES];
    int length, leaves;
} parts;

static bool read_integer(PyObject *object, int64_t *value) {
    int overflow = 1;
    if (PyLong_CheckExact(object)) *value = PyLong_AsLongLongAndOverflow(object, &overflow);
    return !overflow && *value > -(INT64_C(1) << 61) && *value < INT64_C(1) << 61;
}

static bool read_member(PyObject *object, const char *name, int64_t *value) {
    PyObject *member = PyObject_GetAttrString(object, name);
    bool ok = member && read_integer(member, value);
    Py_XDECREF(member);
    return ok;
}

static bool add_letter(parts *p, char letter) {
    if (p->length == sizeof p->form) return false;
    p->form[p->length++] = letter;
    return true;
}

static bool add_leaf(parts *p, int64_t position, int64_t step, PyObject *sequence) {
    if (p->leaves == NDX_MAX_LEAVES) return false;
    p->turns->leaves[p->leaves].position = position;
    p->turns->leaves[p->leaves].step = step;
    Py_XSETREF(p->turns->leaves[p->leaves].sequence, Py_XNewRef(sequence));
    p->leaves++;
    return add_letter(p, sequence ? 's' : 'r');
}

static bool add_range(parts *p, PyObject *range, int64_t done) {
    int64_t start, stop, step;
    if (!read_member(range, "start", &start) || !read_member(range, "stop", &stop) ||
        !read_member(range, "step", &step))
        return false;
    p->turns->left = ndx_min(p->turns->left, PyObject_Length(range) - done);
    return add_leaf(p, start + done * step, step, NULL);
}

static bool is_sequence(PyObject *object) {
    return PyArray_CheckExact(object) || PyList_CheckExact(object) || PyTuple_CheckExact(object) ||
           PyUnicode_CheckExact(object) || ndx_is_plain_handle(object);
}

static bool is_built_in_iterator(PyObject *iterator) {
    const PyTypeObject *type = Py_TYPE(iterator);
    return type == &PyRangeIter_Type || type == &PyListIter_Type || type == &PyTupleIter_Type ||
           type == &PySeqIter_Type || type == &PyEnum_Type || type == &PyZip_Type ||
           type == &PyListRevIter_Type || type == &PyReversed_Type || type == &PyUnicodeIter_Type ||
           (!(type->tp_flags & Py_TPFLAGS_HEAPTYPE) && strcmp(type->tp_name, "str_ascii_iterator") == 0);
}

static bool add_iterator(parts *p, PyObject *iterator, Py_ssize_t holders);

/* `state` is what `__reduce__` gave: a function, its arguments, and perhaps a position. */
static bool add_state(parts *p, const PyTypeObject *type, PyObject *state) {
    PyObject *args = PyTuple_GET_ITEM(state, 1),
             *first = PyTuple_GET_SIZE(args) ? PyTuple_GET_ITEM(args, 0) : NULL;
    PyObject *third = PyTuple_GET_SIZE(state) > 2 ? PyTuple_GET_ITEM(state, 2) : Py_None;
    int64_t position = 0;
    if (!first || (third != Py_None && !read_integer(third, &position)))
        return false; /* such as a strict zip */
    if (type == &PyEnum_Type)
        return read_integer(PyTuple_GET_ITEM(args, 1), &position) && add_letter(p, '(') &&
               add_leaf(p, position, 1, NULL) && add_iterator(p, first, 2) && add_letter(p, ')');
    if (type == &PyZip_Type) {
        bool ok = add_letter(p, '(');
        for (Py_ssize_t k = 0; ok && k < PyTuple_GET_SIZE(args); k++)
            ok = add_iterator(p, PyTuple_GET_ITEM(args, k), 1);
        return ok && add_letter(p, ')');
    }
    if (PyRange_Check(first)) return add_range(p, first, position);
    bool backwards = type == &PyListRevIter_Type || type == &PyReversed_Type;
    return is_sequence(first) && add_leaf(p, position, backwards ? -1 : 1, first);
}

static bool add_iterator(parts *p, PyObject *iterator, Py_ssize_t holders) {
    if (Py_REFCNT(iterator) > holders || !is_built_in_iterator(iterator)) return false;
    PyObject *state = PyObject_CallMethod(iterator, "__reduce__", NULL);
    bool ok = state && add_state(p, Py_TYPE(iterator), state);
    Py_XDECREF(state);
    return ok;
}

bool ndx_turns_take_apart(ndx_turns *turns) {
    if (!turns->iterator || turns->stays_whole) return true;
    parts p = {.turns = turns};
    turns->left = INT64_MAX;
    turns->stays_whole = !add_iterator(&p, turns->iterator, 1);
    if (!turns->stays_whole && (turns->form = PyBytes_FromStringAndSize(p.form, p.length)))
        Py_CLEAR(turns->iterator);
    return !PyErr_Occurred();
}

/* ---- Fields ---- */

PyObject *ndx_turns_get(const ndx_turns *turns, int field) {
    if (!turns || !turns->form) return NULL;
    if (field == NDX_TURNS_FORM) return Py_NewRef(turns->form);
    if (field == NDX_TURNS_LEFT) return PyLong_FromLongLong(turns->left);
    int leaf = (field - NDX_TURNS_LEAVES) / 3, part = (field - NDX_TURNS_LEAVES) % 3;
    return part == 2 ? Py_XNewRef(turns->leaves[leaf].sequence)
                     : PyLong_FromLongLong(part ? turns->leaves[leaf].step : turns->leaves[leaf].position);
}

void ndx_turns_set(ndx_turns *turns, int field, PyObject *value) {
    int leaf = (field - NDX_TURNS_LEAVES) / 3, part = (field - NDX_TURNS_LEAVES) % 3;
    if (field == NDX_TURNS_FORM)
        Py_XSETREF(turns->form, Py_NewRef(value));
    else if (field == NDX_TURNS_LEFT)
        turns->left = PyLong_AsLongLong(value);
    else if (part == 2)
        Py_XSETREF(turns->leaves[leaf].sequence, Py_NewRef(value));
    else
        *(part ? &turns->leaves[leaf].step : &turns->leaves[leaf].position) = PyLong_AsLongLong(value);
}

/* ---- Steps ---- */

/* NULL with no exception if a sequence has ended. */
static PyObject *make_item(ndx_turns *turns, const char **form, int *leaf) {
    char letter = *(*form)++;
    if (letter != '(') {
        int64_t position = turns->leaves[*leaf].position;
        PyObject *sequence = turns->leaves[*leaf].sequence;
        turns->leaves[*leaf].position = (int64_t)((uint64_t)position + (uint64_t)turns->leaves[*leaf].step);
        ++*leaf;
        if (letter == 'r') return PyLong_FromLongLong(position);
        return position < 0 || position >= PyObject_Length(sequence) ? NULL
                                                                     : PySequence_GetItem(sequence, position);
    }
    PyObject *items[NDX_MAX_LEAVES], *tuple = NULL;
    int count = 0;
    bool ok = true;
    while (ok && **form != ')') count += ok = (items[count] = make_item(turns, form, leaf));
    ++*form;
    if (ok) tuple = PyTuple_New(count);
    for (int k = 0; k < count; k++)
        if (tuple)
            PyTuple_SET_ITEM(tuple, k, items[k]);
        else
            Py_DECREF(items[k]);
    return tuple;
}

static PyObject *turns_next(PyObject *self) {
    ndx_turns *turns = (ndx_turns *)self;
    PyObject *iterator = turns->iterator, *item = NULL;
    if (turns->guards && !ndx_barrier("unknown type", iterator ? (PyObject *)Py_TYPE(iterator) : NULL))
        return NULL;
    if (iterator) {
        item = Py_TYPE(iterator)->tp_iternext(iterator);
    } else if (turns->left > 0) {
        turns->left--;
        item = make_item(turns, &(const char *){PyBytes_AS_STRING(turns->form)}, &(int){0});
    }
    if (turns->latest) *turns->latest = turns;
    return item;
}

static int turns_traverse(PyObject *self, visitproc visit, void *arg) {
    const ndx_turns *turns = (ndx_turns *)self;
    Py_VISIT(turns->iterator);
    for (int k = 0; k < NDX_MAX_LEAVES; k++) Py_VISIT(turns->leaves[k].sequence);
    return 0;
}

static void turns_dealloc(PyObject *self) {
    ndx_turns *turns = (ndx_turns *)self;
    PyObject *iterator = turns->iterator, *error[3];
    PyObject_GC_UnTrack(self);
    if (turns->latest && *turns->latest == turns) *turns->latest = NULL;
    /* A loop that is left closes its generator. */
    if (iterator && !ndx_nothing_waits() && PyGen_Check(iterator)) {
        PyErr_Fetch(&error[0], &error[1], &error[2]);
        if (!error[0] || PyErr_GivenExceptionMatches(error[0], PyExc_Exception))
            ndx_barrier("unknown type", (PyObject *)&PyGen_Type);
        PyErr_Restore(error[0], error[1], error[2]);
    }
    Py_XDECREF(iterator);
    Py_XDECREF(turns->form);
    Py_XDECREF(turns->site);
    for (int k = 0; k < NDX_MAX_LEAVES; k++) Py_XDECREF(turns->leaves[k].sequence);
    PyObject_GC_Del(self);
}

PyTypeObject ndx_turns_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "ndx._core.loops.Turns",
    .tp_basicsize = sizeof(ndx_turns),
    .tp_dealloc = turns_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_doc = "The iterator of a loop in fused code.",
    .tp_traverse = turns_traverse,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = turns_next,
};
