/* Marks: the constants through which rewritten code reaches the core. `mark[value]` does one thing to a
 * value, and `-mark` one thing with none; an operator is the cheapest call that Python has.
 * ndx/_core/fuse.pyi lists their roles. */
#ifndef NDX_PYTHON_FUSE_MARKS_H
#define NDX_PYTHON_FUSE_MARKS_H

#include "python/binding.h"

/* Adds the type Mark. */
int ndx_marks_install(PyObject *module);

#endif
