/* The hook that the profile and the check are made from. ndx/_core/fuse.pyi lists the events. */
#ifndef NDX_PYTHON_FUSE_OBSERVER_H
#define NDX_PYTHON_FUSE_OBSERVER_H

#include "python/binding.h"

extern PyObject *ndx_observer; /* or NULL */
extern bool ndx_observer_checks;

/* Calls the observer with a tuple, whose reference it takes. False with an exception. */
bool ndx_observer_call(PyObject *arguments);
/* Tells the observer, if there is one, of an event in the form of Py_BuildValue. */
#define NDX_OBSERVE(...) (NDX_LIKELY(!ndx_observer) || ndx_observer_call(Py_BuildValue(__VA_ARGS__)))

/* What ends a pass. `culprit` is borrowed, and may be NULL. */
typedef struct {
    const char *reason;
    PyObject *culprit;
} ndx_cause;

/* The time from which ndx_observe_pass counts, if anyone observes. */
double ndx_observer_clock(void);
bool ndx_observe_pass(ndx_cause cause, double start);
/* A "check" event for a vectorcall on real objects. */
bool ndx_observe_check(PyObject *function, PyObject *const *args, Py_ssize_t count, PyObject *names,
                       PyObject *result);

#endif
