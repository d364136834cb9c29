/* The variables of a running function. Python's public ways to them copy every variable, or keep each value
 * that is overwritten, so this reads the interpreter's own layout, for the versions whose layout it knows. */
#ifndef NDX_PYTHON_LOOPS_FRAMES_H
#define NDX_PYTHON_LOOPS_FRAMES_H

#include <Python.h>
#include <stdbool.h>

#if PY_VERSION_HEX < 0x030F0000 && !defined(Py_GIL_DISABLED)
#define NDX_KNOWS_FRAMES true
#else
#define NDX_KNOWS_FRAMES false
#endif

/* Borrowed, and NULL if it is unbound. */
PyObject *ndx_frame_get(PyFrameObject *frame, int index);
void ndx_frame_set(PyFrameObject *frame, int index, PyObject *value);

#endif
