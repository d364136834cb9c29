/* The pending graph. A node is one operation that has been issued and has not run.
 *
 * It iterates over its own space: the axes longer than 1, outermost first, so that an elementwise result is
 * dense in it. Its operands are layouts in that space over storages, which may be pending in turn; a view of
 * pending work therefore needs no node. A node belongs to the storage that it will fill.
 *
 * The operands of a *join* lie end to end along one axis, and each has only its own piece of the space.
 * A *lookup* has positions, and then a computed vector, any item of which it may read. The `start` and
 * `length` of its positions give the range that they were found to lie in. A *selection* is a
 * reduction by NDX_PACK, whose second operand is a computed mask that is dense in its space.
 *
 * A *ranged* node is a product, or a gather of rows. It computes any range of its result, in C order, from
 * two computed stacks of matrices. Its `geometry` has the count, rows and columns of the result's stack, and
 * each operand has one more axis, of `length` items `pitch` apart: the terms of a sum, or the rows to choose
 * from. */
#ifndef NDX_ENGINE_NODE_H
#define NDX_ENGINE_NODE_H

#include "base/float_mode.h"
#include "engine/program/pass.h"

typedef struct {
    ndx_link reader; /* in its storage's list */
    struct ndx_node *node;
    ndx_step_kind source; /* the step that reads it */
    ndx_dtype dtype;
    ndx_storage *storage;
    int64_t offset, *strides;
    int64_t start, length; /* of its piece, along the axis of a join; `offset` is that of the piece */
    int64_t pitch;         /* the stride of a vector, which has `length` items */
    char constant[NDX_MAX_ITEMSIZE];
} ndx_operand;

typedef struct ndx_node {
    ndx_producer producer;
    ndx_link pending;          /* in ndx_pending */
    uint64_t age;              /* greater than that of every node it reads */
    ndx_float_mode float_mode; /* that it was issued in, as were all pending nodes behind it */
    ndx_order order;
    ndx_op op;
    ndx_fold fold;
    ndx_geometry geometry;
    ndx_dtype loop, dtype; /* computed in, and of the result */

    ndx_storage *result;
    int64_t offset, *strides; /* of an elementwise result; not dense only for a write */
    int arity, ndim;
    int joined; /* the axis of a join, or -1 */
    ndx_operand operands[NDX_MAX_ARITY];

    int64_t size;
    int64_t steps; /* at least as many as the pending nodes behind it, itself included */
    int64_t spent; /* elements computed so far on behalf of other results, without being stored */
    bool claimed;  /* a running plan will store it */

    uint64_t visit;         /* the last walk that reached it */
    struct ndx_note *notes; /* the planner's, valid during its walk */
    int64_t shape[];
} ndx_node;

extern ndx_link ndx_pending;

NDX_INLINE ndx_node *ndx_node_of(const ndx_storage *storage) {
    return storage && storage->producer ? NDX_CONTAINER(storage->producer, ndx_node, producer) : NULL;
}

NDX_INLINE bool ndx_is_join(const ndx_node *node) { return node->joined >= 0; }
NDX_INLINE bool ndx_is_lookup(const ndx_node *node) {
    return node->arity == 2 && node->operands[1].source == NDX_STEP_LOOKUP;
}
NDX_INLINE bool ndx_is_ranged(const ndx_node *node) { return node->operands->source == NDX_STEP_FACTOR; }
NDX_INLINE bool ndx_is_map(const ndx_node *node) {
    return !ndx_reduces(node->order) && !ndx_is_join(node) && !ndx_is_lookup(node) && !ndx_is_ranged(node);
}

/* A node over the axes of `shape` in `order` (NULL is C), with an operand for each of `args`, which must
 * broadcast to it. A NULL operand is the flat index of a 1-d space. Its result is dense unless `target`
 * is given. The caller says what it computes, and attaches or frees it. */
ndx_node *ndx_node_new(int ndim, const int64_t *shape, const int *order, int arity, ndx_array *const *args,
                       ndx_dtype dtype, const ndx_array *target);
/* A node for `op` on terms of the shape of `result`, which is in C order and has no axis of length 1. */
ndx_node *ndx_node_alike(const ndx_array *result, ndx_op op, ndx_dtype loop, const ndx_term *terms,
                         ndx_float_mode mode);
/* Gives a lookup its vector, in place of a second operand that is NULL. */
void ndx_node_look_in(ndx_node *node, const ndx_array *vector);
/* Makes a node ranged, in place of two operands that are NULL. `kind` is its step. */
void ndx_node_range_over(ndx_node *node, ndx_step_kind kind, const ndx_array *a, const ndx_array *b);
/* Makes a node of an array and its mask a selection. */
void ndx_node_select(ndx_node *node);
/* Makes `storage` pending on `node`. */
void ndx_node_attach(ndx_node *node, ndx_storage *storage);
/* Exchanges the work of a pending `second` with the work or the memory of `first`, of one layout. What read
 * the first then reads the second, which had no reader. */
void ndx_nodes_swap(ndx_storage *first, ndx_storage *second);
/* Its result, if attached, stops being pending. */
void ndx_node_free(ndx_node *node);
/* The bytes that an operand reads, from the start of its storage. */
ndx_span ndx_operand_span(const ndx_operand *operand);
/* Has an operand read the same bytes in another storage. */
void ndx_operand_move(ndx_operand *operand, ndx_storage *storage);
/* Gives all the pending readers of a computed storage a copy of it to read. */
bool ndx_detach_readers(ndx_storage *storage);

/* A number for `visit` that no node has yet. */
uint64_t ndx_walk_begin(void);
/* Pushes the `count` nodes and all pending nodes behind them, once each. */
bool ndx_nodes_behind(int64_t count, ndx_node *const *nodes, ndx_stack *found);

#endif
