/* Complex signals as pairs of real numbers. */
#include "ops/fft.h"

#include "ops/elementwise.h"

/* A view of a complex array with the parts along a new last axis. */
static ndx_array *parts_of(ndx_array *z) {
    if (!z) return NULL;
    if (z->ndim == NDX_MAX_NDIM) return ndx_fail(NDX_ERR_VALUE, "an array has at most %d axes", NDX_MAX_NDIM);
    int64_t shape[NDX_MAX_NDIM], strides[NDX_MAX_NDIM];
    for (int axis = 0; axis < z->ndim; axis++) shape[axis] = z->shape[axis], strides[axis] = z->strides[axis];
    shape[z->ndim] = 2, strides[z->ndim] = ndx_itemsize(z->dtype) / 2;
    return ndx_array_view(z, 0, ndx_real_dtype(z->dtype), z->ndim + 1, shape, strides);
}

ndx_array *ndx_from_pairs(ndx_array *x) {
    if (!x) return NULL;
    if (ndx_dtype_is(x->dtype, NDX_COMPLEX))
        return ndx_fail(NDX_ERR_TYPE, "complex: needs real input, got %s", ndx_dtype_name(x->dtype));
    if (!x->ndim || x->shape[x->ndim - 1] != 2)
        return ndx_fail(NDX_ERR_VALUE, "complex: the last axis must have length 2, got shape %s",
                        NDX_SHAPE_TEXT(x));
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *z = ndx_draft(ndx_empty(ndx_complex_dtype_for(x->dtype), x->ndim - 1, x->shape)),
              *parts = parts_of(z);
    return ndx_mark_scalar(ndx_tmp_close(tmp, parts && ndx_assign(parts, x) ? z : NULL));
}

ndx_array *ndx_to_pairs(ndx_array *z) {
    if (!z) return NULL;
    if (!ndx_dtype_is(z->dtype, NDX_COMPLEX))
        return ndx_fail(NDX_ERR_TYPE, "view_as_real: needs complex input, got %s", ndx_dtype_name(z->dtype));
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, ndx_copy_as(parts_of(z), ndx_real_dtype(z->dtype), 'C'));
}
