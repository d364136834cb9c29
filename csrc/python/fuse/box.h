/* Boxes: the pending values of fused code, which nothing else ever sees.
 *
 * A box lives in the temporaries and plain locals of rewritten code. It stands for one ndarray, which it
 * becomes at most once; a view's box becomes a view of its parent's ndarray. A *barrier* does that for all
 * the thread's boxes together, and puts the ndarrays in their place in the frames. After it, any code may
 * run.
 *
 * None of this is for use inside a call (binding.h), and its errors are Python's. */
#ifndef NDX_PYTHON_FUSE_BOX_H
#define NDX_PYTHON_FUSE_BOX_H

#include "python/fuse/observer.h"
#include "python/fuse/region.h"

typedef struct ndx_box {
    PyObject_HEAD
    ndx_link link; /* in ndx_boxes, until a barrier has taken it out of the frames */
    unsigned long thread;
    ndx_array *array;       /* until it is real */
    PyObject *real;         /* the ndarray, once it is */
    struct ndx_box *parent; /* of a view, until it is real: the box that is no view */
    int views;              /* boxes whose parent this is */
    bool lent;              /* `real` is kept alive by a frame, and not by this */
} ndx_box;

extern PyTypeObject ndx_box_type;
extern ndx_link ndx_boxes;

NDX_INLINE bool ndx_is_box(PyObject *object) { return Py_IS_TYPE(object, &ndx_box_type); }
/* The ndarray of a box that has one, else the object itself; borrowed. */
NDX_INLINE PyObject *ndx_current(PyObject *object) {
    return ndx_is_box(object) && ((ndx_box *)object)->real ? ((ndx_box *)object)->real : object;
}
/* The engine's array, if this is a box that is not real yet. */
NDX_INLINE ndx_array *ndx_boxed(PyObject *object) {
    return ndx_is_box(object) ? ((ndx_box *)object)->array : NULL;
}

NDX_INLINE bool ndx_box_is_pending(PyObject *object) {
    return ndx_boxed(object) && ndx_is_pending(ndx_boxed(object));
}

/* A box for a new result, which fills its storage. */
PyObject *ndx_box_new(ndx_array *x);
/* A box for a view of the array in `box`, whose storage is not embedded. NULL passes through. */
PyObject *ndx_box_view(PyObject *box, ndx_array *view);

/* Replaces each box among these borrowed references by its ndarray, computing them together. The box keeps
 * the ndarray alive. */
bool ndx_make_real(Py_ssize_t count, PyObject **objects, ndx_cause cause);
/* The same for one; NULL with an exception. */
NDX_INLINE PyObject *ndx_real_object(PyObject *object, const char *reason) {
    return !ndx_is_box(object) || ndx_make_real(1, &object, (ndx_cause){reason, NULL}) ? object : NULL;
}

/* Puts their ndarrays in the place of the real boxes in a new list or tuple. */
void ndx_unbox_items(PyObject *display);
/* The same for all the boxes in those of the objects that are lists or tuples, computing them together. */
bool ndx_make_parts_real(Py_ssize_t count, PyObject *const *objects);

/* Whether a barrier plainly has nothing to do. */
NDX_INLINE bool ndx_nothing_waits(void) { return ndx_list_empty(&ndx_boxes) && !ndx_region_defers; }
/* Call before NumPy reads a plain object, or the ndarray of a box. */
NDX_INLINE bool ndx_before_read(PyObject *object) {
    return NDX_LIKELY(!ndx_region_defers) || !ndx_region_writes(ndx_current(object)) ||
           ndx_region_run_writes();
}

bool ndx_thread_has_boxes(void);
bool ndx_barrier_now(ndx_cause cause);
NDX_INLINE bool ndx_barrier(const char *reason, PyObject *culprit) {
    return NDX_LIKELY(ndx_nothing_waits()) || ndx_barrier_now((ndx_cause){reason, culprit});
}
/* A barrier, unless `object` is a box or plain, and then that. */
NDX_INLINE bool ndx_barrier_for(PyObject *object) {
    if (NDX_LIKELY(ndx_nothing_waits())) return true;
    if (ndx_is_box(object) || ndx_is_plain(object)) return ndx_before_read(object);
    return ndx_barrier_now((ndx_cause){"unknown type", (PyObject *)Py_TYPE(object)});
}
/* Leaves no box in the running frame, which an exception is leaving: those that are not real become None. */
void ndx_abandon_frame(void);
/* Call before NumPy writes an ndarray. */
bool ndx_before_write(PyObject *ndarray);

/* An ndarray with the layout of a box that is not real, and no memory: NumPy can take its views and tell its
 * shape, but must not read it. */
PyObject *ndx_box_stand_in(PyObject *box);
/* What NumPy would have made of the box, given what it made of the stand-in. Takes both references. */
PyObject *ndx_box_answer(PyObject *box, PyObject *stand_in, PyObject *answer);

/* Rewritten code has one more constant, its last: (NDX_REWRITTEN, the positional parameters that take boxes
 * as bits, the names of those, None or what light.h needs). Returns that tuple, or NULL for other code. */
#define NDX_REWRITTEN "<rewritten by ndx>"
PyObject *ndx_rewritten_note(PyCodeObject *code);

#endif
