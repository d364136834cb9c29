/* The functions that fused code knows: those that the engine can stand in for, and those that are *pure*,
 * which need no barrier. ndx/_fuse/known.py says which is which. */
#ifndef NDX_PYTHON_FUSE_KNOWN_H
#define NDX_PYTHON_FUSE_KNOWN_H

#include "python/fuse/work.h"

typedef struct ndx_known ndx_known;

/* `positional` is how many positional arguments it takes before one that it may write. Raises on failure. */
bool ndx_know(PyObject *function, const char *kind, const char *detail, int positional);
/* A pure function, for which one of ndx/_fuse/substitutes.py stands in on large arrays. */
bool ndx_know_substitute(PyObject *function, const char *kind, PyObject *substitute, int positional);
/* A built-in method is the same whether it is bound or not. NULL if it is unknown. */
const ndx_known *ndx_known_for(PyObject *function);
/* Whether the light version must look at its arguments too. */
bool ndx_known_computes(const ndx_known *known);
/* Whether it is Python's `sum`. */
bool ndx_known_sums(const ndx_known *known);
/* Whether it may be given a list or a tuple that holds boxes. */
bool ndx_known_takes_parts(const ndx_known *known);

/* A vectorcall of any function that is not followed; `known` may be NULL. `args` may hold boxes, and is
 * scratch, with one more free place before it. */
PyObject *ndx_call_unfollowed(const ndx_known *known, PyObject *function, PyObject **args, Py_ssize_t count,
                              PyObject *names, ndx_site site);

/* Tells the observer to check a result against `function`. Takes the reference to `result`. */
PyObject *ndx_checked(PyObject *result, PyObject *function, PyObject **args, Py_ssize_t count,
                      PyObject *names);

#endif
