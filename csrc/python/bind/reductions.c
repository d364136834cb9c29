#include "ops/reduce.h"
#include "python/bind/primitive.h"
#include "sparse/sparse.h"

static ndx_array *summand(const ndx_arg *a) { return ndx_before_cast(a[0].array, a[3].dtype); }

static ndx_array *sum(const ndx_arg *a) {
    if (!summand(a)) return NULL;
    return (a[0].array->format ? ndx_sparse_sum : ndx_sum)(a[0].array, a[1].axes, a[2].flag, a[3].dtype);
}
static ndx_array *prod(const ndx_arg *a) { return ndx_prod(summand(a), a[1].axes, a[2].flag, a[3].dtype); }
static ndx_array *mean(const ndx_arg *a) {
    if (!summand(a)) return NULL;
    return (a[0].array->format ? ndx_sparse_mean : ndx_mean)(a[0].array, a[1].axes, a[2].flag, a[3].dtype);
}
static ndx_array *var(const ndx_arg *a) {
    return ndx_var(a[0].array, a[1].axes, a[2].flag, a[3].dtype, a[4].real);
}
static ndx_array *std(const ndx_arg *a) {
    return ndx_std(a[0].array, a[1].axes, a[2].flag, a[3].dtype, a[4].real);
}
static ndx_array *max(const ndx_arg *a) { return ndx_amax(a[0].array, a[1].axes, a[2].flag); }
static ndx_array *min(const ndx_arg *a) { return ndx_amin(a[0].array, a[1].axes, a[2].flag); }
static ndx_array *nanmax(const ndx_arg *a) { return ndx_nanmax(a[0].array, a[1].axes, a[2].flag); }
static ndx_array *nanmin(const ndx_arg *a) { return ndx_nanmin(a[0].array, a[1].axes, a[2].flag); }
static ndx_array *argmax(const ndx_arg *a) { return ndx_argmax(a[0].array, a[1].axes, a[2].flag); }
static ndx_array *argmin(const ndx_arg *a) { return ndx_argmin(a[0].array, a[1].axes, a[2].flag); }
static ndx_array *any(const ndx_arg *a) { return ndx_any(a[0].array, a[1].axes, a[2].flag); }
static ndx_array *all(const ndx_arg *a) { return ndx_all(a[0].array, a[1].axes, a[2].flag); }

static const ndx_primitive primitives[] = {
    {"sum", "Axbd", .array = sum},      {"prod", "axbd", .array = prod},
    {"mean", "Axbd", .array = mean},    {"var", "axbdf", .array = var},
    {"std", "axbdf", .array = std},     {"max", "axb", .array = max},
    {"min", "axb", .array = min},       {"nanmax", "axb", .array = nanmax},
    {"nanmin", "axb", .array = nanmin}, {"argmax", "axb", .array = argmax},
    {"argmin", "axb", .array = argmin}, {"any", "axb", .array = any},
    {"all", "axb", .array = all},
};
NDX_FAMILY(reductions, primitives)
