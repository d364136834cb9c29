#include "python/fuse/box.h"

#include "engine/engine.h"

#include <frameobject.h>

ndx_link ndx_boxes = NDX_LIST_INIT(ndx_boxes);

static void leave_parent(ndx_box *box) {
    if (box->parent) box->parent->views--;
    Py_CLEAR(box->parent);
}

static int64_t count_pending(void) {
    int64_t count = 0;
    NDX_EACH (link, &ndx_boxes) {
        count += ndx_box_is_pending((PyObject *)NDX_CONTAINER(link, ndx_box, link));
    }
    return count;
}

/* The time of passes that ran to free the operands of a dying box. The observer is Python code, so it hears
 * of them only once a box is wanted. */
static _Thread_local double untold_seconds;

static void sweep(void) {
    int64_t pending = ndx_observer ? count_pending() : 0;
    double start = pending ? ndx_observer_clock() : 0;
    ndx_region_sweep();
    if (pending && ndx_observer && count_pending() < pending) untold_seconds += ndx_observer_clock() - start;
}

static void box_dealloc(PyObject *self) {
    ndx_box *box = (ndx_box *)self;
    ndx_link_remove(&box->link);
    if (box->array) ndx_array_release(box->array);
    leave_parent(box);
    if (!box->lent) Py_XDECREF(box->real);
    PyObject_Free(self);
    sweep();
}

PyTypeObject ndx_box_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "ndx._core.fuse.Box",
    .tp_basicsize = sizeof(ndx_box),
    .tp_dealloc = box_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_doc = "An array that fused code has yet to compute.",
};

PyObject *ndx_box_new(ndx_array *x) {
    ndx_box *box = PyObject_New(ndx_box, &ndx_box_type);
    if (!box) return NULL;
    ndx_list_append(&ndx_boxes, &box->link);
    box->thread = PyThread_get_thread_ident();
    box->array = ndx_array_retain(x);
    box->real = NULL;
    box->parent = NULL;
    box->views = 0;
    box->lent = false;
    return (PyObject *)box;
}

/* ---- Becoming real ---- */

static PyObject *view_of(PyObject *parent, const ndx_array *x) {
    PyObject *view = ndx_ndarray_at(x, PyArray_BYTES((PyArrayObject *)parent) + x->offset);
    if (view && PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef(parent)) < 0) Py_CLEAR(view);
    return view ? view : ndx_python_failed();
}

/* Inside a call, once the box is computed. */
static bool become_real(ndx_box *box) {
    if (box->real) return true;
    if (box->parent && !become_real(box->parent)) return false;
    box->real = box->parent ? view_of(box->parent->real, box->array) : ndx_region_hand_over(box->array);
    if (!box->real) return false;
    ndx_array_release(box->array);
    box->array = NULL;
    leave_parent(box);
    return true;
}

static bool compute(Py_ssize_t count, PyObject *const *objects, ndx_cause cause) {
    double start = ndx_observer_clock() - untold_seconds;
    bool untold = untold_seconds > 0;
    untold_seconds = 0;
    ndx_call call = ndx_region_open();
    ndx_stack pending = {0};
    bool ok = true;
    for (Py_ssize_t k = 0; ok && k < count; k++) {
        ndx_array *x = ndx_boxed(objects[k]);
        if (x && ndx_is_pending(x)) ok = ndx_array_hold(x) && ndx_stack_push(&pending, x);
    }
    ok = ok && ndx_wait(pending.count, (ndx_array **)pending.items);
    for (Py_ssize_t k = 0; ok && k < count; k++)
        if (ndx_is_box(objects[k])) ok = become_real((ndx_box *)objects[k]);
    return ndx_region_close(&call, ok) && ((!pending.count && !untold) || ndx_observe_pass(cause, start));
}

bool ndx_make_real(Py_ssize_t count, PyObject **objects, ndx_cause cause) {
    for (Py_ssize_t k = 0; k < count; k++) {
        if (ndx_boxed(objects[k]) && !compute(count - k, objects + k, cause)) return false;
        objects[k] = ndx_current(objects[k]);
    }
    return true;
}

void ndx_unbox_items(PyObject *display) {
    PyObject **all = PySequence_Fast_ITEMS(display);
    for (Py_ssize_t k = 0; k < PySequence_Fast_GET_SIZE(display); k++)
        if (ndx_current(all[k]) != all[k]) Py_SETREF(all[k], Py_NewRef(ndx_current(all[k])));
}

bool ndx_make_parts_real(Py_ssize_t count, PyObject *const *objects) {
    for (Py_ssize_t k = 0; k < count; k++) {
        if (!PyList_CheckExact(objects[k]) && !PyTuple_CheckExact(objects[k])) continue;
        Py_ssize_t left = PySequence_Fast_GET_SIZE(objects[k]);
        PyObject **items = PySequence_Fast_ITEMS(objects[k]);
        while (left && !ndx_boxed(*items)) left--, items++;
        if (left && !compute(left, items, (ndx_cause){"stored", NULL})) return false;
        ndx_unbox_items(objects[k]);
    }
    return true;
}

bool ndx_before_write(PyObject *ndarray) {
    if (NDX_LIKELY(!ndx_region_reads(ndarray)) || ndx_region_busy) return true;
    double start = ndx_observer_clock();
    ndx_call call = ndx_region_open();
    return ndx_region_close(&call, ndx_region_settle(ndarray, NULL)) &&
           ndx_observe_pass((ndx_cause){"write", NULL}, start);
}

/* ---- Barriers ---- */

PyObject *ndx_rewritten_note(PyCodeObject *code) {
    Py_ssize_t count = PyTuple_GET_SIZE(code->co_consts);
    PyObject *note = count ? PyTuple_GET_ITEM(code->co_consts, count - 1) : Py_None;
    bool is_ours = PyTuple_CheckExact(note) && PyTuple_GET_SIZE(note) == 4 &&
                   PyUnicode_CheckExact(PyTuple_GET_ITEM(note, 0)) &&
                   PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(note, 0), NDX_REWRITTEN) == 0;
    return is_ours ? note : NULL;
}

/* Replaces the real boxes among a frame's variables, and the others by `instead` unless that is NULL. */
static bool write_back(PyFrameObject *frame, PyObject *instead) {
    PyObject *locals = PyFrame_GetLocals(frame), *items = locals ? PyMapping_Items(locals) : NULL;
    bool ok = items;
    for (Py_ssize_t k = 0; ok && k < PyList_GET_SIZE(items); k++) {
        PyObject *item = PyList_GET_ITEM(items, k), *value = PyTuple_GET_ITEM(item, 1);
        if (!ndx_is_box(value) || (ndx_boxed(value) && !instead)) continue;
        ok = PyObject_SetItem(locals, PyTuple_GET_ITEM(item, 0),
                              ndx_boxed(value) ? instead : ndx_current(value)) == 0;
#if PY_VERSION_HEX >= 0x030E0000
        ((ndx_box *)value)->views++; /* the frame keeps what was overwritten, for as long as it lasts */
#endif
    }
    Py_XDECREF(items);
#if PY_VERSION_HEX < 0x030D0000
    if (ok) PyFrame_LocalsToFast(frame, 0);
    /* This copy of the variables stays with the frame, and would keep their values alive. */
    if (locals && Py_REFCNT(locals) == 2) PyDict_Clear(locals);
#endif
    Py_XDECREF(locals);
    return ok;
}

void ndx_abandon_frame(void) {
    PyObject *error[3];
    PyErr_Fetch(&error[0], &error[1], &error[2]);
    PyFrameObject *frame = PyEval_GetFrame();
    if (frame) write_back(frame, Py_None);
    PyErr_Restore(error[0], error[1], error[2]);
}

/* Whether anything holds a real box but the barrier's list, and the frames that it has left. */
static bool is_in_use(PyObject *box) { return Py_REFCNT(box) > 1 + ((ndx_box *)box)->views; }

static bool any_in_use(PyObject *boxes) {
    for (Py_ssize_t k = 0; k < PyList_GET_SIZE(boxes); k++)
        if (is_in_use(PyList_GET_ITEM(boxes, k))) return true;
    return false;
}

static bool write_back_all(PyObject *boxes) {
    PyFrameObject *frame = PyThreadState_GetFrame(PyThreadState_Get());
    bool ok = true;
    while (ok && frame && any_in_use(boxes)) {
        PyCodeObject *code = PyFrame_GetCode(frame);
        if (code->co_flags & CO_OPTIMIZED && ndx_rewritten_note(code)) ok = write_back(frame, NULL);
        Py_DECREF(code);
        Py_SETREF(frame, PyFrame_GetBack(frame));
    }
    Py_XDECREF(frame);
    return ok;
}

/* A box that only a frame's store of old values holds must not keep its ndarray alive. The interpreter's
 * stack may still borrow it, but only while the variable, which now has the ndarray, stays as it is. */
static void retire(ndx_box *box) {
    ndx_link_remove(&box->link);
    if (!box->views || is_in_use((PyObject *)box)) return;
    box->lent = true;
    Py_DECREF(box->real);
}

bool ndx_thread_has_boxes(void) {
    unsigned long thread = PyThread_get_thread_ident();
    NDX_EACH (link, &ndx_boxes) {
        if (NDX_CONTAINER(link, ndx_box, link)->thread == thread) return true;
    }
    return false;
}

bool ndx_barrier_now(ndx_cause cause) {
    if (ndx_region_defers && !ndx_region_run_writes()) return false;
    if (ndx_region_busy || !ndx_thread_has_boxes()) return true;
    unsigned long thread = PyThread_get_thread_ident();
    PyObject *boxes = PyList_New(0);
    bool ok = boxes;
    NDX_EACH (link, &ndx_boxes) {
        ndx_box *box = NDX_CONTAINER(link, ndx_box, link);
        if (ok && box->thread == thread) ok = PyList_Append(boxes, (PyObject *)box) == 0;
    }
    ok = ok && compute(PyList_GET_SIZE(boxes), PySequence_Fast_ITEMS(boxes), cause) && write_back_all(boxes);
    for (Py_ssize_t k = 0; ok && k < PyList_GET_SIZE(boxes); k++)
        retire((ndx_box *)PyList_GET_ITEM(boxes, k));
    Py_XDECREF(boxes);
    return ok;
}

/* ---- Views ---- */

static _Alignas(64) char nowhere[1];

PyObject *ndx_box_stand_in(PyObject *box) { return ndx_ndarray_at(ndx_boxed(box), nowhere); }

PyObject *ndx_box_view(PyObject *box, ndx_array *view) {
    ndx_box *parent = ((ndx_box *)box)->parent ? ((ndx_box *)box)->parent : (ndx_box *)box;
    ndx_box *result = view ? (ndx_box *)ndx_box_new(view) : NULL;
    if (result) {
        result->parent = (ndx_box *)Py_NewRef(parent);
        parent->views++;
    }
    return (PyObject *)result;
}

static PyObject *view_box(ndx_box *box, PyArrayObject *view) {
    int64_t offset = (intptr_t)PyArray_BYTES(view) - (intptr_t)nowhere;
    ndx_call call = ndx_region_open();
    ndx_array *x =
        ndx_array_view(box->array, offset, ndx_fusable_dtype(PyArray_DESCR(view)), PyArray_NDIM(view),
                       (const int64_t *)PyArray_DIMS(view), (const int64_t *)PyArray_STRIDES(view));
    PyObject *result = ndx_box_view((PyObject *)box, x);
    if (!ndx_region_close(&call, result)) Py_CLEAR(result);
    return result;
}

/* A view that is not for the engine. */
static PyObject *real_view(PyObject *box, PyArrayObject *view) {
    PyObject *real = ndx_real_object(box, "value needed");
    if (!real) return NULL;
    char *first = PyArray_BYTES((PyArrayObject *)real) + ((intptr_t)PyArray_BYTES(view) - (intptr_t)nowhere);
    PyObject *result = PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef(PyArray_DESCR(view)),
                                            PyArray_NDIM(view), PyArray_DIMS(view), PyArray_STRIDES(view),
                                            first, PyArray_FLAGS(view) & NPY_ARRAY_WRITEABLE, NULL);
    if (result && PyArray_SetBaseObject((PyArrayObject *)result, Py_NewRef(real)) < 0) Py_CLEAR(result);
    return result;
}

PyObject *ndx_box_answer(PyObject *box, PyObject *stand_in, PyObject *answer) {
    PyArrayObject *view = (PyArrayObject *)answer;
    if (answer == stand_in) {
        Py_SETREF(answer, Py_NewRef(box));
    } else if (answer && PyArray_CheckExact(answer) && PyArray_BASE(view) == stand_in) {
        /* A small part is seldom the only one: a loop over rows would plan a pass for each. And the bytes of
         * a tiny result move when it becomes real. */
        const ndx_array *x = ndx_boxed(box);
        bool fuses = x && ndx_ndarray_size(answer) > x->size / 16 && PyArray_NDIM(view) &&
                     PyArray_NDIM(view) <= NDX_MAX_NDIM && !x->storage->embedded && PyArray_ISWRITEABLE(view);
        Py_SETREF(answer, fuses ? view_box((ndx_box *)box, view) : real_view(box, view));
    }
    Py_DECREF(stand_in);
    return answer;
}
