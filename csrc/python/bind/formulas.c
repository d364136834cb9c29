#include "python/bind/primitive.h"

#include "ops/formulas.h"
#include "ops/reduce.h"

NDX_FAMILY(formulas);

NDX_PRIMITIVE(array, clip, "enn") {
    int bounded = (a[1].array ? NDX_CLIP_LOW : 0) | (a[2].array ? NDX_CLIP_HIGH : 0);
    return ndx_clip(a[0].array, bounded, a[1].array, a[2].array);
}
NDX_PRIMITIVE(array, round, "ei") { return ndx_round(a[0].array, a[1].integer); }
NDX_PRIMITIVE(array, degrees, "e") { return ndx_degrees(a[0].array); }
NDX_PRIMITIVE(array, radians, "e") { return ndx_radians(a[0].array); }
NDX_PRIMITIVE(array, isclose, "wwwwb") {
    return ndx_isclose(a[0].array, a[1].array, a[2].array, a[3].array, a[4].flag);
}
NDX_PRIMITIVE(array, allclose, "wwwwb") {
    ndx_array *close = run_isclose(a);
    return close ? ndx_all(close, ndx_all_axes(close->ndim), false) : NULL;
}
NDX_PRIMITIVE(array, array_equal, "aab") { return ndx_array_equal(a[0].array, a[1].array, a[2].flag); }
NDX_PRIMITIVE(array, count_nonzero, "axb") { return ndx_count_nonzero(a[0].array, a[1].axes, a[2].flag); }
