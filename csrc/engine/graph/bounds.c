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

static ndx_bounds of_storage(const ndx_storage *storage, ndx_dtype dtype, int64_t misalignment, int depth) {
    const ndx_node *node = ndx_node_of(storage);
    ndx_bounds all = of_dtype(dtype);
    if (!node || !depth || misalignment || !ndx_is_map(node) || node->dtype != dtype || node->loop != dtype ||
        !ndx_dtype_is(dtype, NDX_INTEGER) || dtype == NDX_U64)
        return all;
    ndx_bounds x = of_operand(&node->operands[node->arity == 3], depth - 1);
    ndx_bounds y = node->arity > 1 ? of_operand(&node->operands[node->arity - 1], depth - 1) : x;
    switch (node->op) {
    case NDX_OP_copy: return x;
    case NDX_OP_where: return (ndx_bounds){ndx_min(x.low, y.low), ndx_max(x.high, y.high)};
    case NDX_OP_maximum: return (ndx_bounds){ndx_max(x.low, y.low), ndx_max(x.high, y.high)};
    case NDX_OP_minimum: return (ndx_bounds){ndx_min(x.low, y.low), ndx_min(x.high, y.high)};
    case NDX_OP_remainder: return y.low > 0 ? (ndx_bounds){0, y.high - 1} : all;
    case NDX_OP_bitwise_and:
        return y.low >= 0 ? (ndx_bounds){0, y.high} : x.low >= 0 ? (ndx_bounds){0, x.high} : all;
    default: return all;
    }
}

/* Whether a lookup's positions are all the elements of `x`. */
static bool are_positions(const ndx_array *x, const ndx_operand *operand) {
    const ndx_node *node = operand->node;
    int64_t dense[NDX_MAX_NDIM];
    if (!ndx_is_lookup(node) || operand != node->operands) return false;
    ndx_dense_strides(node->ndim, node->shape, NULL, ndx_itemsize(x->dtype), dense);
    return x->flags & NDX_CONTIGUOUS && operand->offset == x->offset && operand->dtype == x->dtype &&
           node->size == x->size && ndx_dims_equal(node->ndim, operand->strides, dense);
}

ndx_bounds ndx_bounds_of(const ndx_array *x) {
    ndx_bounds bounds =
        of_storage(x->storage, x->dtype, misalignment_of(x->offset, x->ndim, x->strides, x->dtype), DEPTH);
    int left = READERS;
    for (const ndx_link *link = x->storage->readers.prev; link != &x->storage->readers && left--;
         link = link->prev) {
        const ndx_operand *operand = NDX_CONTAINER(link, ndx_operand, reader);
        if (!are_positions(x, operand) || x->storage->borrowed || x->storage->exports) continue;
        int64_t length = operand->node->operands[1].length;
        bounds = (ndx_bounds){ndx_max(bounds.low, -length), ndx_min(bounds.high, length - 1)};
    }
    return bounds;
}
