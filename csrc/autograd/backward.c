#include "autograd/backward.h"

#include <stdlib.h>

#include "autograd/rules.h"
#include "autograd/sparse.h"
#include "base/host.h"
#include "base/memory.h"
#include "ops/creation.h"
#include "ops/view.h"
#include "scope/tree.h"
#include "sparse/sparse.h"

ndx_host_rule *ndx_gradient_from_host;

/* A pass's own copy of the graph. Rules let other threads run, which may walk the same entries or close the
 * tape, so nothing that a pass needs is left in them. */
typedef struct stop {
    ndx_entry *entry;     /* retained */
    struct stop **inputs; /* NULL where no target lies behind */
    ndx_total total;
    ndx_total *parts;  /* for NDX_BY_HOST, one for each result */
    ndx_format format; /* of a leaf's gradient; if sparse, it has `lookups` beside its total */
    ndx_lookup *lookups;
    ndx_total
        used; /* not zero in the elements that were read, if `in_part`; or a root's that got a gradient */
    int64_t readers;
    ndx_steepness steepness;
    bool in_part; /* it is a factorisation's vectors, which only views and gathers read */
    bool target, needed;
} stop;

typedef struct {
    const ndx_tape *tape;
    bool retain;
    int64_t count;
    stop *stops; /* oldest first */
} route;

/* ---- Finding the way. Nothing here lets another thread run. ---- */

static int by_age(const void *a, const void *b) {
    uint64_t x = (*(ndx_entry *const *)a)->age, y = (*(ndx_entry *const *)b)->age;
    return (x > y) - (x < y);
}

static bool reach(ndx_entry *entry, uint64_t walk, uint64_t oldest, ndx_stack *found) {
    if (!entry || entry->visit == walk || entry->age < oldest) return true;
    entry->visit = walk;
    return ndx_stack_push(found, entry);
}

static bool refuse_stray(void) {
    return ndx_refuse(
        NDX_ERR_RUNTIME,
        "another thread or asyncio task used an array that is being recorded, where no gradient can "
        "follow it. Do that work in the collector's own thread, or use stop_gradient()");
}

static void release_route(void *object) {
    const route *r = object;
    for (stop *s = r->stops; s < r->stops + r->count; s++) {
        for (int64_t k = 0; s->parts && k < s->entry->options[0]; k++) ndx_total_clear(&s->parts[k]);
        ndx_total_clear(&s->total);
        ndx_total_clear(&s->used);
        ndx_lookups_clear(&s->lookups);
        ndx_entry_release(s->entry);
    }
}

/* Whether the operation is 0 only where its first recorded operand is, and no flatter there. */
static bool scales(const ndx_entry *entry) {
    ndx_op op = (ndx_op)entry->options[0];
    if (entry->action != NDX_BY_MAP)
        return entry->action == NDX_BY_COPY || entry->action == NDX_BY_VIEW || entry->action == NDX_BY_GATHER;
    return op == NDX_OP_copy || op == NDX_OP_positive || op == NDX_OP_negative || op == NDX_OP_conj ||
           op == NDX_OP_divide || (op == NDX_OP_multiply && !(entry->inputs[0] && entry->inputs[1]));
}

static ndx_steepness steepness_of(const stop *s) { return s ? s->steepness : NDX_SMOOTH; }

/* Works out what the rules must know of the operations on either side of `s`, whose inputs are linked. */
static void survey(stop *s) {
    const ndx_entry *entry = s->entry;
    s->in_part = (entry->action == NDX_BY_EIGH || entry->action == NDX_BY_SVD) && entry->options[0];
    for (int64_t k = 0; k < entry->arity; k++) {
        if (!s->inputs[k]) continue;
        s->inputs[k]->readers++;
        if (entry->action != NDX_BY_VIEW && entry->action != NDX_BY_GATHER) s->inputs[k]->in_part = false;
    }
    if (scales(entry)) {
        bool second = entry->arity > 1 && !entry->inputs[0] && entry->options[0] == NDX_OP_multiply;
        s->steepness = steepness_of(s->inputs[second]);
    } else if (entry->action == NDX_BY_MAP) {
        s->steepness = ndx_steepness_after((ndx_op)entry->options[0], steepness_of(s->inputs[0]),
                                           entry->kept_count ? entry->kept[1].array : NULL);
    }
}

static bool link_stops(route *r, uint64_t walk) {
    int64_t edges = 0;
    for (int64_t i = 0; i < r->count; i++) edges += r->stops[i].entry->arity;
    stop **inputs = (stop **)ndx_tmp_alloc(edges, sizeof(stop *));
    for (stop *s = r->stops; inputs && s < r->stops + r->count; inputs += s++->entry->arity) {
        s->inputs = inputs;
        bool leads_on = false;
        for (int64_t k = 0; k < s->entry->arity; k++) {
            const ndx_entry *input = s->entry->inputs[k];
            bool needed = input && input->visit == walk && r->stops[input->place].needed;
            inputs[k] = needed ? &r->stops[input->place] : NULL;
            leads_on |= needed;
        }
        s->needed = s->target || leads_on;
        if (leads_on && s->entry->spent)
            return ndx_refuse(NDX_ERR_RUNTIME, "an earlier backward pass has released the values that this "
                                               "one needs; give that one retain_graph=True");
        if (r->tape == r->tape->collector && ndx_entry_eludes(s->entry, r->tape)) return refuse_stray();
        if (leads_on) survey(s);
        if (!leads_on || s->entry->action != NDX_BY_HOST) continue;
        int64_t count = s->entry->options[0];
        if (!(s->parts = ndx_tmp_alloc(count, sizeof(ndx_total)))) return false;
        memset(s->parts, 0, (size_t)count * sizeof(ndx_total));
    }
    return inputs;
}

/* Lists all that lies behind `results`. The targets are the `sources`, or with none the leaves. The stop of
 * each result and then of each source goes in `ends`. The route lasts as long as the temporary scope. */
static bool find_route(route *r, ndx_ends results, ndx_ends sources, stop **ends) {
    static uint64_t walks;
    uint64_t walk = ++walks, oldest = sources.count ? UINT64_MAX : 0;
    ndx_stack found = {0};
    bool ok = true;
    for (int64_t k = 0; k < sources.count; k++) {
        ok = ok && reach(sources.entries[k], walk, 0, &found);
        if (sources.entries[k]->age < oldest) oldest = sources.entries[k]->age;
    }
    for (int64_t k = 0; k < results.count; k++) ok = ok && reach(results.entries[k], walk, 0, &found);
    for (int64_t next = 0; ok && next < found.count; next++) {
        const ndx_entry *entry = found.items[next];
        for (int64_t k = 0; k < entry->arity; k++) ok = ok && reach(entry->inputs[k], walk, oldest, &found);
    }
    if (!ok || !(r->stops = ndx_tmp_alloc(found.count, sizeof(stop)))) return false;
    if (found.count) qsort((void *)found.items, (size_t)found.count, sizeof(void *), by_age);
    for (; r->count < found.count; r->count++) {
        ndx_entry *entry = ndx_entry_retain(found.items[r->count]);
        entry->place = r->count;
        r->stops[r->count] = (stop){entry, .total.like = entry->like, .used.like = entry->like,
                                    .target = !sources.count && entry->leaf};
        if (r->stops[r->count].target) r->stops[r->count].format = (ndx_format)entry->options[0];
    }
    for (int64_t k = 0; k < results.count; k++) *ends++ = &r->stops[results.entries[k]->place];
    for (int64_t k = 0; k < sources.count; k++)
        (*ends++ = &r->stops[sources.entries[k]->place])->target = true;
    /* Deferred last, so that it runs while the memory that it reads is still there. */
    ok = link_stops(r, walk);
    return ndx_tmp_defer(r, release_route) && ok;
}

/* ---- One step back ---- */

/* Holds the kept values. If this pass is recorded, the operands and the result get their histories back. */
static bool fetch_kept(ndx_entry *entry, ndx_array **kept) {
    if (entry->kept_count && (entry->spent || !entry->tape))
        return ndx_refuse(NDX_ERR_RUNTIME, "the recording was released while a backward pass was reading it");
    for (int64_t k = 0; k < entry->kept_count; k++)
        if ((kept[k] = entry->kept[k].array) && !ndx_array_hold(kept[k])) return false;
    for (int64_t k = 0; ndx_recording.tape && k <= entry->arity && k < entry->kept_count; k++) {
        ndx_entry *from = k < entry->arity ? entry->inputs[k] : entry;
        if (kept[k] && ndx_entry_tape(from) &&
            !(kept[k] = ndx_copy_from_entry(kept[k], from, NDX_BY_COPY, 0)))
            return false;
    }
    return true;
}

static ndx_array *ones_like(const ndx_array *g) {
    return g ? ndx_full(g->dtype, g->ndim, g->shape, ndx_int(1)) : NULL;
}

static bool undo_copy(stop *s, const ndx_site *site) {
    return (void)site, ndx_total_add(&s->inputs[0]->total, s->total.value);
}

static bool undo_view(stop *s, const ndx_site *site) {
    (void)site;
    stop *source = s->inputs[0];
    const ndx_array *like = source->total.like, *window = s->entry->window;
    ndx_array *g = s->total.value;
    if (source->in_part && !ndx_total_add_view(&source->used, window, ones_like(g))) return false;
    if (source->format && ndx_shows_rows(window, like))
        return ndx_lookup_add(&source->lookups, like, ndx_rows_shown(window, like), g);
    return ndx_total_add_view(&source->total, window, g);
}

static bool undo_gather(stop *s, const ndx_site *site) {
    stop *source = s->inputs[0];
    ndx_array *g = s->total.value;
    if (source->in_part && !ndx_grad_gather(site, ones_like(g), &source->used)) return false;
    if (source->format && site->options[0] == 0 && site->extra_count == 1)
        return ndx_lookup_add(&source->lookups, source->total.like, site->extras[0], g);
    return ndx_grad_gather(site, g, &source->total);
}

static bool undo_write(stop *s, const ndx_site *site) {
    ndx_array *g = ndx_total_open(&s->total, s->entry->window);
    if (g && s->entry->action == NDX_BY_WRITE) g = ndx_grad_write(g, s->inputs[1]);
    if (g && s->entry->action == NDX_BY_SCATTER) g = ndx_grad_scatter(site, g, s->inputs[1]);
    /* The total is handed on first, since the value may be a gradient for the same array. */
    return g && (!s->inputs[0] || ndx_total_move(&s->inputs[0]->total, &s->total)) &&
           (!s->inputs[1] || ndx_total_add(&s->inputs[1]->total, g));
}

static bool undo_part(stop *s, const ndx_site *site) {
    ndx_total *part = &s->inputs[0]->parts[site->options[0]];
    part->like = s->entry->like;
    return ndx_total_move(part, &s->total);
}

static bool ask_host(stop *s, const ndx_site *site) {
    int64_t count = s->entry->options[0], arity = s->entry->arity;
    ndx_array **seeds = (ndx_array **)ndx_tmp_alloc(count + arity, sizeof(ndx_array *));
    if (!seeds) return false;
    ndx_array **gradients = seeds + count;
    for (int64_t k = 0; k < arity; k++) gradients[k] = NULL;
    for (int64_t k = 0; k < count; k++) {
        seeds[k] = NULL;
        if (s->parts[k].value && !(seeds[k] = ndx_total_take(&s->parts[k]))) return false;
    }
    if (!ndx_gradient_from_host(s->entry, site->kept, seeds, gradients)) return false;
    for (int64_t k = 0; k < arity; k++) {
        if (!s->inputs[k]) continue;
        const ndx_array *like = s->inputs[k]->total.like;
        ndx_array *g = gradients[k];
        if (g && !ndx_same_shape(g, like))
            return ndx_refuse(NDX_ERR_VALUE,
                              "a custom rule gave a gradient of shape %s for an array of shape %s",
                              NDX_SHAPE_TEXT(g), NDX_SHAPE_TEXT(like));
        if (!ndx_total_add(&s->inputs[k]->total,
                           g ? ndx_copy(g) : ndx_zeros(like->dtype, like->ndim, like->shape)))
            return false;
    }
    return true;
}

static const struct {
    ndx_gradient *rule;
    bool (*step)(stop *s, const ndx_site *site);
} derivatives[] = {
#define NDX_ACTION(name, ...) {__VA_ARGS__},
#include "engine/actions.def"
};

/* Where the gradients from several readers of a root meet, they may cancel. Its rule is told where any came.
 */
static bool hand_on(const stop *s, stop *input, ndx_array *g) {
    if (!ndx_total_add(&input->total, g)) return false;
    ndx_array *came = input->steepness && s->steepness && scales(s->entry) ? s->used.value : NULL;
    if (!came && !(input->steepness && input->readers > 1)) return true;
    return ndx_total_add(&input->used, ndx_astype(ndx_not_equal(came ? came : g, ndx_int(0)), g->dtype));
}

/* Hands `g` on to the inputs of `s`: by `rule`, unless its action needs more than a rule can do. */
static bool undo(stop *s, ndx_gradient *rule, ndx_array *g) {
    enum { FEW = 8 };
    ndx_entry *entry = s->entry;
    ndx_array *few[FEW] = {0}, **kept = few;
    if (entry->kept_count > FEW) kept = (ndx_array **)ndx_tmp_alloc(entry->kept_count, sizeof(ndx_array *));
    if (!kept || !fetch_kept(entry, kept)) return false;
    ndx_site site = {entry->options, kept, .used = s->in_part || s->steepness ? s->used.value : NULL};
    for (int64_t k = 0; k < entry->arity && k < 2; k++) site.steepness[k] = steepness_of(s->inputs[k]);
    if (entry->kept_count) {
        assert(entry->arity >= 0 && entry->arity < entry->kept_count);
        site.x = kept[0], site.y = entry->arity > 1 ? kept[1] : NULL, site.z = kept[entry->arity];
        site.extras = kept + entry->arity + 1, site.extra_count = entry->kept_count - entry->arity - 1;
    }
    if (derivatives[entry->action].step) return derivatives[entry->action].step(s, &site);
    assert(rule); /* what has neither is never recorded */
    for (int64_t k = 0; k < entry->arity; k++) {
        if (!s->inputs[k]) continue;
        ndx_tmp tmp = ndx_tmp_open();
        site.input = s->inputs[k]->total.like;
        if (!ndx_tmp_end(tmp, hand_on(s, s->inputs[k], rule(&site, g, k)))) return false;
    }
    return true;
}

/* Whether two stops are one, or the same function of one array. */
static bool are_twins(const stop *a, const stop *b) {
    const ndx_entry *x = a->entry, *y = b->entry;
    return a == b || (!b->target && x->action == y->action && x->arity == 1 && a->inputs[0] == b->inputs[0] &&
                      memcmp(x->options, y->options, sizeof x->options) == 0);
}

/* The stop of the root that `s` squares, if it does. */
static stop *squared_root(const stop *s) {
    if (s->entry->action != NDX_BY_MAP) return NULL;
    ndx_op op = (ndx_op)s->entry->options[0];
    stop *root = s->inputs[0];
    if (op != NDX_OP_square &&
        !(op == NDX_OP_multiply && root && s->inputs[1] && are_twins(root, s->inputs[1])))
        return NULL;
    return !root->target && root->entry->action == NDX_BY_MAP && ndx_is_root((ndx_op)root->entry->options[0])
               ? root
               : NULL;
}

static bool step_back(stop *s) {
    stop *root = squared_root(s);
    return root ? undo(root, ndx_grad_squared_root, s->total.value)
                : undo(s, derivatives[s->entry->action].rule, s->total.value);
}

/* ---- The pass ---- */

static bool plant(stop *s, ndx_array *seed) {
    const ndx_array *like = s->total.like;
    if (!seed) return false;
    s->in_part = false;
    if (seed->ndim && !ndx_same_shape(seed, like))
        return ndx_refuse(NDX_ERR_VALUE, "a seed of shape %s does not fit a result of shape %s",
                          NDX_SHAPE_TEXT(seed), NDX_SHAPE_TEXT(like));
    if (ndx_dtype_is(seed->dtype, NDX_COMPLEX) && !ndx_dtype_is(like->dtype, NDX_COMPLEX))
        return ndx_refuse(NDX_ERR_TYPE, "a real result cannot have a complex seed");
    seed = ndx_astype(seed, like->dtype);
    if (seed && seed->ndim != like->ndim) seed = ndx_broadcast_to(seed, like->ndim, like->shape);
    return ndx_total_add(&s->total, seed);
}

static bool travel(const route *r, ndx_ends results, stop *const *ends) {
    for (int64_t k = 0; k < results.count; k++)
        if (!plant(ends[k], results.arrays[k])) return false;
    for (int64_t i = r->count - 1; i >= 0; i--) {
        stop *s = &r->stops[i];
        if (s->target || !s->needed) continue;
        if (!ndx_uninterrupted_at(16 * i + 15)) return false;
        ndx_tmp tmp = ndx_tmp_open();
        if (!ndx_tmp_end(tmp, !(s->total.value || s->parts) || step_back(s))) return false;
        ndx_total_clear(&s->total);
        if (s->used.value) ndx_total_clear(&s->used);
        if (!r->retain && s->entry->tape == r->tape) ndx_entry_spend(s->entry);
    }
    return true;
}

/* Leaves `tape`, if this thread is inside it, and returns the tape to go back to. */
static ndx_tape *step_outside(const ndx_tape *tape) {
    ndx_tape *current = ndx_recording.tape;
    ndx_recording.noticed = true;
    ndx_recording.tape = ndx_tape_encloses(tape, current) ? tape->parent : current;
    return current;
}

static bool check_open(const ndx_tape *tape) {
    for (const ndx_tape *outer = tape; outer; outer = outer->parent)
        if (outer->closed)
            return ndx_refuse(NDX_ERR_RUNTIME, "the recording has ended: take gradients inside the "
                                               "GradientCollector or ndx.grad that recorded them");
    return true;
}

bool ndx_pull_back(ndx_tape *tape, ndx_ends results, ndx_ends sources, bool retain) {
    if (!sources.count || !check_open(tape)) return !sources.count;
    ndx_tmp tmp = ndx_tmp_open();
    ndx_tape *current = step_outside(tape);
    route r = {.tape = tape, .retain = retain};
    stop **ends = (stop **)ndx_tmp_alloc(results.count + sources.count, sizeof(stop *));
    bool ok = ends && find_route(&r, results, sources, ends) && travel(&r, results, ends);
    for (int64_t k = 0; k < sources.count; k++)
        sources.arrays[k] = ok ? ndx_mark_scalar(ndx_total_take(&ends[results.count + k]->total)) : NULL;
    ndx_recording.tape = current;
    return ndx_tmp_close_all(tmp, sources.count, sources.arrays);
}

/* ---- Leaves ---- */

static ndx_scope *scope_of(const ndx_entry *leaf) {
    ndx_scope *scope = leaf->leaf ? leaf->leaf->storage->scope : NULL;
    return scope ? ndx_scope_serving(scope) : ndx_scope_root();
}

static void set_gradient(ndx_entry *leaf, ndx_array *g) {
    ndx_array *old = leaf->gradient;
    if (g != old) leaf->given = ndx_tape_now();
    leaf->gradient = g && leaf->leaf ? ndx_array_retain(g) : NULL;
    ndx_array_release(old);
}

/* Charges `g` to the scope of its leaf. NULL passes through. */
static ndx_array *housed(ndx_array *g, const ndx_entry *leaf) {
    ndx_scope *scope = scope_of(leaf);
    return g && ndx_storage_move(g->storage, scope) && ndx_storage_move(ndx_stored(g)->storage, scope) ? g
                                                                                                       : NULL;
}

static ndx_array *zero_gradient(const ndx_entry *leaf) {
    ndx_total nothing = {.like = leaf->like};
    ndx_format format = (ndx_format)leaf->options[0];
    return format ? ndx_sparse_gradient(format, NULL, &nothing, NULL) : ndx_total_take(&nothing);
}

ndx_array *ndx_leaf_set_gradient(ndx_entry *leaf, ndx_array *g) {
    if (housed(g, leaf)) return set_gradient(leaf, g), g;
    return NULL;
}

ndx_array *ndx_leaf_gradient(ndx_entry *leaf, uint64_t zeroed_at) {
    if (leaf->given < zeroed_at) set_gradient(leaf, NULL);
    return ndx_leaf_set_gradient(leaf, leaf->gradient ? ndx_array_hold(leaf->gradient) : zero_gradient(leaf));
}

static bool note_reached(ndx_tape *collector, ndx_entry *leaf) {
    if (leaf->collector == collector->serial) return true;
    struct ndx_reached *cell = ndx_alloc(sizeof *cell);
    if (!cell) return false;
    *cell = (struct ndx_reached){collector->reached, ndx_entry_retain(leaf)};
    collector->reached = cell;
    leaf->collector = collector->serial;
    set_gradient(leaf, NULL);
    return true;
}

static ndx_array *new_gradient(const ndx_tape *collector, stop *s) {
    ndx_array *earlier = s->entry->collector == collector->serial ? s->entry->gradient : NULL;
    if (s->format)
        return housed(ndx_sparse_gradient(s->format, s->lookups, &s->total, ndx_array_hold(earlier)),
                      s->entry);
    ndx_tmp tmp = ndx_tmp_open();
    bool ok = !earlier || ndx_total_add(&s->total, ndx_as_format(ndx_array_hold(earlier), NDX_DENSE));
    if (!ndx_tmp_end(tmp, ok)) return NULL;
    ndx_array *g = ndx_total_take(&s->total);
    if (g) g->flags &= (uint8_t)~NDX_SCALAR;
    return housed(g, s->entry);
}

/* Computes the new gradients together, with `y` if that is a loss, before any leaf changes. */
static bool deliver(ndx_tape *collector, const route *r, ndx_array *y) {
    ndx_stack leaves = {0}, gradients = {0}, wanted = {0};
    for (stop *s = r->stops; s < r->stops + r->count; s++) {
        if (!s->target) continue;
        ndx_array *g = new_gradient(collector, s);
        if (!g || !ndx_stack_push(&gradients, g) || !ndx_stack_push(&leaves, s->entry) ||
            !ndx_stack_push(&wanted, ndx_stored(g)))
            return false;
    }
    if (y->size == 1 && !ndx_stack_push(&wanted, y)) return false;
    if (!ndx_wait(wanted.count, (ndx_array **)wanted.items)) return false;
    for (int64_t k = 0; k < leaves.count; k++)
        if (!note_reached(collector, leaves.items[k])) return false;
    for (int64_t k = 0; k < leaves.count; k++) set_gradient(leaves.items[k], gradients.items[k]);
    return true;
}

static ndx_entry *start_of(ndx_tape *collector, ndx_array *y) {
    ndx_tape *current = ndx_recording.tape;
    if (!ndx_tape_encloses(collector, current)) ndx_recording.tape = collector;
    ndx_entry *entry =
        ndx_is_recorded(y)
            ? ndx_entry_for(y)
            : ndx_fail(NDX_ERR_RUNTIME,
                       "backward: this %s array was not recorded. It must be computed, inside the "
                       "collector, from an array that requires a gradient",
                       ndx_dtype_name(y->dtype));
    ndx_recording.tape = current;
    return entry;
}

bool ndx_backward(ndx_tape *collector, ndx_array *y, ndx_array *seed, bool retain) {
    if (!y || !seed || !check_open(collector)) return false;
    if (collector->strays) return refuse_stray();
    ndx_tmp tmp = ndx_tmp_open();
    ndx_entry *start = start_of(collector, y);
    ndx_tape *current = step_outside(collector);
    ndx_ends results = {1, &start, &seed};
    route r = {.tape = collector, .retain = retain};
    stop *end;
    bool ok = start && find_route(&r, results, (ndx_ends){0}, &end) && travel(&r, results, &end) &&
              deliver(collector, &r, y);
    collector->strays = 0; /* the host's rules run outside the tape, and may read what it recorded */
    ndx_recording.tape = current;
    return ndx_tmp_end(tmp, ok);
}

void ndx_zero_gradients(ndx_tape *collector) {
    for (const struct ndx_reached *cell = collector->reached; cell; cell = cell->next)
        set_gradient(cell->leaf, NULL);
}
