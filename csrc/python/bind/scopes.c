/* The functions of ndx._core.scopes. module.c adds its types. */
#include "python/bind/primitive.h"
#include "python/scopes.h"

#include "base/memory.h"
#include "ops/fft.h"

static bool configure(const ndx_arg *a) {
    if (!PyUnicode_CheckExact(a[0].object)) return ndx_refuse(NDX_ERR_TYPE, "configure: needs a str");
    ndx_place_skip(a[0].object);
    ndx_scope_set_limit_parser(a[1].object);
    return true;
}

static PyObject *memory(const ndx_arg *Py_UNUSED(a)) {
    const ndx_scope *root = ndx_scope_root();
    return Py_BuildValue("LLLL", (long long)root->live_bytes, (long long)root->peak_bytes,
                         (long long)ndx_cache_bytes(), (long long)ndx_owned_handles);
}

static PyObject *trim(const ndx_arg *Py_UNUSED(a)) {
    ndx_fft_cache_clear();
    return PyLong_FromLongLong(ndx_cache_trim());
}

static PyObject *set_cache_limit(const ndx_arg *a) {
    if (a[0].integer < 0) return ndx_fail(NDX_ERR_VALUE, "a limit cannot be negative");
    int64_t previous = ndx_cache_limit();
    ndx_cache_set_limit(a[0].integer);
    return PyLong_FromLongLong(previous);
}

static PyObject *bytes_text(const ndx_arg *a) {
    return PyUnicode_FromString(ndx_bytes_label(a[0].integer).text);
}

static PyObject *innermost(const ndx_arg *Py_UNUSED(a)) {
    return ndx_scope_to_python(ndx_scope_paying ? ndx_scope_paying : ndx_scope_root());
}

static PyObject *inherited_owner(const ndx_arg *a) {
    ndx_scope *owner = ndx_owner_inherited(&a[0].object, 1);
    return owner ? ndx_scope_to_python(owner) : Py_NewRef(Py_None);
}

static const ndx_primitive primitives[] = {
    {"configure", "oo", .effect = configure},
    {"memory", "", .object = memory},
    {"trim", "", .object = trim},
    {"set_cache_limit", "i", .object = set_cache_limit},
    {"bytes_text", "i", .object = bytes_text},
    {"innermost", "", .object = innermost},
    {"inherited_owner", "o", .object = inherited_owner},
};

NDX_FAMILY(scopes, primitives)
