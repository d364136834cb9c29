#include "python/spare.h"

#include "engine/sharing.h"

#ifdef NDX_SANITIZE /* reuse would hide mistakes from the sanitizers */
static const bool reuse = false;
#else
static const bool reuse = true;
#endif

static struct {
    int count;
    ndx_handle *handles[8];
} spares[NDX_DTYPE_COUNT];

bool ndx_spare_keep(ndx_handle *handle) {
    const ndx_array *x = handle->array;
    if (!reuse || x->flags != (NDX_SCALAR | NDX_CONTIGUOUS) || x->refs > 1 || x->base || x->history ||
        handle->closed || !Py_IS_TYPE(handle, ndx_handle_type) ||
        spares[x->dtype].count == NDX_COUNT(spares->handles))
        return false;
    ndx_storage *storage = x->storage;
    if (!storage->embedded || storage->nbytes != ndx_itemsize(x->dtype) || storage->holders > 1 ||
        storage->producer || !ndx_is_settled(storage))
        return false;
    spares[x->dtype].handles[spares[x->dtype].count++] = handle;
    ndx_scope *scope = storage->scope;
    storage->scope = NULL;
    ndx_scope_refund(scope, storage->nbytes);
    ndx_scope_release(scope);
    return true;
}

PyObject *ndx_spare_scalar(ndx_dtype dtype, const void *item, ndx_scope *scope) {
    if (spares[dtype].count == 0) return NULL;
    if (!scope) scope = ndx_scope_root();
    if (!ndx_scope_charge(scope, ndx_itemsize(dtype))) return ndx_error_clear(), NULL;

    ndx_handle *handle = spares[dtype].handles[--spares[dtype].count];
    ndx_storage *storage = handle->array->storage;
    storage->scope = ndx_scope_retain(scope);
    ndx_copy_item(storage->data, item, ndx_itemsize(dtype));
    return PyObject_Init((PyObject *)handle, ndx_handle_type);
}
