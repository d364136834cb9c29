/* Elementwise operations. The operands are brought to one pattern, and the dense engine does the rest. */
#include "sparse/pattern.h"

#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/view.h"
#include "sparse/align.h"

ndx_array *ndx_sparse_astype(ndx_array *x, ndx_dtype dtype) {
    if (!x || !x->format) return ndx_astype(x, dtype);
    return x->dtype == dtype ? x : ndx_sparse_with(x, ndx_astype(x->values, dtype));
}

/* The elements of `dense` at the entries of `x`. Axes along which it repeats are dropped, not broadcast: the
 * gradient of a broadcast would be as large as `x` is when dense. */
static ndx_array *sample(ndx_array *dense, ndx_array *x) {
    const int keyed = ndx_keyed_axes(x), missing = x->ndim - dense->ndim;
    if (missing >= keyed) return dense;
    ndx_array *positions[NDX_MAX_NDIM];
    ndx_picks picks = {.positions = positions};
    ndx_axes repeating = 0;
    for (int axis = missing; axis < keyed; axis++) {
        if (dense->shape[axis - missing] == 1)
            repeating |= ndx_axis_bit(axis - missing);
        else if (!(positions[picks.count++] = ndx_coordinates(x, axis)))
            return NULL;
    }
    dense = ndx_squeeze(dense, repeating);
    return picks.count ? ndx_gather(dense, &picks) : dense;
}

static bool check_shapes(ndx_op op, ndx_array *const *args) {
    ndx_shape shape = {0};
    for (int k = 0; k < ndx_ops[op].arity; k++)
        if (!ndx_shape_broadcast(&shape, args[k]->ndim, args[k]->shape))
            return ndx_refuse(NDX_ERR_VALUE, "%s: operands could not be broadcast together with shapes %s %s",
                              ndx_ops[op].name, NDX_SHAPE_TEXT(args[0]), NDX_SHAPE_TEXT(args[k]));
    for (int k = 0; k < ndx_ops[op].arity; k++)
        if (args[k]->format &&
            (args[k]->ndim != shape.ndim || !ndx_dims_equal(shape.ndim, args[k]->shape, shape.dims)))
            return ndx_fail_sparse(args[k], "broadcasting");
    return true;
}

bool ndx_check_stays_zero(const char *name, const ndx_array *x, ndx_array *image) {
    int fills = ndx_any_now(image);
    if (fills <= 0) return fills == 0;
    return ndx_refuse(NDX_ERR_TYPE,
                      "%s would fill in the zeros of a sparse (%s) array of shape %s; call to_dense() first",
                      name, ndx_format_name(x->format), NDX_SHAPE_TEXT(x));
}

/* Whether the result is zero wherever no operand stores an entry. */
static bool check_keeps_zero(ndx_op op, ndx_array *const *args, const ndx_array *first) {
    assert(op != NDX_OP_divide || args[1]);
    if (op == NDX_OP_multiply || (op == NDX_OP_divide && !args[1]->format)) return true;
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *unstored[NDX_MAX_ARITY];
    for (int k = 0; k < ndx_ops[op].arity; k++)
        unstored[k] = args[k]->format ? ndx_zeros(args[k]->dtype, 0, NULL) : args[k];
    return ndx_tmp_end(tmp, ndx_check_stays_zero(ndx_ops[op].name, first, ndx_apply(op, unstored)));
}

static ndx_array *apply(ndx_op op, ndx_array *const *given) {
    const int arity = ndx_ops[op].arity;
    ndx_array *args[NDX_MAX_ARITY] = {0}, *first = NULL;
    bool meets_dense = false;
    for (int k = 0; k < arity; k++) {
        if (!(args[k] = given[k])) return NULL;
        if (!first && args[k]->format) first = args[k];
        meets_dense |= !args[k]->format && args[k]->ndim > 0;
    }
    if (!first) return ndx_apply(op, args);
    if (!check_shapes(op, args)) return NULL;
    if (meets_dense && (op == NDX_OP_add || op == NDX_OP_subtract))
        return ndx_apply(
            op, (ndx_array *[]){ndx_as_format(args[0], NDX_DENSE), ndx_as_format(args[1], NDX_DENSE)});

    if (!check_keeps_zero(op, args, first)) return NULL;
    if (ndx_merges_values(op, args)) return ndx_merge_values(op, args[0], args[1]);
    ndx_array *model = ndx_sparse_align(arity, args, first, op == NDX_OP_multiply);
    if (!model) return NULL;
    for (int k = 0; k < arity; k++) args[k] = args[k]->format ? args[k]->values : sample(args[k], model);
    return ndx_sparse_with(model, ndx_apply(op, args));
}

ndx_array *ndx_sparse_apply(ndx_op op, ndx_array *const *args) {
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, apply(op, args));
}

bool ndx_sparse_update(ndx_op op, ndx_array *target, ndx_array *x) {
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *room[NDX_MAX_NDIM];
    ndx_picks picks;
    ndx_array *touched = ndx_entry_picks(x, room, &picks) ? ndx_gather(target, &picks) : NULL;
    bool ok =
        ndx_store_result(ndx_ops[op].name, touched, ndx_apply(op, (ndx_array *[]){touched, x->values}), NULL);
    return ndx_tmp_end(tmp, ok && ndx_scatter(target, &picks, touched, NDX_SCATTER_SET));
}
