#include "engine/run/takeover.h"

#include "base/host.h"
#include "engine/cpu/band.h"
#include "engine/graph/node.h"

enum {
    MAX_TIME = 40000000, /* rough nanoseconds on one core */
    MAX_DEPTH = 64,
};

/* Whether all the pending work that reads `storage` is for `result` alone. */
static bool serves_only(const ndx_storage *storage, const ndx_storage *result, uint64_t walk, int depth) {
    NDX_EACH (link, &storage->readers) {
        ndx_node *node = NDX_CONTAINER(link, ndx_operand, reader)->node;
        if (ndx_node_of(node->result) != node) return false;
        if (node->result == result || node->visit == walk) continue;
        node->visit = walk;
        if (node->result->holders || !depth || !serves_only(node->result, result, walk, depth - 1))
            return false;
    }
    return true;
}

/* Whether a step reads each element of a storage like the result's just where the store will put its own. */
static bool reads_in_step(const ndx_pass *pass, const ndx_step *load, const ndx_binding *to) {
    const ndx_binding *from = &pass->slots[load->slot];
    return load->kind == NDX_STEP_LOAD && !load->piece && from->storage->nbytes == to->storage->nbytes &&
           from->storage->scope == to->storage->scope && !from->offset &&
           ndx_access_alike(&from->access, &to->access);
}

static bool is_brief(const ndx_pass *pass) {
    double work = 0;
    NDX_EACH_STEP (step, pass) {
        int cost = step->kind == NDX_STEP_MAP ? ndx_ops[step->op].cost : step->kind != NDX_STEP_CONSTANT;
        if (!step->packed && ndx_step_reads(step)) cost = 16;
        if (step->kind == NDX_STEP_PRODUCT) cost += (int)pass->slots[step->slot].access.shape[1];
        work +=
            cost * ndx_itemsize(step->dtype) * (cost > 1 && ndx_dtype_is(step->dtype, NDX_COMPLEX) ? 8 : 1);
    }
    return work * (double)pass->size / 64 < MAX_TIME;
}

ndx_storage *ndx_dying_operand(const ndx_pass *pass) {
    const ndx_step *store = &pass->program->steps[pass->program->count - 1];
    const ndx_binding *to = &pass->slots[store->slot];
    if (pass->program->order != NDX_ANY_ORDER || !store->fills || to->storage->draft) return NULL;
    NDX_EACH_STEP (step, pass) {
        ndx_storage *operand = ndx_storage_of(pass, step);
        /* Its one holder is then this step's claim. */
        if (!operand || operand->holders > 1 || !reads_in_step(pass, step, to) || operand->embedded ||
            operand->exports || !ndx_list_empty(&operand->kept))
            continue;
        if (serves_only(operand, to->storage, ndx_walk_begin(), MAX_DEPTH))
            return is_brief(pass) && ndx_host.alone() ? operand : NULL;
    }
    return NULL;
}

bool ndx_run_over(const ndx_pass *pass, ndx_storage *operand) {
    ndx_tmp tmp = ndx_tmp_open();
    ndx_pass write = *pass;
    ndx_program *draft = ndx_program_derive(pass->program, true, 0);
    if (!(write.program = draft)) return ndx_tmp_end(tmp, false);
    ndx_step *store = &draft->steps[draft->count - 1];
    ndx_storage *result = ndx_storage_of(pass, store);
    store->fills = store->streams = false;
    result->data = operand->data;
    bool ok = ndx_band_run(&(ndx_band){&write, write.next, 1, 0});
    (ok ? operand : result)->data = NULL;
    return ndx_tmp_end(tmp, ok);
}
