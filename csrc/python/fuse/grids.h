/* NumPy's functions that make coordinates. They are rows of moves.c, and get their arguments in the order of
 * the parameters, with NULL for those not given. All are exact (work.h). */
#ifndef NDX_PYTHON_FUSE_GRIDS_H
#define NDX_PYTHON_FUSE_GRIDS_H

#include "python/fuse/work.h"

/* start, stop, step, dtype */
PyObject *ndx_work_arange(PyObject *const *given, ndx_site site);
/* start, stop, num, endpoint */
PyObject *ndx_work_linspace(PyObject *const *given, ndx_site site);
/* Two or three vectors, and `indexing` in the fourth place. */
PyObject *ndx_work_meshgrid(PyObject *const *given, ndx_site site);

#endif
