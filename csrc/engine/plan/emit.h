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
    int ndim; /* the pass's space */
    const int64_t *shape;
} ndx_emitter;

bool ndx_emit_begin(ndx_emitter *e, ndx_order order);
/* The value of an operand that is not fused, at a layout in the pass's space. */
int ndx_emit_operand(ndx_emitter *e, const ndx_operand *operand, int64_t offset, const int64_t *strides);
/* The value of an elementwise node, or the end of a reduction, given the steps of its operands. */
int ndx_emit_node(ndx_emitter *e, const ndx_node *node, const int *in);
/* A copy with a second operand is a write, which stores only where that operand is true. */
int ndx_emit_store(ndx_emitter *e, const ndx_node *node, int value, const int *in);

#endif
