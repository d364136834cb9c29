/* The way into fused code from outside: the type of what `fuse` returns. It adds no frame to a traceback. */
#ifndef NDX_PYTHON_FUSE_ENTRY_H
#define NDX_PYTHON_FUSE_ENTRY_H

#include "python/binding.h"

/* Readies everything in this folder, and adds its types to the module ndx._core.fuse. */
int ndx_fuse_install(PyObject *module);
/* compute(result) waits for the ndx arrays in a result, and reduce(fused) is its __reduce__. */
void ndx_fuse_set_helpers(PyObject *compute, PyObject *reduce);

#endif
