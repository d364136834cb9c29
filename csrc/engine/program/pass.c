#include "engine/program/pass.h"

static bool same(const ndx_binding *a, const ndx_binding *b) {
    return a->storage == b->storage && a->offset == b->offset &&
           !memcmp(a->constant, b->constant, sizeof a->constant) && ndx_access_alike(&a->access, &b->access);
}

ndx_binding ndx_bind_piece(int64_t *dims, int ndim, const int64_t *shape, int axis, int64_t start,
                           int64_t length) {
    int64_t outer = 1, inner = 1;
    for (int k = 0; k < ndim; k++)
        if (k != axis) *(k < axis ? &outer : &inner) *= shape[k];
    memcpy(dims, (int64_t[]){outer, length * inner, shape[axis] * inner, 1}, 4 * sizeof(int64_t));
    return (ndx_binding){.offset = start * inner, .access = {NULL, 1, 2, dims, dims + 2}};
}

int ndx_pass_find(const ndx_pass *pass, const ndx_step *step, const ndx_binding *bound) {
    const ndx_step *steps = pass->program->steps;
    int count = step->kind > NDX_STEP_MAP ? 0 : pass->program->count; /* the later kinds have no value */
    for (int i = count - 1; i >= 0 && i >= count - NDX_SEARCHED; i--)
        if (steps[i].kind == step->kind && !memcmp(&steps[i], step, offsetof(ndx_step, slot)) &&
            (!steps[i].slot || same(&pass->slots[steps[i].slot], bound)))
            return i;
    return -1;
}
