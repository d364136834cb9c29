/* NumPy's functions that only move elements: rolls, pads, joins, gathers and grids. All are exact (work.h).
 */
#ifndef NDX_PYTHON_FUSE_MOVES_H
#define NDX_PYTHON_FUSE_MOVES_H

#include "python/fuse/work.h"

/* The number of the function with this name, or -1. */
int ndx_move_named(const char *name);
/* Takes the arguments of a vectorcall. A list or a tuple of arrays to join may hold boxes. */
PyObject *ndx_work_move(int move, PyObject *const *args, Py_ssize_t count, PyObject *names, ndx_site site);
/* x[key], for an array of positions or a tuple of them. */
PyObject *ndx_work_gather(PyObject *x, PyObject *key);

#endif
