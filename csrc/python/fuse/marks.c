#include "python/fuse/marks.h"

#include "python/fuse/callees.h"
#include "python/fuse/hand.h"
#include "python/fuse/light.h"
#include "python/fuse/small.h"

#include <time.h>

int64_t ndx_fuse_patience = 16;

typedef struct mark {
    PyObject_HEAD
    PyObject *(*apply)(struct mark *, PyObject *);
    ndx_site site;
    /* A gauge's: */
    int64_t credit, stride; /* light turns before it looks at the clock again, and how many it gave last */
    int64_t calm;           /* turns since the last large work, or the last that saved time */
    uint64_t activity, tick;
} mark;

/* ---- Gauges ---- */

enum {
    LONGEST_STRIDE = 64,
    BOXES_PATIENCE = 16, /* times the usual, as going light then ends a pass */
};

static uint64_t coarse_tick(void) {
    struct timespec now;
#ifdef CLOCK_MONOTONIC_COARSE
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
#else
    clock_gettime(CLOCK_MONOTONIC, &now);
#endif
    return (uint64_t)now.tv_sec << 8 | (uint64_t)now.tv_nsec >> 22;
}

static PyObject *go_light(void) { return ndx_barrier("small loop", NULL) ? Py_NewRef(Py_False) : NULL; }

/* The gauge that last chose the fused version, to which what has been saved since is credited. */
static mark *chooser;

static PyObject *go_fused(mark *m) {
    chooser = m;
    Py_RETURN_TRUE;
}

void ndx_keep_fused(void) {
    if (chooser) chooser->calm = 0;
}

static PyObject *choose_version(mark *m, PyObject *unused) {
    (void)unused;
    if (chooser && ndx_fuse_savings > 0) chooser->calm = 0;
    chooser = NULL;
    ndx_fuse_savings = m->credit = 0;
    if (ndx_region_busy) Py_RETURN_FALSE;
    if (!ndx_fuse_patience || ndx_calls_are_deep() || ndx_is_traced()) return go_light();
    if (m->activity != ndx_fuse_activity) m->calm = 0;
    m->activity = ndx_fuse_activity;
    if (++m->calm <= ndx_fuse_patience) return go_fused(m);
    if (ndx_thread_has_boxes())
        return m->calm / BOXES_PATIENCE > ndx_fuse_patience ? go_light() : go_fused(m);
    uint64_t tick = coarse_tick();
    if (tick != m->tick) {
        m->tick = tick;
        m->stride = 0;
        return go_fused(m);
    }
    m->credit = m->stride / 8; /* so that slow turns are seen at once */
    m->stride = ndx_min(2 * m->stride + 1, 8 * LONGEST_STRIDE);
    Py_RETURN_FALSE;
}

bool ndx_gauge_stays_light(PyObject *gauge) {
    mark *m = (mark *)gauge;
    bool stays = m->credit > 0 && m->activity == ndx_fuse_activity && ndx_list_empty(&ndx_boxes);
    m->credit -= stays;
    return stays;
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

static PyObject *unpacked(mark *m, PyObject *value) {
    return PyTuple_CheckExact(value) ? Py_NewRef(value) : touch(m, value);
}

static PyObject *items(mark *m, PyObject *display) {
    return (void)m, ndx_make_parts_real(1, &display) ? Py_NewRef(display) : NULL;
}

PyObject *(*ndx_iterable_for)(PyObject *iterable, bool guards);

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
    {"real", real},
    {"touch", touch},
    {"escape", escape},
    {"return", returned},
    {"term", term},
    {"fresh", fresh},
    {"items", items},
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
    if (chooser == (mark *)self) chooser = NULL;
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
