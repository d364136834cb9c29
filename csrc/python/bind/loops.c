#include "python/bind/primitive.h"
#include "python/loops/helpers.h"
#include "python/loops/program.h"
#include "python/loops/site.h"

NDX_FAMILY(loops);

NDX_PRIMITIVE(effect, set_hush, "o") {
    if (!PyContext_CheckExact(a[0].object)) return ndx_refuse(NDX_ERR_TYPE, "expected a context");
    ndx_loop_set_hush(a[0].object);
    return true;
}

NDX_PRIMITIVE(object, set_warmth, "i") {
    int64_t before = ndx_loop_warmth;
    ndx_loop_warmth = ndx_max(ndx_min(a[0].integer, INT64_MAX / 2), 0);
    return PyLong_FromLongLong(before);
}

NDX_PRIMITIVE(glance, type_of, "o") { return PyLong_FromLongLong(ndx_type_of(a[0].object)); }

NDX_PRIMITIVE(object, instructions, "") {
    PyObject *names = PyList_New(0);
    for (int op = 0; names && op < NDX_INSTRUCTION_COUNT; op++)
        if (!ndx_append(names, PyUnicode_FromString(ndx_opcodes[op].name))) Py_CLEAR(names);
    return names;
}

NDX_PRIMITIVE(object, functions, "") {
    PyObject *names = PyList_New(0);
    for (const ndx_loop_function *each = ndx_loop_functions; names && each->name; each++)
        if (!ndx_append(names, PyUnicode_FromString(each->name))) Py_CLEAR(names);
    return names;
}

NDX_PRIMITIVE(object, helpers, "") { return ndx_helper_names(); }
