#include "python/array/spare.h"

#include "base/memory.h"
#include "engine/run/sharing.h"

/* Scalars come by the list, as from sorted(x). Arrays are searched for their shape. */
enum { SPARE_SCALARS = 1024, SPARE_ARRAYS = 8 };

/* The newest first, chained by their `weakrefs`. */
typedef struct {
    int count;
    ndx_handle *newest;
} pile;

static pile scalars[NDX_DTYPE_COUNT], arrays[NDX_DTYPE_COUNT];

/* The last truth value, which is kept alive so that it need not even be revived. It is charged to nobody. */
static ndx_handle *truth;

NDX_INLINE ndx_handle **after(ndx_handle *handle) { return (ndx_handle **)&handle->weakrefs; }

NDX_INLINE bool is_reusable(const ndx_handle *handle) {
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
    ndx_handle *handle = p->newest;
    p->newest = *after(handle), p->count--;
    ndx_array_release(handle->array);
    PyObject_Free(handle);
}

static void let_truth_go(void) {
    ndx_handle *handle = truth;
    truth = NULL;
    if (!handle) return;
    ndx_scope_refund(ndx_scope_root(), -1);
    Py_DECREF(handle);
}

void ndx_spare_clear(void) {
    let_truth_go();
    for (int dtype = 0; dtype < NDX_DTYPE_COUNT; dtype++) {
        while (scalars[dtype].count) drop_newest(&scalars[dtype]);
        while (arrays[dtype].count) drop_newest(&arrays[dtype]);
    }
}

bool ndx_spare_keep(ndx_handle *handle) {
    if (!is_reusable(handle)) return false;
    const ndx_array *x = handle->array;
    pile *p = &(x->ndim ? arrays : scalars)[x->dtype];
    if (p->count == (x->ndim ? SPARE_ARRAYS : SPARE_SCALARS)) {
        if (!x->ndim) return false;
        drop_newest(p); /* the newcomer's shape is the likelier to be wanted */
    }
    *after(handle) = p->newest;
    p->newest = handle, p->count++;
    ndx_scope *scope = x->storage->scope;
    x->storage->scope = NULL;
    ndx_scope_give_back(scope, x->storage->nbytes);
    return true;
}

/* Takes the spare that `link` points to. */
NDX_INLINE ndx_handle *revive(pile *p, ndx_handle **link, ndx_scope *scope) {
    ndx_handle *handle = *link;
    ndx_storage *storage = handle->array->storage;
    if (!(storage->scope = ndx_scope_take(scope, storage->nbytes))) return NULL;
    *link = *after(handle), p->count--;
    handle->weakrefs = NULL;
    handle->known = NDX_NO_DTYPE;
    return (ndx_handle *)PyObject_Init((PyObject *)handle, Py_TYPE(handle));
}

static __attribute__((noinline)) PyObject *build_scalar(ndx_dtype dtype, ndx_scope *scope) {
    if (ndx_error_kind()) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    ndx_scope *outer = ndx_scope_paying;
    ndx_scope_paying = scope;
    PyObject *scalar = ndx_wrap(ndx_mark_scalar(ndx_empty(dtype, 0, NULL)));
    ndx_scope_paying = outer;
    if (!ndx_tmp_end(tmp, scalar)) ndx_error_clear(), PyErr_Clear();
    return scalar;
}

PyObject *ndx_spare_scalar(ndx_dtype dtype, ndx_scope *scope) {
    pile *p = &scalars[dtype];
    return p->count ? (PyObject *)revive(p, &p->newest, scope) : build_scalar(dtype, scope);
}

static __attribute__((noinline)) PyObject *new_truth(bool value, ndx_scope *scope) {
    if (NDX_REUSE && !scope) let_truth_go();
    ndx_handle *handle = (ndx_handle *)ndx_fill_scalar(ndx_spare_scalar(NDX_BOOL, scope), NDX_BOOL,
                                                       (char[NDX_MAX_ITEMSIZE]){(char)value});
    if (!handle) return NULL;
    if (!NDX_REUSE || scope || truth) return (PyObject *)handle;
    ndx_scope_refund(ndx_scope_root(), 1);
    return Py_NewRef(truth = handle);
}

PyObject *ndx_spare_truth(bool value) {
    ndx_task_state task = ndx_task_current();
    if (task.debug) return NULL;
    if (task.scope || !truth || Py_REFCNT(truth) > 1 || truth->known != NDX_BOOL || truth->weakrefs ||
        truth->ownership.notes || truth->array->refs > 1)
        return new_truth(value, task.scope);
    *ndx_data(truth->array) = (char)value;
    truth->number.integer = value;
    return Py_NewRef(truth);
}

PyObject *ndx_spare_array(ndx_dtype dtype, int ndim, const int64_t *shape, ndx_scope *scope) {
    if (!ndim) return ndx_spare_scalar(dtype, scope);
    ndx_handle **link = &arrays[dtype].newest;
    while (*link && ((*link)->array->ndim != ndim || !ndx_dims_equal(ndim, (*link)->array->shape, shape)))
        link = after(*link);
    ndx_handle *handle = *link ? revive(&arrays[dtype], link, scope) : NULL;
    if (!handle) return NULL;
    ndx_array *x = handle->array;
    /* Those of axes of length 1 may differ. */
    ndx_dense_strides(x->ndim, x->shape, NULL, ndx_itemsize(dtype), x->strides);
    handle->ownership = (ndx_ownership){0};
    if (ndx_owner_adopt(handle, scope)) return (PyObject *)handle;
    ndx_error_clear();
    Py_DECREF(handle);
    return NULL;
}
