#include "python/fuse/marks.h"

#include "python/fuse/callees.h"
#include "python/fuse/hand.h"
#include "python/fuse/light.h"
#include "python/fuse/turns.h"
#include "python/fuse/gauge.h"

typedef struct mark {
    ndx_gauge gauge;
    PyObject *(*apply)(struct mark *, PyObject *);
    ndx_site site;
} mark;

static PyObject *choose_version(mark *m, PyObject *unused) {
    return (void)unused, ndx_gauge_choose(&m->gauge);
}

static PyObject *mark_negative(PyObject *self) {
    if (NDX_LIKELY(ndx_gauge_stays_light(self))) Py_RETURN_FALSE;
    return ((mark *)self)->apply((mark *)self, Py_None);
}

/* ---- Barriers and values ---- */

static PyObject *barrier(mark *m, PyObject *unused) {
    (void)m, (void)unused;
    return ndx_barrier("statement", NULL) ? Py_NewRef(Py_False) : NULL;
}

/* The frames of a traceback must hold real arrays. Where that would delay Ctrl-C or needs the memory that is
 * lacking, this frame's work is dropped instead, as nothing will use it. */
static PyObject *unwind(mark *m, PyObject *unused) {
    (void)m, (void)unused;
    if (ndx_list_empty(&ndx_boxes)) Py_RETURN_FALSE;
    PyObject *error = PyErr_GetHandledException();
    bool computes = PyErr_GivenExceptionMatches(error, PyExc_Exception) &&
                    !PyErr_GivenExceptionMatches(error, PyExc_MemoryError);
    Py_XDECREF(error);
    if (computes && ndx_barrier("exception", NULL)) Py_RETURN_FALSE;
    if (PyErr_ExceptionMatches(PyExc_MemoryError)) PyErr_Clear();
    ndx_abandon_frame();
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_False);
}

/* The frame's variables are dead, so their work need not be computed for fear of the writes. */
static PyObject *finish(mark *m, PyObject *unused) {
    (void)m, (void)unused;
    if (NDX_LIKELY(!ndx_region_defers) || ndx_region_busy) Py_RETURN_FALSE;
    if (!ndx_list_empty(&ndx_boxes)) ndx_abandon_frame();
    return ndx_region_finish_writes() ? Py_NewRef(Py_False) : NULL;
}

static PyObject *real(mark *m, PyObject *value) {
    return (void)m, Py_XNewRef(ndx_real_object(value, "stored"));
}

static PyObject *touch(mark *m, PyObject *value) {
    (void)m;
    return ndx_barrier_for(value) ? Py_XNewRef(ndx_real_object(value, "value needed")) : NULL;
}

static PyObject *escape(mark *m, PyObject *value) {
    return ndx_barrier("statement", NULL) ? real(m, value) : NULL;
}

static PyObject *returned(mark *m, PyObject *value) {
    (void)m;
    if (!ndx_is_box(value) || ndx_caller_takes_box()) return Py_NewRef(value);
    return Py_XNewRef(ndx_real_object(value, "returned"));
}

static PyObject *term(mark *m, PyObject *value) {
    return ndx_is_box(value) && !ndx_is_being_summed() ? real(m, value) : Py_NewRef(value);
}

/* `display` is a list or a tuple that has just been built, and that nothing else has seen. */
static PyObject *fresh(mark *m, PyObject *display) {
    (void)m;
    ndx_unbox_items(display);
    return Py_NewRef(display);
}

/* An iterator over as many of a generator's items as unpacking would take, for targets as many as the weight.
 */
static PyObject *spread(mark *m, PyObject *generator) {
    PyObject *taken = PyList_New(0), *item;
    while (taken && PyList_GET_SIZE(taken) <= m->site.weight && (item = PyIter_Next(generator)))
        if (!ndx_append(taken, item)) break;
    if (taken && !PyErr_Occurred()) ndx_unbox_items(taken);
    if (taken) Py_SETREF(taken, PyErr_Occurred() ? NULL : PyObject_GetIter(taken));
    return taken;
}

static PyObject *unpacked(mark *m, PyObject *value) {
    return PyTuple_CheckExact(value) ? Py_NewRef(value) : touch(m, value);
}

static PyObject *items(mark *m, PyObject *display) {
    return (void)m, ndx_make_parts_real(1, &display) ? Py_NewRef(display) : NULL;
}

static PyObject *each(mark *m, PyObject *value) { return (void)m, ndx_iterable_for(value, false); }
static PyObject *guarded(mark *m, PyObject *value) { return (void)m, ndx_iterable_for(value, true); }

/* ---- Hands ---- */

static PyObject *use(mark *m, PyObject *value) { return ndx_hand_new(value, NDX_HAND_USES, m->site); }
static PyObject *update(mark *m, PyObject *value) { return ndx_hand_new(value, NDX_HAND_UPDATES, m->site); }
static PyObject *method(mark *m, PyObject *value) { return ndx_hand_new(value, NDX_HAND_CALLS, m->site); }
static PyObject *light_callee(mark *m, PyObject *value) { return (void)m, ndx_light_callee(value); }

static PyObject *hook(mark *m, PyObject *value) { return (void)m, Py_NewRef(ndx_hook(value)); }

static PyObject *light_operand(mark *m, PyObject *value) {
    return PyArray_CheckExact(value) ? use(m, value) : Py_NewRef(value);
}

/* ---- The type ---- */

static const struct {
    const char *name;
    PyObject *(*apply)(mark *, PyObject *);
} roles[] = {
    {"gauge", choose_version},
    {"barrier", barrier},
    {"unwind", unwind},
    {"finish", finish},
    {"real", real},
    {"touch", touch},
    {"escape", escape},
    {"return", returned},
    {"term", term},
    {"fresh", fresh},
    {"items", items},
    {"spread", spread},
    {"unpacked", unpacked},
    {"hook", hook},
    {"guarded", guarded},
    {"each", each},
    {"use", use},
    {"update", update},
    {"method", method},
    {"callee", light_callee},
    {"operand", light_operand},
};

static PyObject *mark_subscript(PyObject *self, PyObject *value) {
    return ((mark *)self)->apply((mark *)self, value);
}

static void mark_dealloc(PyObject *self) {
    ndx_gauge_forget(&((mark *)self)->gauge);
    PyObject_Free(self);
}

static PyObject *mark_call(PyObject *self, PyObject *args, PyObject *keywords) {
    (void)keywords;
    PyObject *value;
    return PyArg_UnpackTuple(args, "mark", 1, 1, &value) ? mark_subscript(self, value) : NULL;
}

static PyObject *mark_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    const char *name, *flags;
    int role = 0, weight;
    if (!PyArg_ParseTuple(args, "sis", &name, &weight, &flags)) return NULL;
    while (role < NDX_COUNT(roles) && strcmp(roles[role].name, name) != 0) role++;
    if (role == NDX_COUNT(roles)) return PyErr_Format(PyExc_ValueError, "no mark has the role %s", name);
    mark *m = (mark *)type->tp_alloc(type, 0);
    if (!m) return NULL;
    m->apply = roles[role].apply;
    m->site = (ndx_site){weight,
                         strstr(flags, "last"),
                         strstr(flags, "unfollowed"),
                         strstr(flags, "left"),
                         strstr(flags, "right"),
                         strstr(flags, "parts"),
                         strstr(flags, "defers"),
                         strstr(flags, "unpacked")};
    return (PyObject *)m;
}

static PyTypeObject mark_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "ndx._core.fuse.Mark",
    .tp_basicsize = sizeof(mark),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_doc = "A constant of rewritten code.",
    .tp_new = mark_new,
    .tp_call = mark_call,
    .tp_as_number = &(PyNumberMethods){.nb_negative = mark_negative},
    .tp_as_mapping = &(PyMappingMethods){.mp_subscript = mark_subscript},
    .tp_dealloc = mark_dealloc,
};

int ndx_marks_install(PyObject *module) { return PyModule_AddType(module, &mark_type); }
