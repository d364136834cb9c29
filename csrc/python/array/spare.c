#include "python/array/spare.h"

#include "base/memory.h"
#include "engine/run/sharing.h"

typedef struct {
    int count;
    ndx_handle *handles[8];
} pile;

static pile scalars[NDX_DTYPE_COUNT], arrays[NDX_DTYPE_COUNT];

static bool is_reusable(const ndx_handle *handle) {
    const ndx_array *x = handle->array;
    if (!NDX_REUSE || x->flags != (x->ndim ? NDX_CONTIGUOUS : NDX_SCALAR | NDX_CONTIGUOUS) || x->refs > 1 ||
        x->base || x->history || x->format != NDX_DENSE || handle->closed ||
        !ndx_is_plain_handle((PyObject *)handle))
        return false;
    const ndx_storage *storage = x->storage;
    return storage->embedded && storage->nbytes == ndx_nbytes(x) && storage->holders == 1 &&
           !storage->producer && ndx_is_settled(storage);
}

static void drop_newest(pile *p) {
    ndx_array_release(p->handles[--p->count]->array);
    PyObject_Free(p->handles[p->count]);
}

void ndx_spare_clear(void) {
    for (int dtype = 0; dtype < NDX_DTYPE_COUNT; dtype++) {
        while (scalars[dtype].count) drop_newest(&scalars[dtype]);
        while (arrays[dtype].count) drop_newest(&arrays[dtype]);
    }
}

bool ndx_spare_keep(ndx_handle *handle) {
    if (!is_reusable(handle)) return false;
    ndx_storage *storage = handle->array->storage;
    pile *p = &(handle->array->ndim ? arrays : scalars)[handle->array->dtype];
    /* The newcomer's shape is the likelier to be wanted. */
    if (p->count == NDX_COUNT(p->handles)) drop_newest(p);
    p->handles[p->count++] = handle;
    ndx_scope_refund(storage->scope, storage->nbytes);
    ndx_scope_release(storage->scope);
    storage->scope = NULL;
    return true;
}

static ndx_handle *revive(pile *p, int k, ndx_scope *scope) {
    ndx_handle *handle = p->handles[k];
    if (!scope) scope = ndx_scope_root();
    if (!ndx_scope_charge(scope, handle->array->storage->nbytes)) return ndx_error_clear(), NULL;
    p->handles[k] = p->handles[--p->count];
    handle->array->storage->scope = ndx_scope_retain(scope);
    return (ndx_handle *)PyObject_Init((PyObject *)handle, Py_TYPE(handle));
}

PyObject *ndx_spare_scalar(ndx_dtype dtype, const void *item, ndx_scope *scope) {
    pile *p = &scalars[dtype];
    ndx_handle *handle = p->count ? revive(p, p->count - 1, scope) : NULL;
    if (handle) ndx_copy_item(ndx_data(handle->array), item, ndx_itemsize(dtype));
    return (PyObject *)handle;
}

PyObject *ndx_spare_like(const ndx_array *like, ndx_dtype dtype, ndx_scope *scope) {
    pile *p = &(like->ndim ? arrays : scalars)[dtype];
    int k = p->count - 1;
    while (k >= 0 && like->ndim && !ndx_same_shape(p->handles[k]->array, like)) k--;
    ndx_handle *handle = k < 0 ? NULL : revive(p, k, scope);
    if (!handle || !like->ndim) return (PyObject *)handle;
    ndx_array *x = handle->array;
    ndx_dense_strides(x->ndim, x->shape, NULL, ndx_itemsize(dtype),
                      x->strides); /* those of length 1 may differ */
    handle->ownership = (ndx_ownership){0};
    if (ndx_owner_adopt(handle, scope)) return (PyObject *)handle;
    ndx_error_clear();
    Py_DECREF(handle);
    return NULL;
}
