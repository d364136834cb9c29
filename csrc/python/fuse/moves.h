/* NumPy's functions that only move elements: rolls, pads and joins. All are exact (work.h). */
#ifndef NDX_PYTHON_FUSE_MOVES_H
#define NDX_PYTHON_FUSE_MOVES_H

#include "python/fuse/work.h"

/* The number of the function with this name, or -1. */
int ndx_move_named(const char *name);
/* Takes the arguments of a vectorcall. A list or a tuple of arrays to join may hold boxes. */
PyObject *ndx_work_move(int move, PyObject *const *args, Py_ssize_t count, PyObject *names, ndx_site site);

#endif
