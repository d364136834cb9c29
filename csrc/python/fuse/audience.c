#include "python/fuse/audience.h"

#include "python/fuse/callees.h"
#include "python/interop/gate.h"

static PyObject *listens, *warnings, *filters_name;
static PyObject *deaf_filters;     /* the last that were found to ask for nothing, as a tuple */
static PyObject *get_monitor_tool; /* sys.monitoring.get_tool, where there is one */

bool ndx_audience_install(PyObject *function) {
    Py_XSETREF(listens, Py_NewRef(function));
    PyObject *monitoring = PySys_GetObject("monitoring");
    return warnings ||
           ((filters_name = PyUnicode_InternFromString("filters")) &&
            (!monitoring || (get_monitor_tool = PyObject_GetAttrString(monitoring, "get_tool"))) &&
            (warnings = PyImport_ImportModule("warnings")));
}

/* Takes the reference to `answer`. */
static int truth_of(PyObject *answer) {
    int truth = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    return truth;
}

static int is_debugged(void) {
    if (ndx_is_traced()) return 1;
    return get_monitor_tool ? truth_of(PyObject_CallOneArg(get_monitor_tool, Py_False)) : 0; /* tool 0 */
}

static bool are_known_deaf(PyObject *filters) {
    if (!deaf_filters || PyList_GET_SIZE(filters) != PyTuple_GET_SIZE(deaf_filters)) return false;
    for (Py_ssize_t k = 0; k < PyList_GET_SIZE(filters); k++)
        if (PyList_GET_ITEM(filters, k) != PyTuple_GET_ITEM(deaf_filters, k)) return false;
    return true;
}

static int filters_listen(void) {
    PyObject *filters = warnings ? PyDict_GetItem(PyModule_GetDict(warnings), filters_name) : NULL;
    if (!filters || !PyList_Check(filters) || NDX_LIKELY(are_known_deaf(filters))) return 0;
    if (!(filters = PyList_AsTuple(filters))) return -1;
    PyObject *answer = PyObject_CallOneArg(listens, filters);
    if (answer == Py_None) Py_XSETREF(deaf_filters, Py_NewRef(filters));
    Py_DECREF(filters);
    return truth_of(answer);
}

int ndx_has_audience(void) {
    ndx_verdict verdict = NDX_LIKELY(ndx_gate_is_quiet()) ? NDX_ADMITTED : ndx_gate_inspect(NULL, 0);
    if (verdict != NDX_ADMITTED) return verdict == NDX_RAISED ? -1 : 1;
    int debugged = is_debugged();
    return debugged ? debugged : filters_listen();
}
