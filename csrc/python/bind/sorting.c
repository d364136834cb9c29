/* ndx._core.sorting: sorts, searches, sets and scans. */
#include "python/bind/primitive.h"

#include "ops/interpolate.h"
#include "ops/scan.h"
#include "ops/sets.h"
#include "ops/sort.h"
#include "ops/view.h"

NDX_FAMILY(sorting);

/* A first argument and its axis. None means the flattened array, and so do 0 and -1 if the operation takes
 * a 0-d array for a vector, as some of NumPy's do. `x` is NULL after an error. */
typedef struct {
    ndx_array *x;
    int axis;
} lane;

static lane lane_of(ndx_array *x, PyObject *axis, bool takes_0d) {
    if (axis == Py_None || (takes_0d && !x->ndim)) x = x->ndim == 1 ? x : ndx_ravel(x);
    int64_t given = 0;
    if (!x || (axis != Py_None && !ndx_int_from_python(axis, &given))) return (lane){NULL, 0};
    int checked = ndx_axis_check(given, x->ndim);
    return (lane){checked < 0 ? NULL : x, checked};
}

NDX_PRIMITIVE(array, sort, "aob") {
    lane l = lane_of(a[0].array, a[1].object, false);
    return ndx_sort(l.x, l.axis, a[2].flag);
}

NDX_PRIMITIVE(array, argsort, "aob") {
    lane l = lane_of(a[0].array, a[1].object, true);
    return ndx_argsort(l.x, l.axis, a[2].flag);
}

NDX_PRIMITIVE(array, partition, "aao") {
    lane l = lane_of(a[0].array, a[2].object, false);
    return ndx_partition(l.x, a[1].array, l.axis);
}

NDX_PRIMITIVE(array, argpartition, "aao") {
    lane l = lane_of(a[0].array, a[2].object, true);
    return ndx_argpartition(l.x, a[1].array, l.axis);
}

NDX_PRIMITIVE(object, top_k, "aiob") {
    lane l = lane_of(a[0].array, a[2].object, true);
    ndx_results top = ndx_top_k(l.x, a[1].integer, l.axis, a[3].flag);
    return top.count ? ndx_wrap_all(2, top.at) : NULL;
}

NDX_PRIMITIVE(array, cumulative_sum, "aodb") {
    lane l = lane_of(a[0].array, a[1].object, true);
    return ndx_cumulative(ndx_before_cast(l.x, a[2].dtype), l.axis, a[2].dtype, a[3].flag, false);
}

NDX_PRIMITIVE(array, cumulative_prod, "aodb") {
    lane l = lane_of(a[0].array, a[1].object, true);
    return ndx_cumulative(ndx_before_cast(l.x, a[2].dtype), l.axis, a[2].dtype, a[3].flag, true);
}

NDX_PRIMITIVE(array, searchsorted, "aabn") {
    return ndx_searchsorted(a[0].array, a[1].array, a[2].flag, a[3].array ? &a[3].array : NULL);
}

NDX_PRIMITIVE(array, interp, "aaann") {
    return ndx_interpolate(a[0].array, a[1].array, a[2].array, (ndx_array *[]){a[3].array, a[4].array});
}

NDX_PRIMITIVE(array, isin, "aa") { return ndx_isin(a[0].array, a[1].array); }

NDX_PRIMITIVE(object, unique, "abbbb") {
    ndx_array *results[NDX_UNIQUE_RESULTS];
    int count = ndx_unique(a[0].array, a[1].flag, (bool[]){true, a[2].flag, a[3].flag, a[4].flag}, results);
    return count ? ndx_wrap_all(count, results) : NULL;
}

NDX_PRIMITIVE(array, bincount, "ani") {
    return ndx_bincount(a[0].array, a[1].array ? &a[1].array : NULL, a[2].integer, true);
}

NDX_PRIMITIVE(array, tally, "ani") {
    return ndx_bincount(a[0].array, a[1].array ? &a[1].array : NULL, a[2].integer, false);
}
