#include "ops/creation.h"

#include "engine/engine.h"

ndx_array *ndx_full(ndx_dtype dtype, int ndim, const int64_t *shape, ndx_array *value) {
    return value && ndx_weak_check(value, dtype) ? ndx_convert(value, dtype, ndim, shape, NULL) : NULL;
}

ndx_array *ndx_zeros(ndx_dtype dtype, int ndim, const int64_t *shape) {
    static const char zero[NDX_MAX_ITEMSIZE];
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, ndx_full(dtype, ndim, shape, ndx_scalar(dtype, zero)));
}
