/* Python's index expressions as the core's. */
#ifndef NDX_PYTHON_SUBSCRIPT_H
#define NDX_PYTHON_SUBSCRIPT_H

#include "python/binding.h"

#include "ops/index/index.h"

/* Reads whatever NumPy takes between brackets. Only inside a call, which holds the arrays. */
bool ndx_index_from_python(PyObject *object, ndx_index *index);

#endif
