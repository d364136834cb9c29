/* ndx._core.indexing */
#include "python/bind/primitive.h"

#include "ops/index/mask.h"
#include "ops/index/take.h"
#include "python/array/subscript.h"
#include "sparse/sparse.h"

static ndx_array *take(const ndx_arg *a) {
    return (a[0].array->format ? ndx_sparse_take : ndx_take)(a[0].array, a[1].array, a[2].axis);
}

static ndx_array *take_along_axis(const ndx_arg *a) {
    return ndx_take_along_axis(a[0].array, a[1].array, a[2].axis);
}

static bool put(const ndx_arg *a) {
    return ndx_put(a[0].array, a[1].array, ndx_from_python_as(a[2].object, a[0].array->dtype));
}

static bool put_along_axis(const ndx_arg *a) {
    ndx_array *value = ndx_from_python_as(a[2].object, a[0].array->dtype);
    return ndx_put_along_axis(a[0].array, a[1].array, value, a[3].axis, NDX_SCATTER_SET);
}

static bool add_at(const ndx_arg *a) {
    ndx_index index;
    return ndx_index_from_python(a[1].object, &index) && ndx_index_add(a[0].array, &index, a[2].array);
}

static ndx_array *flatnonzero(const ndx_arg *a) { return ndx_flatnonzero(a[0].array); }
static ndx_array *argwhere(const ndx_arg *a) { return ndx_argwhere(a[0].array); }

static PyObject *nonzero(const ndx_arg *a) {
    ndx_array *coordinates[NDX_MAX_NDIM];
    return ndx_nonzero(a[0].array, coordinates) ? ndx_wrap_all(a[0].array->ndim, coordinates) : NULL;
}

static const ndx_primitive primitives[] = {
    {"take", "Aak", .array = take},       {"take_along_axis", "aak", .array = take_along_axis},
    {"put", "aao", .effect = put},        {"put_along_axis", "aaok", .effect = put_along_axis},
    {"add_at", "aow", .effect = add_at},  {"flatnonzero", "a", .array = flatnonzero},
    {"argwhere", "a", .array = argwhere}, {"nonzero", "a", .object = nonzero},
};
NDX_FAMILY(indexing, primitives)
