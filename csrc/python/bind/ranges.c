#include "python/bind/primitive.h"

#include "ops/draws.h"
#include "ops/ranges.h"

NDX_FAMILY(ranges);

NDX_PRIMITIVE(array, progression, "ai") { return ndx_progression(a[0].array, a[1].integer); }
NDX_PRIMITIVE(array, integers, "iii") { return ndx_integer_range(a[0].integer, a[1].integer, a[2].integer); }
NDX_PRIMITIVE(array, linspace, "wwibdi") {
    return ndx_linspace(a[0].array, a[1].array, a[2].integer, a[3].flag, a[4].dtype, a[5].integer);
}
NDX_PRIMITIVE(array, linspace_step, "wwib") {
    return ndx_linspace_step(a[0].array, a[1].array, a[2].integer, a[3].flag);
}
NDX_PRIMITIVE(array, eye, "iiid") {
    return ndx_eye(a[0].integer, a[1].integer, a[2].integer, ndx_dtype_or(a[3].dtype, NDX_F64));
}
NDX_PRIMITIVE(array, tri, "iiid") {
    return ndx_tri(a[0].integer, a[1].integer, a[2].integer, ndx_dtype_or(a[3].dtype, NDX_F64));
}
NDX_PRIMITIVE(array, tril, "ai") { return ndx_tril(a[0].array, a[1].integer); }
NDX_PRIMITIVE(array, triu, "ai") { return ndx_triu(a[0].array, a[1].integer); }

NDX_PRIMITIVE(array, draw_pcg, "asd") {
    return ndx_draw_pcg(a[0].array, a[1].shape->ndim, a[1].shape->dims, a[2].dtype);
}
NDX_PRIMITIVE(object, draw_twister, "as") {
    ndx_array *results[2];
    return ndx_draw_twister(a[0].array, a[1].shape->ndim, a[1].shape->dims, results)
               ? ndx_wrap_all(2, results)
               : NULL;
}
