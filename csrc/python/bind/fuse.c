#include "engine/engine.h"
#include "python/bind/primitive.h"
#include "python/fuse/audience.h"
#include "python/fuse/callees.h"
#include "python/fuse/entry.h"
#include "python/fuse/known.h"
#include "python/fuse/gauge.h"

NDX_FAMILY(fuse);

NDX_PRIMITIVE(effect, configure, "oooo") {
    ndx_fuse_set_helpers(a[1].object, a[2].object);
    return ndx_callees_install(a[0].object) && ndx_audience_install(a[3].object);
}

NDX_PRIMITIVE(effect, know, "otti") { return ndx_know(a[0].object, a[1].text, a[2].text, (int)a[3].integer); }

NDX_PRIMITIVE(effect, know_substitute, "otoi") {
    return ndx_know_substitute(a[0].object, a[1].text, a[2].object, (int)a[3].integer);
}

NDX_PRIMITIVE(effect, vouch, "aa") {
    ndx_array *x = ndx_readable(a[0].array), *theirs = ndx_readable(a[1].array);
    if (!x || !theirs) return false;
    bool is_square = x->dtype == theirs->dtype && ndx_dtype_is(x->dtype, NDX_COMPLEX);
    bool is_cast = ndx_dtype_is(x->dtype, NDX_FLOAT) && ndx_dtype_is(theirs->dtype, NDX_INTEGER);
    if (x->ndim != 1 || !ndx_same_shape(x, theirs) || !(is_square || is_cast))
        return ndx_refuse(NDX_ERR_VALUE, "vouch: needs a vector, and its complex square or its integers");
    ndx_work_vouch(x, theirs);
    return true;
}

NDX_PRIMITIVE(effect, reconsider, "") {
    ndx_callees_reconsider();
    return !PyErr_Occurred();
}

NDX_PRIMITIVE(effect, rest_hooks, "o") {
    ndx_rest_hooks(a[0].object);
    return true;
}

/* For gc.callbacks. */
NDX_PRIMITIVE(effect, forget_twins, "to") {
    PyObject *generation = PyDict_Check(a[1].object) ? PyDict_GetItemString(a[1].object, "generation") : NULL;
    if (strcmp(a[0].text, "start") == 0 && generation) ndx_callees_forget(PyLong_AsLong(generation) == 2);
    return !PyErr_Occurred();
}

static PyObject *exchange(int64_t *setting, int64_t value, int64_t most) {
    if (value < 0) return ndx_fail(NDX_ERR_VALUE, "the setting cannot be negative");
    int64_t before = *setting;
    *setting = ndx_min(value, most);
    ndx_fuse_activity++; /* so that every gauge looks again */
    return PyLong_FromLongLong(before);
}

NDX_PRIMITIVE(object, set_threshold, "i") {
    return exchange(&ndx_fuse_threshold, a[0].integer, INT64_MAX / 64);
}
NDX_PRIMITIVE(object, set_patience, "i") { return exchange(&ndx_fuse_patience, a[0].integer, INT64_MAX); }

NDX_PRIMITIVE(effect, observe, "ob") {
    ndx_observer_checks = a[0].object != Py_None && a[1].flag;
    ndx_fuse_activity++;
    Py_XSETREF(ndx_observer, a[0].object == Py_None ? NULL : Py_NewRef(a[0].object));
    return true;
}

NDX_PRIMITIVE(object, get_observer, "") { return Py_NewRef(ndx_observer ? ndx_observer : Py_None); }
