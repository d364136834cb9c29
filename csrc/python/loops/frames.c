#define Py_BUILD_CORE_MODULE
#include "python/loops/frames.h"

#if !NDX_KNOWS_FRAMES

PyObject *ndx_frame_get(PyFrameObject *frame, int index) { return (void)frame, (void)index, NULL; }
void ndx_frame_set(PyFrameObject *frame, int index, PyObject *value) {
    (void)frame, (void)index, (void)value;
}

#elif PY_VERSION_HEX >= 0x030E0000

#include <internal/pycore_frame.h>
#include <internal/pycore_interpframe_structs.h>
#include <internal/pycore_stackref.h>

PyObject *ndx_frame_get(PyFrameObject *frame, int index) {
    _PyStackRef variable = frame->f_frame->localsplus[index];
    return PyStackRef_IsNull(variable) ? NULL : PyStackRef_AsPyObjectBorrow(variable);
}

void ndx_frame_set(PyFrameObject *frame, int index, PyObject *value) {
    _PyStackRef old = frame->f_frame->localsplus[index];
    frame->f_frame->localsplus[index] = PyStackRef_FromPyObjectNew(value);
    PyStackRef_XCLOSE(old);
}

#else

#include <internal/pycore_frame.h>

PyObject *ndx_frame_get(PyFrameObject *frame, int index) { return frame->f_frame->localsplus[index]; }

void ndx_frame_set(PyFrameObject *frame, int index, PyObject *value) {
    Py_XSETREF(frame->f_frame->localsplus[index], Py_NewRef(value));
}

#endif
