/* A formula of selections by one mask is the selection of that formula of the whole arrays. So
 * z[m] = f(z[m], y[m]) is one masked write of f(z, y), and nothing is ever packed. */
#include "engine/engine.h"
#include "engine/graph/node.h"
#include "engine/issue.h"
#include "engine/run/deferred.h"

enum {
    MAX_NODES = 128,
    PACKING_COST = 6, /* of a selection or of its reverse, for each element of the mask, in additions */
};

/* A node as it was when the formula was read, since issuing the new work may compute the old. */
typedef struct {
    const ndx_node *node;
    ndx_op op;
    ndx_dtype loop;
    int arity, in[NDX_MAX_ARITY]; /* the earlier terms, or -1 where `args` has the operand */
    ndx_array *args[NDX_MAX_ARITY], *whole;
} term;

typedef struct {
    const ndx_array *mask;
    const char *same; /* other memory that was found to hold the mask */
    term *terms;
    int count, visits, selections;
    int64_t cost;
} formula;

static bool selects_by(formula *f, const ndx_node *node) {
    const ndx_array *mask = f->mask;
    int own = 0;
    for (int axis = 0; axis < mask->ndim; own += mask->shape[axis++] != 1)
        if (mask->shape[axis] != 1 && (own == node->ndim || node->shape[own] != mask->shape[axis]))
            return false;
    const char *flags = node->operands[1].storage->data + node->operands[1].offset;
    if (own != node->ndim) return false;
    if (flags == ndx_data(mask) || flags == f->same) return true;
    return !memcmp(flags, ndx_data(mask), (size_t)mask->size) && (f->same = flags);
}

/* An operand as an array: over the mask's shape, or 0-d if it is the same everywhere. */
static ndx_array *array_of(const ndx_operand *operand, const ndx_array *mask) {
    if (operand->source == NDX_STEP_CONSTANT) return ndx_scalar(operand->dtype, operand->constant);
    int64_t strides[NDX_MAX_NDIM] = {0};
    for (int axis = 0, own = 0; mask && axis < mask->ndim; axis++)
        if (mask->shape[axis] != 1) strides[axis] = operand->strides[own++];
    return ndx_array_over(operand->storage, operand->offset, operand->dtype, mask ? mask->ndim : 0,
                          mask ? mask->shape : strides, strides);
}

static bool is_all_of(const ndx_storage *storage, int64_t offset, int64_t stride, ndx_dtype dtype,
                      int64_t size) {
    const ndx_node *node = ndx_node_of(storage);
    return node && node->dtype == dtype && !offset && stride == ndx_itemsize(dtype) &&
           storage->nbytes == size * stride;
}

/* The number of the node's term, or -1. */
static int read_term(formula *f, const ndx_node *node) {
    for (int k = 0; k < f->count; k++)
        if (f->terms[k].node == node) return k;
    if (++f->visits > MAX_NODES || node->float_mode != ndx_float_mode_now()) return -1;
    term t = {node, node->op, node->loop, .arity = node->arity};
    if (node->order == NDX_PACKING) {
        if (!selects_by(f, node) || !(t.whole = array_of(&node->operands[0], f->mask))) return -1;
        f->selections++;
    } else if (!ndx_is_map(node) || node->ndim != 1) {
        return -1;
    }
    for (int k = 0; !t.whole && k < node->arity; k++) {
        const ndx_operand *x = &node->operands[k];
        t.in[k] = -1;
        if (x->source == NDX_STEP_CONSTANT || (x->source == NDX_STEP_LOAD && !x->strides[0])) {
            if (!(t.args[k] = array_of(x, NULL))) return -1;
        } else if (!is_all_of(x->storage, x->offset, x->strides[0], x->dtype, node->size) ||
                   (t.in[k] = read_term(f, ndx_node_of(x->storage))) < 0) {
            return -1;
        }
    }
    f->cost += t.whole ? 0 : ndx_ops[node->op].cost;
    f->terms[f->count] = t;
    return f->count++;
}

static ndx_array *widen(const ndx_array *value, const ndx_array *mask) {
    formula f = {mask, .terms = ndx_tmp_alloc(MAX_NODES, sizeof(term))};
    if (!f.terms || read_term(&f, ndx_node_of(value->storage)) < 0 || !f.selections) return NULL;
    double wasted = (double)f.cost * (double)(mask->size - value->size);
    if (wasted > (double)mask->size * PACKING_COST * (f.selections + 1)) return NULL;
    for (term *t = f.terms; t < f.terms + f.count; t++) {
        if (t->whole) continue;
        for (int k = 0; k < t->arity; k++)
            if (t->in[k] >= 0) t->args[k] = f.terms[t->in[k]].whole;
        if (!(t->whole = ndx_issue_map(t->op, t->loop, t->args))) return NULL;
    }
    return f.terms[f.count - 1].whole;
}

ndx_array *ndx_widen(const ndx_array *value, const ndx_array *mask) {
    if (!ndx_run_deferred() || value->ndim != 1 ||
        !is_all_of(value->storage, value->offset, value->strides[0], value->dtype, value->size))
        return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, widen(value, mask));
}
