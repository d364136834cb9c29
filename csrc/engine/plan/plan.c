#include "engine/plan/plan.h"

#include "engine/plan/cache.h"

#include <stdlib.h>

enum {
    MAX_GROUP = 16,   /* roots that start a pass together; more streams than this defeat the prefetcher */
    CHEAP = 3,        /* work up to this cost is quicker to repeat than to store and load */
    MAX_PASSES = 2,   /* that compute one node in one plan */
    CHEAP_PASSES = 8, /* the same for cheap work, also over several plans */
    BROADCAST = 4,    /* an operand this many times smaller than its reader is stored, unless it is free */
    LOOKUP_COST = 8,
    MAX_COST = 1 << 20,
};

static int by_age(const void *a, const void *b) {
    uint64_t x = (*(ndx_node *const *)a)->age, y = (*(ndx_node *const *)b)->age;
    return (x > y) - (x < y);
}

static ndx_node *operand_node(const ndx_node *node, int k) { return ndx_node_of(node->operands[k].storage); }

static bool same_space(const ndx_node *a, const ndx_node *b) {
    return a->ndim == b->ndim && ndx_dims_equal(a->ndim, a->shape, b->shape);
}

static bool is_aligned(const ndx_operand *operand, const ndx_node *from) {
    return !ndx_reduces(from->order) && !ndx_is_join(operand->node) && operand->dtype == from->dtype &&
           operand->offset == 0 && same_space(operand->node, from) &&
           ndx_dims_equal(from->ndim, operand->strides, from->strides);
}

static bool share_a_pass(const ndx_node *a, const ndx_node *b) {
    if (a->notes->stage != b->notes->stage || !same_space(a, b)) return false;
    return !ndx_reduces(a->order) || !ndx_reduces(b->order) ||
           (a->order == b->order && a->geometry.folded == b->geometry.folded &&
            a->geometry.inner == b->geometry.inner);
}

static void find_stages(const ndx_plan *plan) {
    for (int i = 0; i < plan->count; i++) {
        const ndx_node *node = plan->nodes[i];
        for (int k = 0; k < node->arity; k++) {
            const ndx_node *from = operand_node(node, k);
            if (!from) continue;
            from->notes->readers++;
            int stage = from->notes->stage + !is_aligned(&node->operands[k], from);
            if (stage > node->notes->stage) node->notes->stage = stage;
        }
    }
}

/* Whether the node will still be pending, and wanted by someone, once this plan has run. */
static bool survives(const ndx_node *node) {
    int readers = 0;
    if (node->result->holders) return true;
    NDX_EACH (link, &node->result->readers) {
        if (++readers > node->notes->readers) return true;
    }
    return false;
}

/* Costs each node, and stores a survivor whose work earlier plans have done already. */
static void store_repeated_work(ndx_plan *plan) {
    for (int i = 0; i < plan->count; i++) {
        const ndx_node *node = plan->nodes[i];
        ndx_note *note = node->notes;
        int64_t cost = ndx_is_join(node)                            ? 1
                       : ndx_is_lookup(node) || ndx_is_ranged(node) ? LOOKUP_COST
                                                                    : ndx_ops[node->op].cost;
        /* A ranged node reads far more than it makes, so it is never worth computing twice. */
        note->repeated = (node->spent >= node->size || ndx_is_ranged(node)) && !ndx_plan_resumes;
        for (int k = 0; k < node->arity; k++) {
            const ndx_node *from = operand_node(node, k);
            if (!from || from->notes->root || from->size < node->size / BROADCAST / node->arity) continue;
            if (ndx_is_join(node))
                cost = ndx_max(cost, from->notes->cost);
            else if (from->size >= node->size / BROADCAST && (k == 0 || from != operand_node(node, k - 1)))
                cost += from->notes->cost;
            else
                continue;
            note->repeated |= from->notes->repeated;
        }
        note->cost = (int)ndx_min(cost, MAX_COST);
        if (note->root || plan->frugal || !note->repeated || cost == 0) continue;
        note->root = (cost > CHEAP || node->spent / CHEAP_PASSES >= node->size) && survives(node);
        plan->lavish |= note->root;
    }
}

static bool starts_a_pass(const ndx_node *sink) { return sink->notes->root && !ndx_is_join(sink); }

/* Counts the passes that need each node, from the readers back, and stores one that too many need. */
static void store_shared_work(ndx_plan *plan) {
    for (int i = plan->count - 1; i >= 0; i--) {
        const ndx_node *node = plan->nodes[i];
        ndx_note *note = node->notes;
        int most = ndx_is_ranged(node) ? 1 : note->cost > CHEAP ? MAX_PASSES : CHEAP_PASSES;
        if (!note->root && note->cost && note->passes > most) note->root = plan->lavish = true;
        if (note->root) {
            note->sink = node;
            note->passes = 1;
        }
        if (ndx_is_join(node)) note->sink = node; /* its pieces share no step with the pass around them */
        for (int k = 0; k < node->arity; k++) {
            const ndx_node *from = operand_node(node, k);
            if (!from || (k > 0 && from == operand_node(node, k - 1))) continue;
            const ndx_node *sink = from->notes->sink;
            bool counted = sink == note->sink || (sink && starts_a_pass(sink) && starts_a_pass(note->sink) &&
                                                  share_a_pass(sink, note->sink));
            if (counted) continue;
            from->notes->sink = sink ? from : note->sink;
            from->notes->passes += note->passes;
        }
    }
}

/* Plans the reductions of a stage, or its other roots, and links the passes in at `*place`. */
static bool plan_roots(ndx_plan *plan, int stage, bool reductions, ndx_pass ***place) {
    for (int i = plan->count - 1; i >= 0; i--) {
        ndx_node *group[MAX_GROUP], *first = plan->nodes[i];
        const ndx_note *note = first->notes;
        if (!note->root || note->stored || note->stage != stage || ndx_reduces(first->order) != reductions)
            continue;
        int count = 1;
        group[0] = first;
        for (int j = reductions ? plan->count - 1 : i; j >= 0 && count < MAX_GROUP; j--) {
            ndx_node *node = plan->nodes[j];
            if (j != i && node->notes->root && !node->notes->stored && share_a_pass(first, node))
                group[count++] = node;
        }
        ndx_pass *pass = ndx_trace(plan, count, group);
        if (!pass) return false;
        pass->next = **place;
        **place = pass;
        *place = &pass->next;
    }
    return true;
}

static bool make_anew(ndx_plan *plan, int64_t count, ndx_node *const *wanted) {
    ndx_stack found = {0};
    if (!ndx_nodes_behind(count, wanted, &found)) return false;
    if (!found.count) return true;
    plan->nodes = (ndx_node **)found.items;
    plan->count = (int)found.count;
    if (plan->count > 1) qsort((void *)plan->nodes, (size_t)plan->count, sizeof(ndx_node *), by_age);
    ndx_note *notes = ndx_plan_alloc(plan, plan->count, sizeof(ndx_note));
    if (!notes) return false;
    for (int i = 0; i < plan->count; i++) {
        notes[i] = (ndx_note){.position = i, .root = ndx_reduces(plan->nodes[i]->order)};
        plan->nodes[i]->notes = &notes[i];
        plan->blocked |= plan->nodes[i]->claimed && !plan->dry;
    }
    if (plan->blocked) return true;

    int last_stage = 0;
    find_stages(plan);
    for (int64_t k = 0; k < count; k++) {
        if (!wanted[k]) continue;
        wanted[k]->notes->root = true;
        last_stage = (int)ndx_max(last_stage, wanted[k]->notes->stage);
    }
    for (int64_t k = 0; k < count; k++) /* writes come after all that reads their targets, and together */
        if (wanted[k] && ndx_node_of(wanted[k]->result) != wanted[k]) wanted[k]->notes->stage = last_stage;
    store_repeated_work(plan);
    if (!plan->frugal) store_shared_work(plan);

    /* Last stage first, since tracing a pass can add roots to earlier ones. Within a stage reductions go
     * first: they take along the other roots of their space. */
    for (int stage = last_stage; stage >= 0; stage--) {
        ndx_pass **place = &plan->passes;
        if (!plan_roots(plan, stage, true, &place) || !plan_roots(plan, stage, false, &place)) return false;
    }
    return true;
}

bool ndx_plan_make(ndx_plan *plan, int64_t count, ndx_node *const *wanted) {
    bool found;
    if (!ndx_plan_recall(plan, count, wanted, &found)) return false;
    if (found) return true;
    if (!make_anew(plan, count, wanted)) return false;
    if (plan->keeps) ndx_plan_keep(plan);
    return true;
}
