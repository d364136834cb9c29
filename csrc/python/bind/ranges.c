#include "python/bind/primitive.h"

#include "ops/ranges.h"

static ndx_dtype or_float64(ndx_dtype dtype) { return dtype == NDX_NO_DTYPE ? NDX_F64 : dtype; }

static ndx_array *progression(const ndx_arg *a) { return ndx_progression(a[0].array, a[1].integer); }
static ndx_array *integers(const ndx_arg *a) {
    return ndx_integer_range(a[0].integer, a[1].integer, a[2].integer);
}
static ndx_array *linspace(const ndx_arg *a) {
    return ndx_linspace(a[0].array, a[1].array, a[2].integer, a[3].flag, a[4].dtype, a[5].integer);
}
static ndx_array *linspace_step(const ndx_arg *a) {
    return ndx_linspace_step(a[0].array, a[1].array, a[2].integer, a[3].flag);
}
static ndx_array *eye(const ndx_arg *a) {
    return ndx_eye(a[0].integer, a[1].integer, a[2].integer, or_float64(a[3].dtype));
}
static ndx_array *tri(const ndx_arg *a) {
    return ndx_tri(a[0].integer, a[1].integer, a[2].integer, or_float64(a[3].dtype));
}
static ndx_array *tril(const ndx_arg *a) { return ndx_tril(a[0].array, a[1].integer); }
static ndx_array *triu(const ndx_arg *a) { return ndx_triu(a[0].array, a[1].integer); }

static const ndx_primitive primitives[] = {
    {"progression", "ai", .array = progression},
    {"integers", "iii", .array = integers},
    {"linspace", "wwibdi", .array = linspace},
    {"linspace_step", "wwib", .array = linspace_step},
    {"eye", "iiid", .array = eye},
    {"tri", "iiid", .array = tri},
    {"tril", "ai", .array = tril},
    {"triu", "ai", .array = triu},
};
NDX_FAMILY(ranges, primitives)
