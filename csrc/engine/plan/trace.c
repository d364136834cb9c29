/* Builds one pass: follows its roots back through the graph, carrying each view into the pass's space.
 * Each piece of a join is traced in the same way, apart from the rest, in a space of its own. */
#include "engine/plan/emit.h"

enum {
    REPEAT_BUDGET = 4,    /* the cost, for each element, that computing a node more than once may add */
    PASS_OVERHEAD = 2048, /* what fusing a node counts for in `spent`, besides its elements */
    COPY_BUDGET = 12,     /* the same as the first, for a join that only copies, and that within the cache */
    MAX_DEPTH = 8,        /* of joins within joins */
    MAX_PIECES = 128,     /* in a pass, beyond which joins are stored if they can be */
    MAX_LAYOUTS = NDX_MAX_ARITY + 1,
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
    ndx_emitter *e;
    int stage, depth;
    int open;   /* nodes that have uses, and have not been decided */
    int pieces; /* that the joins which it has fused will need, at most */
} tracer;

typedef struct fused {
    struct fused *next; /* the next younger */
    const ndx_node *node;
    ndx_use *uses;
} fused;

static int64_t space_size(const tracer *t) {
    int64_t size = 1;
    for (int axis = 0; axis < t->e->ndim; axis++) size *= t->e->shape[axis];
    return size;
}

static ndx_use *add_use(tracer *t, ndx_node *node, const ndx_operand *operand, int64_t offset,
                        const int64_t *strides) {
    assert(operand || !node->notes->uses); /* a root's own use comes first */
    for (ndx_use *use = node ? node->notes->uses : NULL; use; use = use->next)
        if (use->offset == offset && (use->operand ? use->operand->dtype : node->dtype) == operand->dtype &&
            ndx_dims_equal(t->e->ndim, use->strides, strides))
            return use;
    ndx_use *use = ndx_plan_alloc(t->e->plan, 1, sizeof(ndx_use));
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
    return !use->operand || (use->offset == 0 && node->ndim == t->e->ndim &&
                             ndx_dims_equal(node->ndim, node->shape, t->e->shape) &&
                             ndx_dims_equal(node->ndim, node->strides, use->strides));
}

/* A node's space with as few axes as its operands allow. A join has one more layout, which gives the position
 * along its axis. The last strides are the result's. */
typedef struct {
    int ndim, arity;
    int64_t shape[NDX_MAX_NDIM], strides[MAX_LAYOUTS + 1][NDX_MAX_NDIM];
} merged_space;

static void merge_space(const ndx_node *node, merged_space *space) {
    int64_t *rows[MAX_LAYOUTS + 1];
    size_t nbytes = (size_t)node->ndim * sizeof(int64_t);
    assert(node->arity <= NDX_MAX_ARITY);
    space->arity = node->arity + ndx_is_join(node);
    memcpy(space->shape, node->shape, nbytes);
    for (int k = 0; k <= space->arity; k++)
        rows[k] =
            memcpy(space->strides[k], k < node->arity ? node->operands[k].strides : node->strides, nbytes);
    for (int axis = 0; ndx_is_join(node) && axis < node->ndim; axis++)
        rows[node->arity][axis] = axis == node->joined;
    space->ndim = ndx_merge_axes(node->ndim, space->shape, space->arity + 1, rows);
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
    int64_t low[NDX_MAX_NDIM], high[NDX_MAX_NDIM], moves[NDX_MAX_NDIM], distances[MAX_LAYOUTS];
    merge_space(node, &space);
    if (!decompose(&space, use->offset, low, offsets)) return false;
    for (int axis = 0; axis < space.ndim; axis++) high[axis] = low[axis];
    for (int along = 0; along < t->e->ndim; along++) {
        if (!decompose(&space, use->strides[along], moves, distances)) return false;
        for (int k = 0; k < space.arity; k++) strides[k * t->e->ndim + along] = distances[k];
        for (int axis = 0; axis < space.ndim; axis++)
            (moves[axis] < 0 ? low : high)[axis] += moves[axis] * (t->e->shape[along] - 1);
    }
    for (int axis = 0; axis < space.ndim; axis++)
        if (low[axis] < 0 || high[axis] >= space.shape[axis]) return false;
    return true;
}

/* The axis of the space that moves a view along a join, given the strides of its position there. It is 0 if
 * none does, and -1 if several do, as the pieces would not be boxes then. */
static int cut_axis(const tracer *t, const int64_t *moves) {
    int found = 0, count = 0;
    for (int axis = 0; axis < t->e->ndim; axis++)
        if (moves[axis] && t->e->shape[axis] > 1) found = axis, count++;
    return count > 1 ? -1 : found;
}

/* Whether fusing would compute elements so often, for a broadcast or a stencil, that storing is quicker. */
static bool repeats_too_much(const tracer *t, const ndx_node *node) {
    double computed = 0, distinct = 0;
    for (const ndx_use *use = node->notes->uses; use; use = use->next) {
        double reached = 1;
        for (int axis = 0; axis < t->e->ndim; axis++)
            if (use->strides[axis]) reached *= (double)t->e->shape[axis];
        computed += (double)space_size(t);
        distinct += reached;
    }
    if (distinct > (double)node->size) distinct = (double)node->size;
    int budget = ndx_is_join(node) && node->notes->cost == 1 ? COPY_BUDGET : REPEAT_BUDGET;
    /* A thin piece is no reason to store what the others take once. */
    return node->notes->cost * (computed - distinct) > budget * (t->depth ? (double)node->size : distinct);
}

/* Whether a use goes through all of a result in C order, as the pass goes through its own space. */
static bool is_flat(const tracer *t, const ndx_node *node, const ndx_use *use) {
    int64_t dense[NDX_MAX_NDIM];
    ndx_dense_strides(t->e->ndim, t->e->shape, NULL, ndx_itemsize(node->dtype), dense);
    return !t->depth && !use->offset && space_size(t) == node->size &&
           ndx_dims_equal(t->e->ndim, use->strides, dense);
}

static bool should_fuse(const tracer *t, const ndx_node *node) {
    const ndx_note *note = node->notes;
    if (note->stage == t->stage) return !note->stored || note->stored == t->e->pass;
    if (note->root || repeats_too_much(t, node)) return false;
    bool joins = ndx_is_join(node);
    if (joins && (t->depth == MAX_DEPTH || t->e->piece_count + t->pieces >= MAX_PIECES)) return false;
    for (const ndx_use *use = note->uses; use; use = use->next) {
        int64_t offsets[MAX_LAYOUTS], strides[MAX_LAYOUTS * NDX_MAX_NDIM];
        if (use->operand->dtype != node->dtype) return false;
        if (ndx_is_ranged(node) && !is_flat(t, node, use)) return false;
        if (ndx_is_ranged(node) || is_whole(t, node, use)) continue;
        if (!carry_view(t, node, use, offsets, strides)) return false;
        if (joins && cut_axis(t, strides + (ptrdiff_t)node->arity * t->e->ndim) < 0) return false;
    }
    return true;
}

static bool use_operands(tracer *t, const ndx_node *node, ndx_use *use) {
    int64_t offsets[MAX_LAYOUTS] = {0}, *carried = NULL, ndim = t->e->ndim;
    if (!is_whole(t, node, use)) {
        if (!(carried = ndx_plan_alloc(t->e->plan, node->arity * ndim, sizeof(int64_t)))) return false;
        carry_view(t, node, use, offsets, carried);
    }
    for (int k = 0; k < node->arity; k++) {
        const ndx_operand *operand = &node->operands[k];
        const int64_t *strides = carried ? carried + k * ndim : operand->strides;
        use->in[k] =
            add_use(t, ndx_node_of(operand->storage), operand, operand->offset + offsets[k], strides);
        if (!use->in[k]) return false;
    }
    return true;
}

static bool fuse(tracer *t, ndx_node *node) {
    for (ndx_use *use = node->notes->uses; use; use = use->next) {
        if (ndx_is_join(node))
            t->pieces += node->arity;
        else if (!ndx_is_ranged(node) && !use_operands(t, node, use))
            return false;
        if (!t->e->plan->dry && node->spent < INT64_MAX / 4)
            node->spent += ndx_min(space_size(t), INT64_MAX / 4) + PASS_OVERHEAD;
    }
    if (node->notes->root) node->notes->stored = t->e->pass;
    return true;
}

static int step_of(const tracer *t, ndx_use *use) {
    if (use->step < 0) use->step = ndx_emit_operand(t->e, use->operand, use->offset, use->strides);
    return use->step;
}

static bool follow(tracer *t, int position);

/* The value of a join's operand, in the join's dtype, at a layout in the emitter's present space. */
static int trace_operand(const tracer *outer, const ndx_operand *operand, int64_t offset,
                         const int64_t *strides) {
    tracer t = {outer->e, .stage = outer->stage, .depth = outer->depth + 1};
    ndx_node *node = ndx_node_of(operand->storage);
    ndx_use *use = add_use(&t, node, operand, offset, strides);
    if (!use || (node && !follow(&t, node->notes->position))) return -1;
    return ndx_emit_node(t.e, operand->node, (int[]){step_of(&t, use)});
}

/* How many of the `count` positions from `first` on, `move` apart, come before they pass `edge`. */
static int64_t steps_before(int64_t edge, int64_t first, int64_t move, int64_t count) {
    int64_t distance = move < 0 ? first - edge + 1 : edge - first;
    return distance <= 0 ? 0 : move ? ndx_min(ndx_ceil_div(distance, ndx_magnitude(move)), count) : count;
}

static int emit_join(const tracer *t, const ndx_node *node, const ndx_use *use) {
    ndx_emitter *e = t->e;
    const int64_t *outer = e->shape, ndim = e->ndim;
    int64_t offsets[MAX_LAYOUTS],
        *shape = ndx_plan_alloc(e->plan, (MAX_LAYOUTS + 1) * ndim + 1, sizeof(int64_t));
    if (!shape) return -1;
    int64_t *strides = shape + ndim, *moves = strides + node->arity * ndim;
    carry_view(t, node, use, offsets, strides);
    int axis = cut_axis(t, moves), value = 0;
    int64_t first = offsets[node->arity], move = ndim ? moves[axis] : 0, count = ndim ? outer[axis] : 1;
    memcpy(shape, outer, (size_t)ndim * sizeof(int64_t));
    for (int k = 0; k < node->arity && value >= 0; k++) {
        const ndx_operand *operand = &node->operands[k];
        const int64_t *own = strides + k * ndim;
        int64_t one = steps_before(operand->start, first, move, count);
        int64_t other = steps_before(operand->start + operand->length, first, move, count);
        int64_t start = ndx_min(one, other), length = ndx_magnitude(one - other);
        int64_t offset = operand->offset + offsets[k] - operand->start * operand->strides[node->joined];
        if (length == count) return trace_operand(t, operand, offset, own);
        if (!length) continue;
        int piece = ndx_emit_piece(e, axis, start, length);
        if (piece < 0) return -1;
        shape[axis] = length;
        e->shape = shape;
        value = ndx_emit_place(e, piece, trace_operand(t, operand, offset + start * own[axis], own), value);
        e->shape = outer;
    }
    return value;
}

static bool emit(const tracer *t, const ndx_node *node, ndx_use *uses) {
    bool stores = node->notes->stored == t->e->pass && !ndx_reduces(node->order);
    for (ndx_use *use = uses; use; use = use->next) {
        int in[NDX_MAX_ARITY] = {0};
        for (int k = 0; k < node->arity - ndx_is_lookup(node) && !ndx_is_join(node) && !ndx_is_ranged(node);
             k++)
            in[k] = step_of(t, use->in[k]);
        use->step = ndx_is_join(node) ? emit_join(t, node, use) : ndx_emit_node(t->e, node, in);
        if (use->step < 0 || (stores && ndx_emit_store(t->e, node, use->step, in) < 0)) return false;
    }
    return true;
}

/* Decides the nodes that have uses, from `position` back, and emits those that are fused. */
static bool follow(tracer *t, int position) {
    ndx_plan *plan = t->e->plan;
    fused *oldest = NULL;
    /* Youngest first, so that all the uses of a node are known when its turn comes. */
    for (; t->open; position--) {
        ndx_node *node = plan->nodes[position];
        if (!node->notes->uses) continue;
        t->open--;
        if (should_fuse(t, node)) {
            fused *older = ndx_plan_alloc(plan, 1, sizeof(fused));
            if (!older || !fuse(t, node)) return false;
            *older = (fused){oldest, node, node->notes->uses};
            oldest = older;
        } else {
            node->notes->root = true;
        }
        node->notes->uses = NULL;
    }
    /* Joins need no other step. They go first, so as not to cut the rest into several loops. */
    for (int joins = t->pieces > 0; joins >= 0; joins--)
        for (const fused *each = oldest; each; each = each->next)
            if (ndx_is_join(each->node) == joins && !emit(t, each->node, each->uses)) return false;
    return true;
}

ndx_pass *ndx_trace(ndx_plan *plan, int count, ndx_node *const *roots) {
    const ndx_node *first = roots[0];
    ndx_pass *pass = ndx_plan_alloc(plan, 1, sizeof(ndx_pass));
    if (!pass) return NULL;
    *pass = (ndx_pass){.size = first->size, .geometry = {first->size, 1, 1}};
    if (ndx_reduces(first->order)) pass->geometry = first->geometry;
    ndx_emitter e = {plan, pass, .ndim = first->ndim, .shape = first->shape};
    tracer t = {&e, .stage = first->notes->stage};
    if (!ndx_emit_begin(&e, first->order)) return NULL;
    int youngest = 0;
    for (int k = 0; k < count; k++) {
        if (!add_use(&t, roots[k], NULL, 0, roots[k]->strides)) return NULL;
        youngest = (int)ndx_max(youngest, roots[k]->notes->position);
    }
    return follow(&t, youngest) ? pass : NULL;
}
