#include "engine/program/pass.h"

static bool same(const ndx_binding *a, const ndx_binding *b) {
    return a->storage == b->storage && a->offset == b->offset &&
           !memcmp(a->constant, b->constant, sizeof a->constant) && ndx_access_alike(&a->access, &b->access);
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
