/* ndx._core.indexing */
#include "python/bind/primitive.h"

#include "ops/index/mask.h"
#include "ops/index/take.h"
#include "python/array/subscript.h"
#include "sparse/sparse.h"

NDX_FAMILY(indexing);

NDX_PRIMITIVE(array, take, "Aak") {
    return (a[0].array->format ? ndx_sparse_take : ndx_take)(a[0].array, a[1].array, a[2].axis);
}

NDX_PRIMITIVE(array, take_flat, "aa") { return ndx_take_flat(a[0].array, a[1].array); }

NDX_PRIMITIVE(array, take_along_axis, "aak") {
    return ndx_take_along_axis(a[0].array, a[1].array, a[2].axis);
}

NDX_PRIMITIVE(effect, put, "aao") {
    return ndx_put(a[0].array, a[1].array, ndx_from_python_as(a[2].object, a[0].array->dtype));
}

NDX_PRIMITIVE(effect, put_along_axis, "aaok") {
    ndx_array *value = ndx_from_python_as(a[2].object, a[0].array->dtype);
    return ndx_put_along_axis(a[0].array, a[1].array, value, a[3].axis, NDX_SCATTER_SET);
}

NDX_PRIMITIVE(effect, add_at, "aow") {
    ndx_index index;
    return ndx_index_from_python(a[1].object, &index) && ndx_index_add(a[0].array, &index, a[2].array);
}

NDX_PRIMITIVE(array, flatnonzero, "a") { return ndx_flatnonzero(a[0].array); }
NDX_PRIMITIVE(array, argwhere, "a") { return ndx_argwhere(a[0].array); }

NDX_PRIMITIVE(object, nonzero, "a") {
    ndx_array *coordinates[NDX_MAX_NDIM];
    return ndx_nonzero(a[0].array, coordinates) ? ndx_wrap_all(a[0].array->ndim, coordinates) : NULL;
}
