/* Hands. Rewritten code puts the left operand of each operation in a hand, and leaves the operation as it
 * was: `a + b` becomes `mark[a] + b`, and likewise for subscripts, attributes and calls. So Python keeps
 * the order of evaluation and the places of errors, and always asks the hand first. A hand serves for that
 * one operation: it gives it to the engine, or does it on real objects, after a barrier if they are not
 * plain. */
#ifndef NDX_PYTHON_FUSE_HAND_H
#define NDX_PYTHON_FUSE_HAND_H

#include "python/fuse/work.h"

typedef enum {
    NDX_HAND_USES,    /* the operation as it is written */
    NDX_HAND_UPDATES, /* an operator works in place; an item or attribute comes in such a hand */
    NDX_HAND_CALLS,   /* an attribute comes in a hand, to be called */
} ndx_grip;

extern PyTypeObject ndx_hand_type;

PyObject *ndx_hand_new(PyObject *object, ndx_grip grip, ndx_site site);
/* A vectorcall from fused code, or from light code or outside if the site has no weight. */
PyObject *ndx_hand_call(PyObject *callable, PyObject *self, PyObject *const *args, Py_ssize_t count,
                        PyObject *names, ndx_site site);
/* Whether the running frame is a generator's, whose terms a hand is adding up. */
bool ndx_is_being_summed(void);

#endif
