#include "engine/plan/emit.h"

#include "engine/table/tuning.h"

static const ndx_binding blank;

/* Moves `from` and its slots to more room. */
static bool grow(ndx_emitter *e, const ndx_program *from, const ndx_binding *slots) {
    int capacity = 2 * e->capacity + 16;
    ndx_program *draft = ndx_plan_alloc(e->plan, 1, ndx_program_bytes(capacity));
    ndx_binding *room = ndx_plan_alloc(e->plan, 1 + capacity, sizeof(ndx_binding));
    if (!draft || !room) return false;
    e->pass->program = e->draft = memcpy(draft, from, ndx_program_bytes(from->count));
    e->pass->slots = e->slots = memcpy(room, slots, (size_t)(1 + e->slot_count) * sizeof(ndx_binding));
    e->capacity = capacity;
    return true;
}

bool ndx_emit_begin(ndx_emitter *e, ndx_order order) {
    int64_t *shape = ndx_plan_alloc(e->plan, e->ndim, sizeof(int64_t));
    if (!shape) return false;
    memcpy(shape, e->shape, (size_t)e->ndim * sizeof(int64_t));
    ndx_binding space = {.access = {.ndim = e->ndim, .shape = shape, .strides = shape}};
    return grow(e, &(ndx_program){order, 0}, &space);
}

static int append(ndx_emitter *e, ndx_step *step, const ndx_binding *bound) {
    for (int k = 0; k < step->arity; k++)
        if (step->in[k] < 0) return -1;
    step->piece = e->piece;
    int repeat = ndx_pass_find(e->pass, step, bound);
    if (repeat >= 0) return repeat;
    if (e->draft->count == e->capacity && !grow(e, e->draft, e->slots)) return -1;
    if (bound != &blank) e->slots[step->slot = ++e->slot_count] = *bound;
    return ndx_program_append(e->draft, step, NULL);
}

/* A storage that has no memory yet will get it aligned. */
static bool is_packed(const ndx_binding *b, ndx_dtype dtype) {
    uintptr_t bits = (uintptr_t)b->storage->data + (uintptr_t)b->offset;
    for (int axis = 0; axis < b->access.ndim; axis++) bits |= (uintptr_t)b->access.strides[axis];
    return !(bits & (ndx_dtypes[dtype].alignment - 1U)) && ndx_access_step(&b->access) == b->access.itemsize;
}

/* Whether the memory that a step stores to is fetched in the shadow of a ranged step's work. */
static bool is_fetched(const ndx_emitter *e, const ndx_step *store) {
    NDX_EACH_STEP (step, e->pass)
        if (step->kind == NDX_STEP_PRODUCT) return true;
    return store->in[0] >= 0 && e->draft->steps[store->in[0]].kind == NDX_STEP_ROWS;
}

static int append_with_layout(ndx_emitter *e, ndx_step *step, ndx_storage *storage, int64_t offset,
                              const int64_t *strides) {
    int64_t *dims = ndx_plan_alloc(e->plan, 2 * (int64_t)e->ndim + 2, sizeof(int64_t));
    if (!dims) return -1;
    int64_t *own_strides = dims + e->ndim + 1;
    for (int axis = 0; axis < e->ndim; axis++) {
        dims[axis] = e->shape[axis];
        own_strides[axis] = strides[axis];
    }
    ndx_binding bound = {.storage = storage, .offset = offset};
    bound.access = ndx_access_make(NULL, ndx_itemsize(step->dtype), e->ndim, dims, own_strides);
    step->packed = storage && is_packed(&bound, step->dtype);
    step->streams =
        step->fills && step->packed && storage->nbytes >= ndx_tune.stream_bytes && !is_fetched(e, step);
    return append(e, step, &bound);
}

bool ndx_invert_exactly(void *inverse, const void *item, ndx_dtype dtype) {
    double value;
    uint64_t bits;
    ndx_cast_item(&value, NDX_F64, item, dtype);
    memcpy(&bits, &value, sizeof bits);
    if (bits << 12 || !(value > 0x1p-100 && value < 0x1p100)) return false;
    ndx_cast_item(inverse, dtype, &(double){1 / value}, NDX_F64);
    return true;
}

/* Every constant comes through here, so that the cache can make it again from other values. */
static int constant(ndx_emitter *e, ndx_making how) {
    const char *item = how.operand ? how.operand->constant : e->slots[how.from].constant;
    ndx_binding bound = {0};
    if (how.inverts)
        ndx_invert_exactly(bound.constant, item, how.dtype);
    else
        ndx_cast_item(bound.constant, how.dtype, item, how.given);
    int before = e->slot_count,
        step = append(e, &(ndx_step){.kind = NDX_STEP_CONSTANT, .dtype = how.dtype}, &bound);
    if (step < 0 || !e->plan->keeps) return step;
    ndx_making *noted = ndx_plan_alloc(e->plan, 1, sizeof how);
    if (!noted) return -1;
    how.earlier = e->plan->makings;
    how.pass = e->pass;
    how.to = e->draft->steps[step].slot;
    how.merged = how.to <= before;
    e->plan->makings = memcpy(noted, &how, sizeof how);
    return step;
}

static int cast(ndx_emitter *e, int value, ndx_dtype dtype) {
    if (value < 0 || e->draft->steps[value].dtype == dtype) return value;
    const ndx_step *from = &e->draft->steps[value];
    if (from->kind == NDX_STEP_CONSTANT)
        return constant(e, (ndx_making){.from = from->slot, .given = from->dtype, .dtype = dtype});
    return append(e, &(ndx_step){NDX_STEP_MAP, dtype, .op = NDX_OP_copy, .arity = 1, .in = {value}}, &blank);
}

int ndx_emit_operand(ndx_emitter *e, const ndx_operand *operand, int64_t offset, const int64_t *strides) {
    if (operand->source == NDX_STEP_CONSTANT)
        return constant(e,
                        (ndx_making){.operand = operand, .given = operand->dtype, .dtype = operand->dtype});
    ndx_step step = {.kind = operand->source, .dtype = operand->dtype};
    return append_with_layout(e, &step, operand->storage, offset, strides);
}

/* Division by a power of two is multiplication by its inverse, to the bit, and several times quicker. */
static void simplify(ndx_emitter *e, ndx_step *step) {
    if (step->op != NDX_OP_divide || step->in[1] < 0 || !ndx_dtype_is(step->dtype, NDX_FLOAT)) return;
    const ndx_step *divisor = &e->draft->steps[step->in[1]];
    char inverse[NDX_MAX_ITEMSIZE];
    if (divisor->kind != NDX_STEP_CONSTANT ||
        !ndx_invert_exactly(inverse, e->slots[divisor->slot].constant, divisor->dtype))
        return;
    step->op = NDX_OP_multiply;
    step->in[1] = constant(e, (ndx_making){.from = divisor->slot, .dtype = step->dtype, .inverts = true});
}

static int look_up(ndx_emitter *e, const ndx_operand *vector, int positions) {
    int64_t *dims = ndx_plan_alloc(e->plan, 2, sizeof(int64_t));
    if (!dims) return -1;
    dims[0] = vector->length, dims[1] = vector->pitch;
    ndx_binding bound = {vector->storage, vector->offset,
                         .access = {NULL, ndx_itemsize(vector->dtype), 1, dims, dims + 1}};
    return append(
        e, &(ndx_step){NDX_STEP_LOOKUP, vector->dtype, .arity = 1, .in = {cast(e, positions, NDX_I64)}},
        &bound);
}

/* Binds an operand of a ranged node as a stack of matrices, whose axis `free` is not the node's. */
static int append_stack(ndx_emitter *e, ndx_step *step, const ndx_operand *x, int free) {
    const ndx_geometry g = x->node->geometry;
    int64_t *shape = ndx_plan_alloc(e->plan, 6, sizeof(int64_t));
    if (!shape) return -1;
    int64_t *strides = shape + 3;
    shape[0] = g.outer, shape[1] = g.folded, shape[2] = g.inner;
    for (int axis = 0, own = 0; axis < 3; axis++) strides[axis] = shape[axis] == 1 ? 0 : x->strides[own++];
    shape[free] = x->length, strides[free] = x->pitch;
    return append(
        e, step,
        &(ndx_binding){x->storage, x->offset, .access = {NULL, ndx_itemsize(x->dtype), 3, shape, strides}});
}

static int range_over(ndx_emitter *e, const ndx_operand *a, const ndx_operand *b) {
    ndx_step step = {b->source, b->dtype, .method = (uint16_t)b->start, .depth = (uint16_t)(b->start >> 16),
                     .arity = 1};
    step.in[0] = append_stack(e, &(ndx_step){.kind = NDX_STEP_FACTOR, .dtype = a->dtype}, a, 2);
    return append_stack(e, &step, b, 1);
}

int ndx_emit_node(ndx_emitter *e, const ndx_node *node, const int *in) {
    if (ndx_reduces(node->order)) {
        ndx_step step = {NDX_STEP_FOLD, node->loop, .fold = node->fold, .arity = node->arity, .fills = true};
        step.in[0] = cast(e, in[0], node->loop);
        if (node->arity == 2) step.in[1] = in[1];
        return append(e, &step, &(ndx_binding){.storage = node->result});
    }
    if (ndx_is_lookup(node)) return look_up(e, &node->operands[1], in[0]);
    if (ndx_is_ranged(node)) return range_over(e, &node->operands[0], &node->operands[1]);
    ndx_op op = node->op;
    if (op == NDX_OP_copy) return cast(e, in[0], node->loop);
    ndx_dtype computed = ndx_op_kernel_dtype(op, node->loop);
    ndx_step step = {NDX_STEP_MAP, ndx_op_result_dtype(op, computed), .op = op, .arity = node->arity};
    for (int k = 0; k < node->arity; k++) {
        int value = cast(e, in[k], ndx_op_operand_dtype(op, k, node->loop));
        step.in[k] = cast(e, value, ndx_op_operand_dtype(op, k, computed));
    }
    if (!ndx_op_kernels[op][computed]) return step.in[0];
    simplify(e, &step);
    return cast(e, append(e, &step, &blank), node->dtype);
}

int ndx_emit_piece(ndx_emitter *e, int axis, int64_t start, int64_t length) {
    int64_t *dims = ndx_plan_alloc(e->plan, 4, sizeof(int64_t));
    if (!dims) return -1;
    ndx_binding bound = ndx_bind_piece(dims, e->ndim, e->shape, axis, start, length);
    int step = append(e, &(ndx_step){.kind = NDX_STEP_PIECE, .dtype = NDX_BOOL}, &bound);
    e->piece = ++e->piece_count;
    return step;
}

int ndx_emit_place(ndx_emitter *e, int piece, int value, int earlier) {
    if (piece < 0 || value < 0) return -1;
    e->piece = e->draft->steps[piece].piece;
    ndx_step step = {NDX_STEP_PLACE, e->draft->steps[value].dtype, .arity = earlier ? 3 : 2,
                     .in = {value, piece, earlier}};
    return append(e, &step, &blank);
}

int ndx_emit_store(ndx_emitter *e, const ndx_node *node, int value, const int *in) {
    bool masked = node->op == NDX_OP_copy && node->arity == 2 && ndx_is_map(node);
    ndx_step step = {.kind = NDX_STEP_STORE,
                     .dtype = node->dtype,
                     .arity = 1 + masked,
                     .in = {value, masked ? in[1] : 0},
                     .fills = ndx_node_of(node->result) == node};
    return append_with_layout(e, &step, node->result, node->offset, node->strides);
}
