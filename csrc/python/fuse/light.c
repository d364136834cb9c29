#include "python/fuse/light.h"

#include "python/fuse/callees.h"
#include "python/fuse/hand.h"
#include "python/fuse/known.h"
#include "python/fuse/gauge.h"

/* A bound method that only the interpreter's stack holds can be reused. Later versions borrow such
 * references. */
static PyObject *bind(PyObject *twin, PyObject *callable, PyObject *self) {
    if (PY_VERSION_HEX >= 0x030E0000 || !PyMethod_Check(callable) || Py_REFCNT(callable) > 1 ||
        ((PyMethodObject *)callable)->im_weakreflist) {
        Py_SETREF(twin, PyMethod_New(twin, self));
        return twin;
    }
    Py_SETREF(((PyMethodObject *)callable)->im_func, twin);
    return Py_NewRef(callable);
}

static bool needs_no_look(PyObject *function, PyObject *name) {
    PyObject *callee = PyDict_GetItem(PyFunction_GET_GLOBALS(function), name);
    if (!callee || !PyCFunction_CheckExact(callee)) return callee == function;
    const ndx_known *known = ndx_known_for(callee);
    return !known || !ndx_known_computes(known);
}

/* Whether the original is to run, in which case it has had its turn of the gauge. */
static bool rests(const ndx_callee *callee) {
    PyObject *inert = callee->inert;
    if (!inert) return false;
    for (Py_ssize_t k = 1; k < PyTuple_GET_SIZE(inert); k++)
        if (!needs_no_look(callee->function, PyTuple_GET_ITEM(inert, k))) return false;
    return ndx_gauge_stays_light(PyTuple_GET_ITEM(inert, 0));
}

PyObject *ndx_light_callee(PyObject *callable) {
    if (!PyFunction_Check(callable) && !PyMethod_Check(callable)) {
        const ndx_known *known = ndx_known_for(callable);
        if (known)
            return ndx_known_computes(known) ? ndx_hand_new(callable, NDX_HAND_USES, (ndx_site){0})
                                             : Py_NewRef(callable);
    }
    ndx_callee callee;
    if (!ndx_find_callee(callable, false, &callee)) return NULL;
    if (!callee.twin || rests(&callee)) {
        Py_XDECREF(callee.twin);
        return Py_NewRef(callable);
    }
    if (!callee.self) return callee.twin;
    if (!callee.constructs) return bind(callee.twin, callable, callee.self);
    Py_DECREF(callee.twin);
    return ndx_hand_new(callable, NDX_HAND_USES, (ndx_site){0});
}
