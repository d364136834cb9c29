#include "ops/slide.h"

#include "engine/engine.h"

#include <math.h>

enum { FEW_WEIGHTS = 16 };

static bool is_plain(const ndx_array *x, ndx_dtype dtype) {
    return x->ndim == 1 && x->size && ndx_is_small(x->size) && x->dtype == dtype && !ndx_is_pending(x);
}

ndx_array *ndx_slide_small(const ndx_array *x, const ndx_array *weights, bool flipped, int64_t before,
                           int64_t after) {
    const ndx_dtype dtype = x->dtype;
    const int64_t n = weights->size, itemsize = ndx_itemsize(dtype), size = x->size + before + after - n + 1;
    if (!is_plain(x, dtype) || !is_plain(weights, dtype) || n > ndx_min(x->size, FEW_WEIGHTS) ||
        ndx_is_half(dtype) || dtype > NDX_F64)
        return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    char *padded = ndx_tmp_alloc(size + n, (size_t)itemsize), *term = ndx_tmp_alloc(size, (size_t)itemsize);
    ndx_array *total = padded && term ? ndx_empty(dtype, 1, &size) : NULL;
    if (!total || ndx_is_pending(x) || ndx_is_pending(weights)) return ndx_tmp_close(tmp, NULL);
    memset(padded, 0, (size_t)((size + n) * itemsize));
    ndx_copy_grid((ndx_grid){padded + before * itemsize, 0, itemsize},
                  (ndx_grid){ndx_data(x), 0, x->strides[0]}, 1, x->size, (int)itemsize);
    for (int64_t k = 0; k < n; k++) {
        _Alignas(64) char weight[NDX_SLACK];
        ndx_splat_item(weight, ndx_data(weights) + (flipped ? n - 1 - k : k) * weights->strides[0],
                       (int)itemsize);
        double value = 0;
        if (dtype >= NDX_F32) ndx_cast_item(&value, NDX_F64, weight, dtype);
        if (!isfinite(value)) return ndx_tmp_close(tmp, NULL);
        char *sum = ndx_data(total);
        ndx_op_kernels[NDX_OP_multiply][dtype](k ? term : sum,
                                               (const void *[]){padded + k * itemsize, weight}, 2, size);
        if (k) ndx_op_kernels[NDX_OP_add][dtype](sum, (const void *[]){sum, term}, 0, size);
    }
    return ndx_tmp_close(tmp, total);
}
