/* Who would notice that the engine did a piece of work, and NumPy did not: an `errstate` or a filter of
 * warnings that asks to hear of floating-point errors, or a debugger, which would meet boxes. */
#ifndef NDX_PYTHON_FUSE_AUDIENCE_H
#define NDX_PYTHON_FUSE_AUDIENCE_H

#include "python/binding.h"

/* listens(filters) says whether a tuple of warnings' filters asks for a floating-point warning that NumPy
 * would give now, or is None if they ask for none whatever the errstate. Raises on failure. */
bool ndx_audience_install(PyObject *listens);
/* 1 if there is any such, and -1 with an exception. */
int ndx_has_audience(void);

#endif
