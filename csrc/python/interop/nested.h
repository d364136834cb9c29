/* Nested sequences, made safe for NumPy to read.
 *
 * NumPy keeps pointers into the caller's lists while it runs their items' Python code, so an item that
 * changes a list crashes it. It also walks every path through a list that holds itself twice. */
#ifndef NDX_PYTHON_NESTED_H
#define NDX_PYTHON_NESTED_H

#include "python/binding.h"

/* A new reference to `object` if reading it runs no Python code, and else to a copy of its nest that nobody
 * else can reach. NULL with ValueError if it is deeper than an array can be. */
PyObject *ndx_steady(PyObject *object);

#endif
