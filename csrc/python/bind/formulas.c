#include "python/bind/primitive.h"

#include "ops/formulas.h"
#include "ops/reduce.h"

static ndx_array *clip(const ndx_arg *a) {
    int bounded = (a[1].array ? NDX_CLIP_LOW : 0) | (a[2].array ? NDX_CLIP_HIGH : 0);
    return ndx_clip(a[0].array, bounded, a[1].array, a[2].array);
}
static ndx_array *round_to(const ndx_arg *a) { return ndx_round(a[0].array, a[1].integer); }
static ndx_array *degrees(const ndx_arg *a) { return ndx_degrees(a[0].array); }
static ndx_array *radians(const ndx_arg *a) { return ndx_radians(a[0].array); }
static ndx_array *isclose(const ndx_arg *a) {
    return ndx_isclose(a[0].array, a[1].array, a[2].array, a[3].array, a[4].flag);
}
static ndx_array *allclose(const ndx_arg *a) {
    ndx_array *close = isclose(a);
    return close ? ndx_all(close, ndx_all_axes(close->ndim), false) : NULL;
}
static ndx_array *array_equal(const ndx_arg *a) { return ndx_array_equal(a[0].array, a[1].array, a[2].flag); }
static ndx_array *count_nonzero(const ndx_arg *a) {
    return ndx_count_nonzero(a[0].array, a[1].axes, a[2].flag);
}

static const ndx_primitive primitives[] = {
    {"clip", "enn", .array = clip},
    {"round", "ei", .array = round_to},
    {"degrees", "e", .array = degrees},
    {"radians", "e", .array = radians},
    {"isclose", "wwwwb", .array = isclose},
    {"allclose", "wwwwb", .array = allclose},
    {"array_equal", "aab", .array = array_equal},
    {"count_nonzero", "axb", .array = count_nonzero},
};
NDX_FAMILY(formulas, primitives)
