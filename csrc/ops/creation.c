#include "ops/creation.h"

#include "engine/engine.h"

ndx_array *ndx_full(ndx_dtype dtype, int ndim, const int64_t *shape, ndx_array *value) {
    return value && ndx_weak_check(value, dtype) ? ndx_convert(value, dtype, ndim, shape, NULL) : NULL;
}

ndx_array *ndx_zeros(ndx_dtype dtype, int ndim, const int64_t *shape) {
    static const char zero[NDX_MAX_ITEMSIZE];
    int64_t size = ndx_shape_size(ndim, shape, ndx_itemsize(dtype));
    if (size < 0 || ndx_is_small(size)) {
        ndx_array *x = size < 0 ? NULL : ndx_empty(dtype, ndim, shape);
        return x ? (memset(ndx_data(x), 0, (size_t)ndx_nbytes(x)), x) : NULL;
    }
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, ndx_full(dtype, ndim, shape, ndx_scalar(dtype, zero)));
}
