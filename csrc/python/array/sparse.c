#include "python/array/sparse.h"

#include "engine/run/sharing.h"
#include "ops/elementwise.h"
#include "python/scopes.h"

static bool replace(ndx_handle *handle, ndx_array *x) {
    if (!x || !ndx_settle_due()) return false;
    if (handle->closed) return ndx_owner_fail_closed(handle);
    ndx_scope *payer = ndx_scope_paying ? ndx_scope_serving(ndx_scope_paying) : ndx_scope_root();
    if (!ndx_array_follow(x, payer, ndx_handle_scope(handle))) return false;
    ndx_handle_replace(handle, x);
    return true;
}

static bool store_sparse(const char *name, ndx_handle *handle, ndx_array *target, ndx_array *result) {
    if (target->flags & NDX_READONLY) return ndx_refuse(NDX_ERR_VALUE, "assignment destination is read-only");
    if (!result->format) return ndx_fail_sparse(target, "holding a dense result");
    if (!(result = ndx_as_format(result, target->format))) return false;
    if (result->storage == target->storage)
        return ndx_store_result(name, target->values, result->values, NULL);
    if (ndx_leaf_of(target->values))
        return ndx_refuse(NDX_ERR_RUNTIME,
                          "%s in place would change the indices of a sparse array that requires a gradient",
                          name);
    if (!ndx_casts_same_kind(result->dtype, target->dtype))
        return ndx_refuse(NDX_ERR_TYPE,
                          "cannot cast the output of %s from %s to %s with casting rule 'same_kind'", name,
                          ndx_dtype_name(result->dtype), ndx_dtype_name(target->dtype));
    return replace(handle, ndx_sparse_astype(result, target->dtype));
}

bool ndx_sparse_store(const char *name, PyObject *out, ndx_array *result) {
    if (!result) return false;
    ndx_array *target = ndx_is_sparse(out) ? ndx_handle_any_format(out) : ndx_output_from_python(out);
    if (!target) return false;
    if (result->format && !ndx_same_shape(target, result))
        return ndx_refuse(NDX_ERR_VALUE, "%s: an output of shape %s cannot hold a result of shape %s", name,
                          NDX_SHAPE_TEXT(target), NDX_SHAPE_TEXT(result));
    if (target->format) return store_sparse(name, (ndx_handle *)out, target, result);
    return ndx_store_result(name, target, ndx_as_format(result, NDX_DENSE), NULL);
}

static bool same_elements(const ndx_array *x, const ndx_array *y) {
    if (x == y) return true;
    /* A NumPy array is wrapped anew each time that it is named. */
    return x->storage->borrowed && y->storage->borrowed && ndx_data(x) == ndx_data(y) &&
           x->dtype == y->dtype && ndx_same_shape(x, y) && ndx_dims_equal(x->ndim, x->strides, y->strides);
}

bool ndx_sparse_apply_into(ndx_op op, ndx_array *const *args, PyObject *out) {
    if (ndx_error_kind()) return false;
    if ((op == NDX_OP_add || op == NDX_OP_subtract) && !ndx_is_sparse(out) && !args[0]->format &&
        args[1]->format && ndx_same_shape(args[0], args[1])) {
        ndx_array *target = ndx_output_from_python(out);
        if (!target) return false;
        if (same_elements(target, args[0])) return ndx_sparse_update(op, target, args[1]);
    }
    return ndx_sparse_store(ndx_ops[op].name, out, ndx_sparse_apply(op, args));
}
