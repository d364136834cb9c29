/* The planner turns the pending graph behind some wanted nodes into passes.
 *
 * A node that is stored is a root: the wanted ones, reductions, and those that would cost too much to
 * compute again. Every other node is fused into the passes that read it.
 *
 * An edge is aligned if the reader takes the result element for element, in the same space. A node's stage is
 * the most edges that are not aligned on any path behind it. So nodes of one stage meet only through
 * registers, and its roots can share a pass; and a node of a lower stage can always be stored first.
 *
 * Planning keeps the host's lock and changes no value. A plan lives in the innermost temporary scope. */
#ifndef NDX_ENGINE_PLAN_H
#define NDX_ENGINE_PLAN_H

#include "engine/graph/node.h"

/* What the planner knows of a node. */
typedef struct ndx_note {
    int position; /* in the plan's nodes */
    int stage;
    int cost;    /* of an element, with the unstored work behind it */
    int readers; /* operands in this plan that read it */
    bool root;
    bool repeated;          /* it, or unstored work behind it, has been computed before */
    const ndx_node *sink;   /* stands for the passes that need it */
    int passes;             /* about how many there are */
    const ndx_pass *stored; /* the pass that stores it, once there is one */
    struct ndx_use *uses;   /* the ways that the pass being traced reads it */
} ndx_note;

/* How a constant came into a slot of a pass: from an operand, or else from another slot. */
typedef struct ndx_making {
    const struct ndx_making *earlier;
    const ndx_pass *pass;
    const ndx_operand *operand;
    int from, to;
    ndx_dtype given, dtype;
    bool inverts, merged; /* the second if the slot had that value already */
} ndx_making;

typedef struct {
    bool frugal; /* store nothing just to save time, as memory is short */
    bool dry;    /* it will not run */

    ndx_node **nodes; /* oldest first; none if the plan comes from the cache */
    int count;
    bool blocked;     /* another plan has claimed one of them, and there are no passes */
    bool lavish;      /* it stores something that a frugal plan would not */
    ndx_pass *passes; /* in the order to run them */
    ndx_node *spoils; /* if set: a node, not stored, whose operands the last pass overwrites */
    bool keeps;       /* it is for the cache, and so lists its `makings`, the latest first */
    const ndx_making *makings;
    char *spare; /* what is left of its current block of memory */
    size_t spare_bytes;
} ndx_plan;

/* Whether this thread is planning a later part of one read (engine.h). */
extern _Thread_local bool ndx_plan_resumes;

/* `plan` starts zeroed but for its options. The wanted nodes may repeat, or be NULL. */
bool ndx_plan_make(ndx_plan *plan, int64_t count, ndx_node *const *wanted);
/* Uninitialised and aligned to 16 bytes. NULL with an error on failure (arena.c). */
void *ndx_plan_alloc(ndx_plan *plan, int64_t count, size_t item_nbytes);

/* The pass that computes `roots`, which share a stage and a space; if any reduces, the first does. It may
 * make roots of older nodes (trace.c). */
ndx_pass *ndx_trace(ndx_plan *plan, int count, ndx_node *const *roots);

#endif
