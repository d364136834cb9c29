#include "engine/graph/bounds.h"

#include "engine/graph/node.h"

enum { DEPTH = 4, READERS = 8 };

static ndx_bounds of_dtype(ndx_dtype dtype) {
    if (dtype == NDX_BOOL) return (ndx_bounds){0, 1};
    int bits = 8 * ndx_itemsize(dtype);
    if (bits >= 64 || !ndx_dtype_is(dtype, NDX_INTEGER)) return (ndx_bounds){INT64_MIN, INT64_MAX};
    int64_t count = (int64_t)1 << bits, low = ndx_dtype_is(dtype, NDX_SIGNED) ? -count / 2 : 0;
    return (ndx_bounds){low, low + count - 1};
}

static ndx_bounds of_storage(const ndx_storage *storage, ndx_dtype dtype, int64_t misalignment, int depth);

/* Zero if every item of the layout is an item of its storage. */
static int64_t misalignment_of(int64_t offset, int ndim, const int64_t *strides, ndx_dtype dtype) {
    for (int axis = 0; axis < ndim; axis++) offset |= strides[axis];
    return offset & (ndx_itemsize(dtype) - 1);
}

/* Once it is cast to the dtype that its node computes in. */
static ndx_bounds of_operand(const ndx_operand *x, int depth) {
    ndx_bounds all = of_dtype(x->node->loop), own = all;
    if (!ndx_dtype_is(x->dtype, NDX_BITS) || x->dtype == NDX_U64) return all;
    if (x->source == NDX_STEP_CONSTANT) {
        ndx_cast_item(&own.low, NDX_I64, x->constant, x->dtype);
        own.high = own.low;
    } else if (x->source == NDX_STEP_INDEX) {
        own = (ndx_bounds){0, x->node->size - 1};
    } else {
        own = of_storage(x->storage, x->dtype,
                         misalignment_of(x->offset, x->node->ndim, x->strides, x->dtype), depth);
    }
    return own.low >= all.low && own.high <= all.high ? own : all;
}

/* `all` if they could wrap around. */
static ndx_bounds of_sum(ndx_bounds x, ndx_bounds y, bool subtracts, ndx_bounds all) {
    ndx_bounds sum;
    bool wraps = subtracts ? __builtin_sub_overflow(x.low, y.high, &sum.low) ||
                                 __builtin_sub_overflow(x.high, y.low, &sum.high)
                           : __builtin_add_overflow(x.low, y.low, &sum.low) ||
                                 __builtin_add_overflow(x.high, y.high, &sum.high);
    return wraps || sum.low < all.low || sum.high > all.high ? all : sum;
}

static ndx_bounds of_node(const ndx_node *node, ndx_dtype dtype, int depth) {
    ndx_bounds all = of_dtype(dtype);
    if (!node || !depth || !ndx_is_map(node) || node->dtype != dtype || node->loop != dtype ||
        !ndx_dtype_is(dtype, NDX_INTEGER) || dtype == NDX_U64)
        return all;
    assert(node->arity <= NDX_MAX_ARITY);
    ndx_bounds x = of_operand(&node->operands[node->arity == 3], depth - 1);
    ndx_bounds y = node->arity > 1 ? of_operand(&node->operands[node->arity - 1], depth - 1) : x;
    switch (node->op) {
    case NDX_OP_copy: return x;
    case NDX_OP_add:
    case NDX_OP_subtract: return of_sum(x, y, node->op == NDX_OP_subtract, all);
    case NDX_OP_where: return (ndx_bounds){ndx_min(x.low, y.low), ndx_max(x.high, y.high)};
    case NDX_OP_maximum: return (ndx_bounds){ndx_max(x.low, y.low), ndx_max(x.high, y.high)};
    case NDX_OP_minimum: return (ndx_bounds){ndx_min(x.low, y.low), ndx_min(x.high, y.high)};
    case NDX_OP_remainder: return y.low > 0 ? (ndx_bounds){0, y.high - 1} : all;
    case NDX_OP_bitwise_and:
        return y.low >= 0 ? (ndx_bounds){0, y.high} : x.low >= 0 ? (ndx_bounds){0, x.high} : all;
    default: return all;
    }
}

/* Whether an operand is a lookup's positions, and those are all the items of its storage. */
static bool has_checked_all(const ndx_operand *operand, ndx_dtype dtype) {
    const ndx_node *node = operand->node;
    int64_t dense[NDX_MAX_NDIM];
    if (!ndx_is_lookup(node) || operand != node->operands || operand->dtype != dtype) return false;
    ndx_dense_strides(node->ndim, node->shape, NULL, ndx_itemsize(dtype), dense);
    return node->size * ndx_itemsize(dtype) == operand->storage->nbytes &&
           ndx_dims_equal(node->ndim, operand->strides, dense);
}

/* A write would have computed the lookups that read the storage, so what a pending one has found still holds.
 */
static ndx_bounds of_storage(const ndx_storage *storage, ndx_dtype dtype, int64_t misalignment, int depth) {
    if (misalignment || storage->borrowed || storage->exports || storage->deferred) return of_dtype(dtype);
    const ndx_link *link = storage->readers.prev;
    for (int left = READERS; left && link != &storage->readers; left--, link = link->prev) {
        const ndx_operand *reader = NDX_CONTAINER(link, ndx_operand, reader);
        if (has_checked_all(reader, dtype))
            return (ndx_bounds){reader->start, reader->start + reader->length - 1};
    }
    return of_node(ndx_node_of(storage), dtype, depth);
}

ndx_bounds ndx_bounds_of(const ndx_array *x) {
    return of_storage(x->storage, x->dtype, misalignment_of(x->offset, x->ndim, x->strides, x->dtype), DEPTH);
}
