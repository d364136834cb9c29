#include "engine/plan/cache.h"

#include "engine/plan/emit.h"
#include "engine/table/tuning.h"

#include <stdlib.h>

_Thread_local bool ndx_plan_resumes;

enum { SETS = 64, WAYS = 4, SEEN = 1024, MAX_PLAN_BYTES = 32 << 10 };
enum { MAX_NODES = 160, MAX_SOURCES = 64, MAX_WORDS = 3072, MAX_READERS = 32 };

/* A storage that the graph reads or writes, and the first offset into it. */
typedef struct {
    ndx_storage *storage;
    int64_t offset;
} source;

/* The graph in hand. The host's lock guards it. */
static struct {
    ndx_node *nodes[MAX_NODES];
    ndx_note notes[MAX_NODES];
    int64_t spent[MAX_NODES];
    source sources[MAX_NODES + MAX_SOURCES]; /* the nodes' results, and from MAX_NODES on those with memory */
    int count, source_end, words;
    uint64_t walk, hash, form[MAX_WORDS];
} graph;

/* ---- The form. These give -1 or false if the graph is too large, or another thread is at work in it. ----
 */

NDX_INLINE int number_of(ndx_node *node) {
    if (node->visit == graph.walk) return node->notes->position;
    if (graph.count == MAX_NODES || node->claimed) return -1;
    node->visit = graph.walk;
    node->notes = &graph.notes[graph.count];
    graph.nodes[graph.count] = node;
    graph.spent[graph.count] = node->spent;
    graph.sources[graph.count] = (source){ndx_node_of(node->result) == node ? node->result : NULL, 0};
    return node->notes->position = graph.count++;
}

NDX_INLINE int source_of(ndx_storage *storage, int64_t offset) {
    if (storage->producer) return number_of(ndx_node_of(storage));
    for (int k = MAX_NODES; k < graph.source_end; k++)
        if (graph.sources[k].storage == storage) return k;
    if (graph.source_end == NDX_COUNT(graph.sources)) return -1;
    graph.sources[graph.source_end] = (source){storage, offset};
    return graph.source_end++;
}

NDX_INLINE uint64_t *describe_place(uint64_t *word, int kind, ndx_dtype dtype, ndx_storage *storage,
                                    int64_t offset) {
    int number = source_of(storage, offset);
    if (number < 0) return NULL;
    uint64_t misfit = ((uintptr_t)storage->data + (uintptr_t)offset) & (ndx_dtypes[dtype].alignment - 1U);
    *word++ = (uint64_t)kind | (uint64_t)dtype << 8 | misfit << 16 | (uint64_t)number << 24;
    *word++ = (uint64_t)(offset - graph.sources[number].offset);
    return word;
}

static_assert(sizeof(ndx_operand) == 96 && sizeof(ndx_node) == 456, "a new field may belong in the form");

NDX_INLINE uint64_t *describe(uint64_t *word, const ndx_node *node) {
    int dims = node->ndim * (2 + node->arity);
    bool writes = ndx_node_of(node->result) != node;
    if (graph.form + MAX_WORDS - word < dims + 8 + 5 * NDX_MAX_ARITY) return NULL;
    *word++ = (uint64_t)ndx_is_ranged(node) << 57 | (uint64_t)node->order | (uint64_t)node->op << 8 |
              (uint64_t)node->loop << 20 | (uint64_t)node->dtype << 28 | (uint64_t)node->arity << 36 |
              (uint64_t)node->ndim << 40 | (uint64_t)(node->joined + 1) << 48 | (uint64_t)writes << 56;
    if (ndx_reduces(node->order) || ndx_is_ranged(node)) {
        *word++ = node->fold;
        word = (uint64_t *)memcpy(word, &node->geometry, sizeof node->geometry) + 3;
    }
    for (int k = 0; k < dims; k++) *word++ = (uint64_t)node->shape[k]; /* and all the strides after it */
    if (writes) word = describe_place(word, NDX_STEP_STORE, node->dtype, node->result, node->offset);
    for (const ndx_operand *in = node->operands; word && in < node->operands + node->arity; in++) {
        if (ndx_is_join(node) || in->source >= NDX_STEP_LOOKUP) {
            *word++ = (uint64_t)in->start << 8 | 0xFF;
            *word++ = (uint64_t)in->length;
            *word++ = (uint64_t)in->pitch;
        }
        if (in->storage)
            word = describe_place(word, (int)in->source, in->dtype, in->storage, in->offset);
        else
            *word++ = (uint64_t)in->source | (uint64_t)in->dtype << 8 | (uint64_t)in->offset << 16;
    }
    return word;
}

/* What decides whether work that has been done before is stored now. */
static uint64_t *describe_history(uint64_t *word) {
    if (graph.form + MAX_WORDS - word < graph.count) return NULL;
    for (int i = 0; i < graph.count; i++) {
        const ndx_node *node = graph.nodes[i];
        uint64_t readers = 0;
        NDX_EACH (link, &node->result->readers)
            if (graph.sources[i].storage && ++readers > MAX_READERS) return NULL;
        *word++ = (uint64_t)ndx_min(node->spent / ndx_max(node->size, 1), MAX_READERS) << 16 | readers << 1 |
                  (node->result->holders > 0);
    }
    return word;
}

static bool find_form(const ndx_plan *plan, int64_t count, ndx_node *const *wanted) {
    graph.walk = ndx_walk_begin();
    graph.count = 0;
    graph.source_end = MAX_NODES;
    for (int64_t k = 0; k < count; k++)
        if (wanted[k] && number_of(wanted[k]) < 0) return false;
    uint64_t *word = graph.form;
    *word++ = (uint64_t)graph.count << 2 | (uint64_t)plan->frugal << 1 | ndx_plan_resumes;
    *word++ = (uint64_t)ndx_tune.stream_bytes;
    bool repeats = false;
    for (int i = 0; i < graph.count; i++) {
        if (!(word = describe(word, graph.nodes[i]))) return false;
        repeats |= graph.nodes[i]->spent >= graph.nodes[i]->size || ndx_is_ranged(graph.nodes[i]);
    }
    if (repeats && !(word = describe_history(word))) return false;
    graph.words = (int)(word - graph.form);
    uint64_t sum = 0, sums = 0, total = 0; /* as Fletcher's checksum, which takes only additions */
    for (int k = 0; k < graph.words; k++) total += sums += sum += graph.form[k];
    graph.hash = ((sum * 0x9E3779B97F4A7C15 + sums) * 0x9E3779B97F4A7C15 + total) * 0x9E3779B97F4A7C15;
    graph.hash ^= graph.hash >> 32;
    return graph.count;
}

/* ---- Kept plans ---- */

/* An ndx_making, by the numbers of slots in all the passes together. */
typedef struct {
    int node, operand, from, to;
    ndx_dtype given, dtype;
    bool inverts, merged;
} recipe;

typedef struct {
    int64_t spent;
    bool root;
} effect;

/* It is one block, with all that it points to. Its slots have no storages, and their offsets are from those
 * of their sources. */
typedef struct {
    int users, words, pass_count, slot_count, recipe_count;
    bool lavish;
    uint64_t hash, used_at, *form;
    ndx_pass *passes;
    ndx_binding *slots;
    int *sources; /* of each slot, or -1 */
    recipe *recipes;
    effect *effects;
} kept;

static kept *cache[SETS][WAYS];
static uint64_t uses;

static bool has_this_form(const kept *k) {
    return k && k->hash == graph.hash && k->words == graph.words &&
           !memcmp(k->form, graph.form, (size_t)k->words * sizeof *k->form);
}

/* False if the plan took constants for equal, or for powers of two, and these are not. */
static bool make_constants(const kept *k, ndx_binding *slots) {
    for (const recipe *r = k->recipes; r < k->recipes + k->recipe_count; r++) {
        const char *item =
            r->from < 0 ? graph.nodes[r->node]->operands[r->operand].constant : slots[r->from].constant;
        char made[NDX_MAX_ITEMSIZE] = {0};
        if (!r->inverts)
            ndx_cast_item(made, r->dtype, item, r->given);
        else if (!ndx_invert_exactly(made, item, r->dtype))
            return false;
        if (r->merged && memcmp(made, slots[r->to].constant, sizeof made) != 0) return false;
        memcpy(slots[r->to].constant, made, sizeof made);
    }
    return true;
}

static void leave(void *k) { ((kept *)k)->users--; }

static bool bind(ndx_plan *plan, kept *k, bool *found) {
    size_t pass_bytes = (size_t)k->pass_count * sizeof(ndx_pass);
    ndx_pass *passes = ndx_tmp_alloc(1, pass_bytes + (size_t)k->slot_count * sizeof(ndx_binding));
    if (!passes) return false;
    ndx_binding *slots = (ndx_binding *)(passes + k->pass_count);
    memcpy(slots, k->slots, (size_t)k->slot_count * sizeof(ndx_binding));
    if (!make_constants(k, slots)) return true;
    for (int slot = 0; slot < k->slot_count; slot++) {
        if (k->sources[slot] < 0) continue;
        slots[slot].storage = graph.sources[k->sources[slot]].storage;
        slots[slot].offset += graph.sources[k->sources[slot]].offset;
    }
    for (int p = 0; p < k->pass_count; p++) {
        passes[p] = k->passes[p];
        passes[p].next = p + 1 < k->pass_count ? &passes[p + 1] : NULL;
        passes[p].slots = slots + (k->passes[p].slots - k->slots);
    }
    for (int i = 0; i < graph.count; i++) {
        if (graph.nodes[i]->spent < INT64_MAX / 4) graph.nodes[i]->spent += k->effects[i].spent;
        graph.notes[i].root = k->effects[i].root;
    }
    plan->passes = passes;
    plan->lavish = k->lavish;
    k->users++;
    return *found = ndx_tmp_defer(k, leave);
}

bool ndx_plan_recall(ndx_plan *plan, int64_t count, ndx_node *const *wanted, bool *found) {
    static uint64_t seen[SEEN];
    *found = false;
    if (plan->dry || !find_form(plan, count, wanted)) return true;
    plan->keeps = seen[graph.hash % SEEN] == graph.hash;
    seen[graph.hash % SEEN] = graph.hash;
    uses++;
    for (kept **k = cache[graph.hash % SETS]; k < cache[graph.hash % SETS] + WAYS; k++) {
        if (!has_this_form(*k)) continue;
        (*k)->used_at = uses;
        return bind(plan, *k, found);
    }
    return true;
}

/* ---- Keeping ---- */

static int slots_of(const ndx_pass *pass) {
    int last = 0;
    NDX_EACH_STEP (step, pass) last = (int)ndx_max(last, step->slot);
    return last + 1;
}

static void *cut(char **room, const void *from, size_t nbytes) {
    char *part = *room;
    *room += ndx_round_up((int64_t)nbytes, 8);
    return from ? memcpy(part, from, nbytes) : part;
}

/* Counts its parts, and returns at least the bytes of a block for them. */
static size_t measure(const ndx_plan *plan, kept *k) {
    size_t nbytes =
        sizeof *k + (size_t)graph.words * sizeof *graph.form + (size_t)graph.count * sizeof(effect) + 64;
    for (const ndx_making *m = plan->makings; m; m = m->earlier) k->recipe_count++;
    for (const ndx_pass *pass = plan->passes; pass; pass = pass->next, k->pass_count++) {
        nbytes += sizeof *pass + ndx_program_bytes(pass->program->count) + 8;
        for (int slot = slots_of(pass) - 1; slot >= 0; slot--, k->slot_count++)
            nbytes += sizeof(ndx_binding) + sizeof(int) +
                      2 * (size_t)pass->slots[slot].access.ndim * sizeof(int64_t);
    }
    return nbytes + (size_t)k->recipe_count * sizeof(recipe);
}

static void keep_slot(kept *k, int slot, const ndx_binding *bound, char **room) {
    ndx_binding *own = &k->slots[slot];
    size_t nbytes = (size_t)bound->access.ndim * sizeof(int64_t);
    *own = (ndx_binding){.offset = bound->offset, .access = bound->access};
    own->access.shape = cut(room, bound->access.shape, nbytes);
    own->access.strides = cut(room, bound->access.strides, nbytes);
    int number = bound->storage ? 0 : -1;
    while (number >= 0 && graph.sources[number].storage != bound->storage)
        number = number + 1 == graph.count ? MAX_NODES : number + 1;
    if ((k->sources[slot] = number) >= 0) own->offset -= graph.sources[number].offset;
}

static void keep_recipes(kept *k, const ndx_plan *plan, const ndx_pass *pass, int first_slot) {
    recipe *r = k->recipes + k->recipe_count;
    for (const ndx_making *m = plan->makings; m; m = m->earlier) {
        --r;
        if (m->pass != pass) continue;
        *r = (recipe){0,        0,        first_slot + m->from, first_slot + m->to,
                      m->given, m->dtype, m->inverts,           m->merged};
        if (!m->operand) continue;
        while (graph.nodes[r->node] != m->operand->node) r->node++;
        r->operand = (int)(m->operand - m->operand->node->operands);
        r->from = -1;
    }
}

/* The one with this form, which did not suit the constants; or else the least lately used. */
static kept **place_to_keep(void) {
    kept **set = cache[graph.hash % SETS], **oldest = set;
    for (kept **k = set; k < set + WAYS; k++) {
        if (has_this_form(*k)) return k;
        if (*oldest && (!*k || (*k)->used_at < (*oldest)->used_at)) oldest = k;
    }
    return oldest;
}

/* It takes the system's memory, since a failure is no error and no array holds it. */
void ndx_plan_keep(const ndx_plan *plan) {
    kept head = {.words = graph.words, .lavish = plan->lavish, .hash = graph.hash, .used_at = uses};
    kept **place = place_to_keep();
    size_t nbytes = measure(plan, &head);
    char *room = nbytes <= MAX_PLAN_BYTES && !(*place && (*place)->users) ? malloc(nbytes) : NULL;
    if (!room) return;
    free(*place);
    kept *k = *place = cut(&room, &head, sizeof head);
    k->form = cut(&room, graph.form, (size_t)graph.words * sizeof *graph.form);
    k->passes = cut(&room, NULL, (size_t)k->pass_count * sizeof(ndx_pass));
    k->slots = cut(&room, NULL, (size_t)k->slot_count * sizeof(ndx_binding));
    k->sources = cut(&room, NULL, (size_t)k->slot_count * sizeof(int));
    k->recipes = cut(&room, NULL, (size_t)k->recipe_count * sizeof(recipe));
    k->effects = cut(&room, NULL, (size_t)graph.count * sizeof(effect));
    for (int i = 0; i < graph.count; i++)
        k->effects[i] = (effect){graph.nodes[i]->spent - graph.spent[i], graph.nodes[i]->notes->root};
    ndx_pass *own = k->passes;
    int first_slot = 0;
    for (const ndx_pass *pass = plan->passes; pass; pass = pass->next, own++) {
        int count = slots_of(pass);
        *own = *pass;
        own->program = cut(&room, pass->program, ndx_program_bytes(pass->program->count));
        own->slots = k->slots + first_slot;
        for (int slot = 0; slot < count; slot++) keep_slot(k, first_slot + slot, &pass->slots[slot], &room);
        keep_recipes(k, plan, pass, first_slot);
        first_slot += count;
    }
}
