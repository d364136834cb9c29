/* Following calls. A function that is followed has a *twin*: a function with the rewritten code, and the same
 * globals, cells and defaults. */
#ifndef NDX_PYTHON_FUSE_CALLEES_H
#define NDX_PYTHON_FUSE_CALLEES_H

#include "python/fuse/work.h"

/* What `fuse` returns (entry.c). Its `target` is followed wherever it comes from. */
typedef struct {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    PyObject *target, *dict, *weakrefs;
} ndx_fused;

extern PyTypeObject *ndx_fused_type;

/* rewriter(function, decorated) gives the rewritten code, None if there is none, or False if the function is
 * not to be followed for now. Raises on failure. */
bool ndx_callees_install(PyObject *rewriter);
/* Has the rewriter asked again about the functions that were not to be followed. */
void ndx_callees_reconsider(void);
/* Drops the twins, which the collector cannot see: all, or those of closures, which are apt to die young. */
void ndx_callees_forget(bool all);

/* Under a debugger the original code runs. */
NDX_INLINE bool ndx_is_traced(void) { return PyThreadState_Get()->c_tracefunc; }

/* Has a function's twin run in its place when other code calls it, and returns the function. Nothing about it
 * changes that Python can see. Python 3.11 passes the hook by in a plain call from Python code. */
PyObject *ndx_hook(PyObject *function);
/* Has the hooks of the functions with these globals do nothing, and all others work again. */
void ndx_rest_hooks(PyObject *globals);
/* A vectorcall that meets a hook only if such a plain call would. `args` has a free place before it. */
PyObject *ndx_call_as_python_would(PyObject *callable, PyObject **args, Py_ssize_t count, PyObject *names);
/* Tells the gauges of large arguments, so that the callee starts in its fused version. */
void ndx_notice_arguments(PyObject *const *args, Py_ssize_t count);

typedef struct {
    PyObject *twin; /* a new reference, or NULL if the call is not followed */
    PyObject *self; /* borrowed: the first argument, or the class to make one of; or NULL */
    /* Borrowed: what light.h needs, if the function is inert and Python's own call of it meets no twin. */
    PyObject *inert, *function;
    bool constructs;
} ndx_callee;

/* False with an exception. */
bool ndx_find_callee(PyObject *callable, bool decorated, ndx_callee *callee);
/* A vectorcall of a callee. `args` may hold boxes, and is scratch, with one more free place before it. The
 * result may be a box if `takes_box`. */
PyObject *ndx_call_callee(const ndx_callee *callee, PyObject **args, Py_ssize_t count, PyObject *names,
                          bool takes_box);
/* Whether the running function may return a box. */
bool ndx_caller_takes_box(void);
/* Whether so many such calls are on the C stack that the next ones had better be Python's own. */
bool ndx_calls_are_deep(void);

#endif
