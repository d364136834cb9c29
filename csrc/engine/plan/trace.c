/* Builds one pass: follows its roots back through the graph, carrying each view into the pass's space. */
#include "engine/plan/emit.h"

enum {
    REPEAT_BUDGET = 4,    /* the cost, for each element, that computing a node more than once may add */
    PASS_OVERHEAD = 2048, /* what fusing a node counts for in `spent`, besides its elements */
};

/* One layout, in the pass's space, at which an operand is read. */
typedef struct ndx_use {
    struct ndx_use *next; /* of the same node */
    const ndx_operand *operand;
    int64_t offset;
    const int64_t *strides;
    struct ndx_use *in[NDX_MAX_ARITY]; /* once its node is fused */
    int step;                          /* -1 until it is emitted */
} ndx_use;

typedef struct {
    ndx_emitter e;
    int stage;
    int open; /* nodes that have uses, and have not been decided */
} tracer;

static ndx_use *add_use(tracer *t, ndx_node *node, const ndx_operand *operand, int64_t offset,
                        const int64_t *strides) {
    assert(operand || !node->notes->uses); /* a root's own use comes first */
    for (ndx_use *use = node ? node->notes->uses : NULL; use; use = use->next)
        if (use->offset == offset && (use->operand ? use->operand->dtype : node->dtype) == operand->dtype &&
            ndx_dims_equal(t->e.ndim, use->strides, strides))
            return use;
    ndx_use *use = ndx_plan_alloc(t->e.plan, 1, sizeof(ndx_use));
    if (!use) return NULL;
    *use = (ndx_use){.operand = operand, .offset = offset, .strides = strides, .step = -1};
    if (node) {
        t->open += !node->notes->uses;
        use->next = node->notes->uses;
        node->notes->uses = use;
    }
    return use;
}

/* Whether a use reads the whole result in place, in the node's own space. A root's own use has no operand. */
static bool is_whole(const tracer *t, const ndx_node *node, const ndx_use *use) {
    return !use->operand || (use->offset == 0 && node->ndim == t->e.ndim &&
                             ndx_dims_equal(node->ndim, node->shape, t->e.shape) &&
                             ndx_dims_equal(node->ndim, node->strides, use->strides));
}

/* A node's space with as few axes as its operands allow. The last strides are the result's. */
typedef struct {
    int ndim, arity;
    int64_t shape[NDX_MAX_NDIM], strides[NDX_MAX_ARITY + 1][NDX_MAX_NDIM];
} merged_space;

static void merge_space(const ndx_node *node, merged_space *space) {
    int64_t *rows[NDX_MAX_ARITY + 1];
    size_t nbytes = (size_t)node->ndim * sizeof(int64_t);
    assert(node->arity <= NDX_MAX_ARITY);
    memcpy(space->shape, node->shape, nbytes);
    for (int k = 0; k <= node->arity; k++)
        rows[k] =
            memcpy(space->strides[k], k < node->arity ? node->operands[k].strides : node->strides, nbytes);
    space->arity = node->arity;
    space->ndim = ndx_merge_axes(node->ndim, space->shape, node->arity + 1, rows);
}

/* Reads a distance in the result as a move along each axis, and finds how far that takes each operand. */
static bool decompose(const merged_space *space, int64_t nbytes, int64_t *moves, int64_t *distances) {
    for (int k = 0; k < space->arity; k++) distances[k] = 0;
    for (int axis = 0; axis < space->ndim; axis++) {
        moves[axis] = nbytes / space->strides[space->arity][axis];
        nbytes %= space->strides[space->arity][axis];
        for (int k = 0; k < space->arity; k++) distances[k] += moves[axis] * space->strides[k][axis];
    }
    return nbytes == 0;
}

/* A view of a result is the same view of the operands, provided that no walk along it runs off the end of one
 * of the node's axes and into the next row. It finds how far each operand moves, and its strides. */
static bool carry_view(const tracer *t, const ndx_node *node, const ndx_use *use, int64_t *offsets,
                       int64_t *strides) {
    merged_space space;
    int64_t low[NDX_MAX_NDIM], high[NDX_MAX_NDIM], moves[NDX_MAX_NDIM], distances[NDX_MAX_ARITY];
    merge_space(node, &space);
    if (!decompose(&space, use->offset, low, offsets)) return false;
    for (int axis = 0; axis < space.ndim; axis++) high[axis] = low[axis];
    for (int along = 0; along < t->e.ndim; along++) {
        if (!decompose(&space, use->strides[along], moves, distances)) return false;
        for (int k = 0; k < space.arity; k++) strides[k * t->e.ndim + along] = distances[k];
        for (int axis = 0; axis < space.ndim; axis++)
            (moves[axis] < 0 ? low : high)[axis] += moves[axis] * (t->e.shape[along] - 1);
    }
    for (int axis = 0; axis < space.ndim; axis++)
        if (low[axis] < 0 || high[axis] >= space.shape[axis]) return false;
    return true;
}

/* Whether fusing would compute elements so often, for a broadcast or a stencil, that storing is quicker. */
static bool repeats_too_much(const tracer *t, const ndx_node *node) {
    double computed = 0, distinct = 0;
    for (const ndx_use *use = node->notes->uses; use; use = use->next) {
        double reached = 1;
        for (int axis = 0; axis < t->e.ndim; axis++)
            if (use->strides[axis]) reached *= (double)t->e.shape[axis];
        computed += (double)t->e.pass->size;
        distinct += reached;
    }
    if (distinct > (double)node->size) distinct = (double)node->size;
    return node->notes->cost * (computed - distinct) > REPEAT_BUDGET * distinct;
}

static bool should_fuse(const tracer *t, const ndx_node *node) {
    const ndx_note *note = node->notes;
    if (note->stage == t->stage) return !note->stored || note->stored == t->e.pass;
    if (note->root || repeats_too_much(t, node)) return false;
    for (const ndx_use *use = note->uses; use; use = use->next) {
        int64_t offsets[NDX_MAX_ARITY], strides[NDX_MAX_ARITY * NDX_MAX_NDIM];
        if (use->operand->dtype != node->dtype) return false;
        if (!is_whole(t, node, use) && !carry_view(t, node, use, offsets, strides)) return false;
    }
    return true;
}

static bool fuse(tracer *t, ndx_node *node) {
    for (ndx_use *use = node->notes->uses; use; use = use->next) {
        int64_t offsets[NDX_MAX_ARITY] = {0}, *carried = NULL, ndim = t->e.ndim;
        if (!is_whole(t, node, use)) {
            if (!(carried = ndx_plan_alloc(t->e.plan, node->arity * ndim, sizeof(int64_t)))) return false;
            carry_view(t, node, use, offsets, carried);
        }
        for (int k = 0; k < node->arity; k++) {
            const ndx_operand *operand = &node->operands[k];
            const int64_t *strides = carried ? carried + k * ndim : operand->strides;
            use->in[k] =
                add_use(t, ndx_node_of(operand->storage), operand, operand->offset + offsets[k], strides);
            if (!use->in[k]) return false;
        }
        if (!t->e.plan->dry && node->spent < INT64_MAX / 4)
            node->spent += ndx_min(t->e.pass->size, INT64_MAX / 4) + PASS_OVERHEAD;
    }
    if (node->notes->root) node->notes->stored = t->e.pass;
    return true;
}

static bool emit(tracer *t, const ndx_node *node) {
    for (ndx_use *use = node->notes->uses; use; use = use->next) {
        int in[NDX_MAX_ARITY] = {0};
        for (int k = 0; k < node->arity; k++) {
            ndx_use *from = use->in[k];
            if (from->step < 0)
                from->step = ndx_emit_operand(&t->e, from->operand, from->offset, from->strides);
            in[k] = from->step;
        }
        use->step = ndx_emit_node(&t->e, node, in);
        if (use->step < 0) return false;
        if (node->notes->root && !ndx_reduces(node->order) && ndx_emit_store(&t->e, node, use->step, in) < 0)
            return false;
    }
    return true;
}

ndx_pass *ndx_trace(ndx_plan *plan, int count, ndx_node *const *roots) {
    const ndx_node *first = roots[0];
    ndx_pass *pass = ndx_plan_alloc(plan, 1, sizeof(ndx_pass));
    if (!pass) return NULL;
    *pass = (ndx_pass){.size = first->size, .geometry = {first->size, 1, 1}};
    if (ndx_reduces(first->order)) pass->geometry = first->geometry;
    tracer t = {{plan, pass, .ndim = first->ndim, .shape = first->shape}, .stage = first->notes->stage};
    if (!ndx_emit_begin(&t.e, first->order)) return NULL;
    int youngest = 0;
    for (int k = 0; k < count; k++) {
        if (!add_use(&t, roots[k], NULL, 0, roots[k]->strides)) return NULL;
        youngest = (int)ndx_max(youngest, roots[k]->notes->position);
    }

    /* Youngest first, so that all the uses of a node are known when its turn comes. */
    int position = youngest;
    for (; t.open; position--) {
        ndx_node *node = plan->nodes[position];
        if (!node->notes->uses) continue;
        t.open--;
        if (!should_fuse(&t, node)) {
            node->notes->root = true;
            node->notes->uses = NULL;
        } else if (!fuse(&t, node)) {
            return NULL;
        }
    }
    while (++position <= youngest) {
        if (!emit(&t, plan->nodes[position])) return NULL;
        plan->nodes[position]->notes->uses = NULL;
    }
    return pass;
}
