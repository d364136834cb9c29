#include "engine/plan/emit.h"

enum { MERGE_WINDOW = 256 }; /* how far back to look for a repeat, which keeps planning linear */

bool ndx_steps_agree(const ndx_step *a, const ndx_step *b) {
    if (a->kind != b->kind || a->dtype != b->dtype) return false;
    if (a->kind == NDX_STEP_MAP) return a->kernel == b->kernel && !memcmp(a->in, b->in, sizeof a->in);
    if (a->kind == NDX_STEP_CONSTANT) return !memcmp(a->constant, b->constant, sizeof a->constant);
    assert(b->access.shape && b->access.strides);
    return a->storage == b->storage && a->offset == b->offset && a->access.ndim == b->access.ndim &&
           ndx_dims_equal(a->access.ndim, a->access.shape, b->access.shape) &&
           ndx_dims_equal(a->access.ndim, a->access.strides, b->access.strides);
}

static int append(ndx_emitter *e, const ndx_step *step) {
    ndx_pass *pass = e->pass;
    for (int k = 0; k < step->arity; k++)
        if (step->in[k] < 0) return -1;
    for (int i = pass->count - 1; !ndx_step_writes(step) && i >= 0 && i >= pass->count - MERGE_WINDOW; i--)
        if (ndx_steps_agree(&pass->steps[i], step)) return i;
    if (pass->count == e->capacity) {
        ndx_step *steps = ndx_arena_alloc(&e->plan->arena, 2 * e->capacity + 16, sizeof(ndx_step));
        if (!steps) return -1;
        if (pass->count) memcpy(steps, pass->steps, (size_t)pass->count * sizeof(ndx_step));
        pass->steps = steps;
        e->capacity = 2 * e->capacity + 16;
    }
    pass->steps[pass->count] = *step;
    return pass->count++;
}

static int append_with_layout(ndx_emitter *e, ndx_step *step, const int64_t *strides) {
    int64_t *dims = ndx_arena_alloc(&e->plan->arena, 2 * (int64_t)e->ndim + 2, sizeof(int64_t));
    if (!dims) return -1;
    int64_t *own_strides = dims + e->ndim + 1;
    for (int axis = 0; axis < e->ndim; axis++) {
        dims[axis] = e->shape[axis];
        own_strides[axis] = strides[axis];
    }
    step->access = ndx_access_make(NULL, ndx_itemsize(step->dtype), e->ndim, dims, own_strides);
    return append(e, step);
}

static int constant(ndx_emitter *e, ndx_dtype dtype, const void *item, ndx_dtype item_dtype) {
    ndx_step step = {.kind = NDX_STEP_CONSTANT, .dtype = dtype};
    ndx_cast_item(step.constant, dtype, item, item_dtype);
    return append(e, &step);
}

static int cast(ndx_emitter *e, int value, ndx_dtype dtype) {
    if (value < 0 || e->pass->steps[value].dtype == dtype) return value;
    const ndx_step *from = &e->pass->steps[value];
    if (from->kind == NDX_STEP_CONSTANT) return constant(e, dtype, from->constant, from->dtype);
    return append(e, &(ndx_step){.kind = NDX_STEP_MAP,
                                 .dtype = dtype,
                                 .arity = 1,
                                 .in = {value},
                                 .op = NDX_OP_copy,
                                 .kernel = ndx_cast_kernels[from->dtype][dtype]});
}

int ndx_emit_operand(ndx_emitter *e, const ndx_operand *operand, int64_t offset, const int64_t *strides) {
    if (operand->source == NDX_FROM_CONSTANT)
        return constant(e, operand->dtype, operand->constant, operand->dtype);
    ndx_step step = {.kind = operand->storage ? NDX_STEP_LOAD : NDX_STEP_INDEX,
                     .dtype = operand->dtype,
                     .storage = operand->storage,
                     .offset = offset};
    return append_with_layout(e, &step, strides);
}

/* Division by a power of two is multiplication by its inverse, to the bit, and several times quicker. */
static void simplify(ndx_emitter *e, ndx_step *step) {
    if (step->op != NDX_OP_divide || step->in[1] < 0 || !ndx_dtype_is(step->dtype, NDX_FLOAT)) return;
    const ndx_step *divisor = &e->pass->steps[step->in[1]];
    if (divisor->kind != NDX_STEP_CONSTANT) return;
    double value;
    uint64_t bits;
    ndx_cast_item(&value, NDX_F64, divisor->constant, divisor->dtype);
    memcpy(&bits, &value, sizeof bits);
    if (bits << 12 || !(value > 0x1p-100 && value < 0x1p100)) return;
    step->op = NDX_OP_multiply;
    step->kernel = ndx_op_kernels[NDX_OP_multiply][step->dtype];
    step->in[1] = constant(e, step->dtype, &(double){1 / value}, NDX_F64);
}

int ndx_emit_node(ndx_emitter *e, const ndx_node *node, const int *in) {
    if (node->reduces)
        return append(e, &(ndx_step){.kind = NDX_STEP_FOLD,
                                     .dtype = node->loop,
                                     .arity = 1,
                                     .in = {cast(e, in[0], node->loop)},
                                     .fold = node->fold,
                                     .storage = node->result,
                                     .fills = true});
    ndx_op op = node->op;
    if (op == NDX_OP_copy) return cast(e, in[0], node->loop);
    ndx_dtype computed = ndx_op_kernel_dtype(op, node->loop);
    ndx_step step = {.kind = NDX_STEP_MAP,
                     .dtype = ndx_op_result_dtype(op, computed),
                     .arity = node->arity,
                     .op = op,
                     .kernel = ndx_op_kernels[op][computed]};
    for (int k = 0; k < node->arity; k++) {
        int value = cast(e, in[k], ndx_op_operand_dtype(op, k, node->loop));
        step.in[k] = cast(e, value, ndx_op_operand_dtype(op, k, computed));
    }
    if (!step.kernel) return step.in[0];
    simplify(e, &step);
    return cast(e, append(e, &step), node->dtype);
}

int ndx_emit_store(ndx_emitter *e, const ndx_node *node, int value, const int *in) {
    bool masked = node->op == NDX_OP_copy && node->arity == 2;
    ndx_step step = {.kind = NDX_STEP_STORE,
                     .dtype = node->dtype,
                     .arity = 1 + masked,
                     .in = {value, masked ? in[1] : 0},
                     .storage = node->result,
                     .offset = node->offset,
                     .fills = ndx_node_of(node->result) == node};
    return append_with_layout(e, &step, node->strides);
}
