#include "engine/cpu/direct.h"

#include "base/sanitizer.h"
#include "engine/program/access.h"

enum { LONE_BYTES = 256 << 10, LONE_COST = 3 };

/* Two buffers for each operand, to cast between. The host's lock guards them. */
typedef struct {
    _Alignas(64) char sides[2][NDX_DIRECT_SIZE * NDX_MAX_ITEMSIZE + 2 * NDX_SLACK];
} buffers;
static buffers staging[NDX_MAX_ARITY];

typedef struct {
    int64_t shape[NDX_MAX_NDIM], strides[NDX_MAX_NDIM];
} dims;

/* `x`, broadcast to the shape of `like`, with its axes in `order`. */
static ndx_access access_of(const ndx_array *x, const ndx_array *like, const int *order, dims *room) {
    for (int k = 0; k < like->ndim; k++) {
        int axis = order ? order[k] : k, own = axis - (like->ndim - x->ndim);
        room->shape[k] = like->shape[axis];
        room->strides[k] = own < 0 || x->shape[own] == 1 ? 0 : x->strides[own];
    }
    return ndx_access_make(ndx_data(x), ndx_itemsize(x->dtype), like->ndim, room->shape, room->strides);
}

static const char *cast(char *to, ndx_dtype to_dtype, const char *from, ndx_dtype from_dtype, int64_t n) {
    if (from_dtype == to_dtype) return from;
    ndx_cast_kernels[from_dtype][to_dtype](to, (const void *[]){from}, 0, n);
    return to;
}

/* The elements of `x` as a kernel reads them: in `room`, or where they are if they lie right. */
static const char *packed(const ndx_array *x, const ndx_array *like, const int *order, char *room) {
    if (!order && x->size == like->size && x->flags & NDX_CONTIGUOUS && x->storage->scope &&
        (x->offset & (ndx_dtypes[x->dtype].alignment - 1)) == 0)
        return ndx_data(x);
    dims merged;
    ndx_access a = access_of(x, like, order, &merged);
    ndx_access_read(&a, 0, like->size, room);
    return room;
}

void ndx_direct_map(ndx_op op, ndx_dtype loop, ndx_array *const *args, ndx_array *result, const int *order) {
    ndx_dtype computed = ndx_op_kernel_dtype(op, loop);
    ndx_map_kernel *kernel = ndx_op_kernels[op][computed];
    int64_t n = result->size;
    char *out = ndx_data(result);
    if (!kernel) {
        const char *from = packed(args[0], result, order, args[0]->dtype == loop ? out : staging->sides[0]);
        from = cast(out, loop, from, args[0]->dtype, n);
        if (from != out) memcpy(out, from, (size_t)ndx_nbytes(result));
        return;
    }
    const void *in[NDX_MAX_ARITY];
    unsigned splat = 0;
    for (int k = 0; k < ndx_ops[op].arity; k++) {
        const ndx_array *x = args[k];
        ndx_dtype wanted = ndx_op_operand_dtype(op, k, loop), last = ndx_op_operand_dtype(op, k, computed);
        char *first = staging[k].sides[0], *second = staging[k].sides[1];
        if (x->size == 1) {
            const char *item = ndx_data(x);
            if (x->dtype != wanted) ndx_cast_item(second, wanted, item, x->dtype), item = second;
            if (wanted != last) ndx_cast_item(second, last, item, wanted), item = second;
            ndx_splat_item(first, item, ndx_itemsize(last));
            in[k] = first;
            splat |= 1U << k;
        } else {
            const char *value = cast(second, wanted, packed(x, result, order, first), x->dtype, n);
            in[k] = cast(value == second ? first : second, last, value, wanted, n);
        }
    }
    ndx_dtype made = ndx_op_result_dtype(op, computed);
    if (made == result->dtype) {
        kernel(out, in, splat, n);
    } else {
        char *spare = staging[NDX_MAX_ARITY - 1].sides[0]; /* a half has its own kernel for "where" */
        kernel(spare, in, splat, n);
        cast(out, result->dtype, spare, made, n);
    }
}

bool ndx_assigns_directly(const ndx_array *target, const ndx_array *value) {
    if (ndx_is_small(target->size)) return true;
    if (ndx_nbytes(target) > LONE_BYTES || !ndx_is_small(1) || value->dtype != target->dtype ||
        !(target->flags & NDX_CONTIGUOUS))
        return false;
    return value->size == 1 || (value->size == target->size && value->flags & NDX_CONTIGUOUS);
}

void ndx_direct_assign(const ndx_array *target, const ndx_array *value, const ndx_array *mask) {
    if (value->dtype == target->dtype && target->flags & NDX_CONTIGUOUS && !mask) {
        const int itemsize = ndx_itemsize(value->dtype);
        if (value->size == target->size && value->flags & NDX_CONTIGUOUS) {
            memmove(ndx_data(target), ndx_data(value), (size_t)ndx_nbytes(target));
            return;
        }
        if (value->size == 1) {
            ndx_copy_item(staging->sides[0], ndx_data(value), itemsize);
            ndx_copy_grid((ndx_grid){ndx_data(target), 0, itemsize}, (ndx_grid){staging->sides[0], 0, 0}, 1,
                          target->size, itemsize);
            return;
        }
    }
    const char *from = packed(value, target, NULL, staging->sides[0]);
    from = cast(staging->sides[1], target->dtype, from, value->dtype, target->size);
    if (target->flags & NDX_CONTIGUOUS && !mask) {
        memmove(ndx_data(target), from, (size_t)ndx_nbytes(target));
        return;
    }
    if (from == ndx_data(value)) from = memcpy(staging->sides[0], from, (size_t)ndx_nbytes(target));
    dims merged;
    ndx_access a;
    char *flags = staging[1].sides[0];
    if (mask) {
        a = access_of(mask, target, NULL, &merged);
        ndx_access_read(&a, 0, target->size, flags);
    }
    a = access_of(target, target, NULL, &merged);
    if (mask)
        ndx_access_write_where(&a, 0, target->size, from, a.itemsize, (const uint8_t *)flags);
    else
        ndx_access_write(&a, 0, target->size, from);
}

static bool lies_packed(const ndx_node *node, const ndx_operand *operand) {
    const ndx_storage *storage = operand->storage;
    int64_t expected = ndx_itemsize(operand->dtype);
    if (operand->source != NDX_STEP_LOAD || storage->producer || !storage->scope ||
        operand->offset % expected || node->size * expected > LONE_BYTES)
        return false;
    for (int axis = node->ndim - 1; axis >= 0; expected *= node->shape[axis--])
        if (operand->strides[axis] != expected) return false;
    return true;
}

/* Whether it is a copy or a join of grids in its own dtype. */
static bool only_moves(const ndx_node *node) {
    if (node->ndim < 1 || node->ndim > 2 ||
        !(ndx_is_join(node) || (ndx_is_map(node) && node->op == NDX_OP_copy)))
        return false;
    for (const ndx_operand *operand = node->operands; operand < node->operands + node->arity; operand++) {
        const bool loads =
            operand->source == NDX_STEP_LOAD && !operand->storage->producer && operand->storage->scope;
        if (operand->dtype != node->dtype || !(loads || operand->source == NDX_STEP_CONSTANT)) return false;
    }
    return true;
}

static void move(const ndx_node *node) {
    const int last = node->ndim - 1;
    for (const ndx_operand *operand = node->operands; operand < node->operands + node->arity; operand++) {
        int64_t sides[] = {node->shape[0], node->shape[last]};
        ndx_grid to = {node->result->data, node->strides[0], node->strides[last]};
        ndx_grid from = {operand->storage ? operand->storage->data + operand->offset
                                          : (char *)operand->constant,
                         operand->strides[0], operand->strides[last]};
        if (ndx_is_join(node))
            to.data += operand->start * node->strides[node->joined],
                sides[node->joined == last] = operand->length;
        ndx_copy_grid(to, from, last ? sides[0] : 1, sides[1], ndx_itemsize(node->dtype));
    }
}

bool ndx_runs_directly(const ndx_node *node) {
    if (node->claimed || node->result->overdue || node->result->nbytes > LONE_BYTES || !ndx_is_small(1) ||
        NDX_READ_EXACTLY)
        return false;
    if (only_moves(node)) return true;
    if (!ndx_is_map(node) || ndx_ops[node->op].cost > LONE_COST ||
        (node->op != NDX_OP_copy && !ndx_op_kernels[node->op][node->loop]))
        return false;
    /* Machine code narrows the results of a comparison faster. */
    if (node->dtype != node->loop && node->size * ndx_itemsize(node->loop) > LONE_BYTES / 2) return false;
    bool loads = node->op == NDX_OP_copy && node->operands->dtype == node->dtype;
    for (int k = 0; k < node->arity; k++) {
        const ndx_operand *operand = &node->operands[k];
        if (node->op != NDX_OP_copy && operand->dtype != ndx_op_operand_dtype(node->op, k, node->loop) &&
            operand->source != NDX_STEP_CONSTANT)
            return false;
        if (operand->source != NDX_STEP_CONSTANT && !(loads = lies_packed(node, operand))) return false;
    }
    return loads;
}

void ndx_direct_run(const ndx_node *node) {
    if (only_moves(node)) {
        move(node);
        return;
    }
    const void *in[NDX_MAX_ARITY] = {0};
    unsigned splat = 0;
    for (int k = 0; k < node->arity; k++) {
        const ndx_operand *operand = &node->operands[k];
        if (operand->source == NDX_STEP_LOAD) {
            in[k] = operand->storage->data + operand->offset;
            continue;
        }
        char item[NDX_MAX_ITEMSIZE];
        const ndx_dtype wanted = ndx_op_operand_dtype(node->op, k, node->loop);
        ndx_cast_item(item, wanted, operand->constant, operand->dtype);
        ndx_splat_item(staging[k].sides[0], item, ndx_itemsize(wanted));
        in[k] = staging[k].sides[0], splat |= 1U << k;
    }
    char *out = node->result->data;
    assert(*in);
    if (node->op != NDX_OP_copy)
        ndx_op_kernels[node->op][node->loop](out, in, splat, node->size);
    else if (splat)
        ndx_copy_grid((ndx_grid){out, 0, ndx_itemsize(node->dtype)}, (ndx_grid){staging->sides[0], 0, 0}, 1,
                      node->size, ndx_itemsize(node->dtype));
    else if (cast(out, node->dtype, *in, node->operands->dtype, node->size) != out)
        memcpy(out, *in, (size_t)node->result->nbytes);
}
