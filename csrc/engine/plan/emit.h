/* Appends steps to a pass's program and binds their slots, merging those that repeat. Each call returns the
 * number of the step that has the value; or -1 with an error, which it also does when given -1. */
#ifndef NDX_ENGINE_EMIT_H
#define NDX_ENGINE_EMIT_H

#include "engine/plan/plan.h"

typedef struct {
    ndx_plan *plan;
    ndx_pass *pass;
    ndx_program *draft; /* the pass's program and slots, while they grow */
    ndx_binding *slots;
    int slot_count, capacity;
    int ndim; /* the space of the open piece, or else of the pass */
    const int64_t *shape;
    int piece, piece_count;
} ndx_emitter;

bool ndx_emit_begin(ndx_emitter *e, ndx_order order);
/* The value of an operand that is not fused, at a layout in the pass's space. */
int ndx_emit_operand(ndx_emitter *e, const ndx_operand *operand, int64_t offset, const int64_t *strides);
/* The value of an elementwise node, or the end of a reduction, given the steps of its operands. */
int ndx_emit_node(ndx_emitter *e, const ndx_node *node, const int *in);
/* Opens the piece that has `length` positions along `axis`, from `start` on. The caller then gives the
 * emitter the piece's shape, and afterwards puts back its own. */
int ndx_emit_piece(ndx_emitter *e, int axis, int64_t start, int64_t length);
/* Closes a piece. `earlier` is the step that closed the one before it in the same join, or 0. */
int ndx_emit_place(ndx_emitter *e, int piece, int value, int earlier);
/* A copy with a second operand is a write, which stores only where that operand is true. */
int ndx_emit_store(ndx_emitter *e, const ndx_node *node, int value, const int *in);

/* The inverse of a float, if it is a power of two of moderate size. */
bool ndx_invert_exactly(void *inverse, const void *item, ndx_dtype dtype);

#endif
