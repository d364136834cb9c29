#include "ops/reduce.h"
#include "python/bind/primitive.h"
#include "sparse/sparse.h"

NDX_FAMILY(reductions);

static ndx_array *summand(const ndx_arg *a) { return ndx_before_cast(a[0].array, a[3].dtype); }

NDX_PRIMITIVE(array, sum, "Axbd") {
    if (!summand(a)) return NULL;
    return (a[0].array->format ? ndx_sparse_sum : ndx_sum)(a[0].array, a[1].axes, a[2].flag, a[3].dtype);
}
NDX_PRIMITIVE(array, prod, "axbd") { return ndx_prod(summand(a), a[1].axes, a[2].flag, a[3].dtype); }
NDX_PRIMITIVE(array, mean, "Axbd") {
    if (!summand(a)) return NULL;
    return (a[0].array->format ? ndx_sparse_mean : ndx_mean)(a[0].array, a[1].axes, a[2].flag, a[3].dtype);
}
NDX_PRIMITIVE(array, var, "axbdf") {
    return ndx_variance(a[0].array, a[1].axes, a[2].flag, a[3].dtype, a[4].real, false);
}
NDX_PRIMITIVE(array, std, "axbdf") {
    return ndx_variance(a[0].array, a[1].axes, a[2].flag, a[3].dtype, a[4].real, true);
}
NDX_PRIMITIVE(array, max, "axb") { return ndx_extreme(NDX_MAX, a[0].array, a[1].axes, a[2].flag); }
NDX_PRIMITIVE(array, min, "axb") { return ndx_extreme(NDX_MIN, a[0].array, a[1].axes, a[2].flag); }
NDX_PRIMITIVE(array, nanmax, "axb") { return ndx_extreme(NDX_FMAX, a[0].array, a[1].axes, a[2].flag); }
NDX_PRIMITIVE(array, nanmin, "axb") { return ndx_extreme(NDX_FMIN, a[0].array, a[1].axes, a[2].flag); }
NDX_PRIMITIVE(array, argmax, "axb") { return ndx_extreme(NDX_ARGMAX, a[0].array, a[1].axes, a[2].flag); }
NDX_PRIMITIVE(array, argmin, "axb") { return ndx_extreme(NDX_ARGMIN, a[0].array, a[1].axes, a[2].flag); }
NDX_PRIMITIVE(array, any, "axb") { return ndx_any(a[0].array, a[1].axes, a[2].flag); }
NDX_PRIMITIVE(array, all, "axb") { return ndx_all(a[0].array, a[1].axes, a[2].flag); }
