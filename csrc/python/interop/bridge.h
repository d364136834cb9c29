/* The usual call over the bridge, whose arguments are a few arrays and numbers. ndx/_interop/bridge.py does
 * any other. */
#ifndef NDX_PYTHON_BRIDGE_H
#define NDX_PYTHON_BRIDGE_H

#include "python/binding.h"

typedef struct {
    PyObject *errstate, *ignoring; /* NumPy's context variable, and its value when all is ignored */
    PyObject *adopt;               /* (result, args, views), for a result that is not simply a new array */
    PyObject *otherwise;           /* (function, args, kwargs) */
} ndx_bridge;

/* Runs `function` on NumPy views of the arguments, and returns its arrays as ndx arrays. Outside any call. */
PyObject *ndx_bridge_call(const ndx_bridge *bridge, PyObject *function, PyObject *args, PyObject *kwargs);

#endif
