#include "autograd/route.h"

#include <stdlib.h>

/* ---- Finding the way ---- */

static int by_age(const void *a, const void *b) {
    uint64_t x = (*(ndx_entry *const *)a)->age, y = (*(ndx_entry *const *)b)->age;
    return (x > y) - (x < y);
}

static bool reach(ndx_entry *entry, uint64_t walk, uint64_t oldest, ndx_stack *found) {
    if (!entry || entry->visit == walk || entry->age < oldest) return true;
    entry->visit = walk;
    return ndx_stack_push(found, entry);
}

bool ndx_refuse_stray(void) {
    return ndx_refuse(
        NDX_ERR_RUNTIME,
        "another thread or asyncio task used an array that is being recorded, where no gradient can "
        "follow it. Do that work in the collector's own thread, or use stop_gradient()");
}

static void release_route(void *object) {
    const ndx_route *r = object;
    for (ndx_stop *s = r->stops; s < r->stops + r->count; s++) {
        for (int64_t k = 0; s->parts && k < s->entry->options[0]; k++) ndx_total_clear(&s->parts[k]);
        ndx_total_clear(&s->total);
        ndx_total_clear(&s->used);
        ndx_lookups_clear(&s->lookups);
        ndx_entry_release(s->entry);
    }
}

bool ndx_entry_scales(const ndx_entry *entry) {
    ndx_op op = (ndx_op)entry->options[0];
    if (entry->action != NDX_BY_MAP)
        return entry->action == NDX_BY_COPY || entry->action == NDX_BY_VIEW || entry->action == NDX_BY_GATHER;
    return op == NDX_OP_copy || op == NDX_OP_positive || op == NDX_OP_negative || op == NDX_OP_conj ||
           op == NDX_OP_divide || (op == NDX_OP_multiply && !(entry->inputs[0] && entry->inputs[1]));
}

static ndx_steepness steepness_of(const ndx_stop *s) { return s ? s->steepness : NDX_SMOOTH; }

/* Works out what the rules must know of the operations on either side of `s`, whose inputs are linked. */
static void survey(ndx_stop *s) {
    const ndx_entry *entry = s->entry;
    s->in_part = (entry->action == NDX_BY_EIGH || entry->action == NDX_BY_SVD) && entry->options[0];
    for (int64_t k = 0; k < entry->arity; k++) {
        if (!s->inputs[k]) continue;
        s->inputs[k]->readers++;
        if (entry->action != NDX_BY_VIEW && entry->action != NDX_BY_GATHER) s->inputs[k]->in_part = false;
    }
    if (ndx_entry_scales(entry)) {
        bool second = entry->arity > 1 && !entry->inputs[0] && entry->options[0] == NDX_OP_multiply;
        s->steepness = steepness_of(s->inputs[second]);
    } else if (entry->action == NDX_BY_MAP) {
        s->steepness = ndx_steepness_after((ndx_op)entry->options[0], steepness_of(s->inputs[0]),
                                           entry->kept_count ? entry->kept[1].array : NULL);
    }
}

static bool link_stops(ndx_route *r, uint64_t walk) {
    int64_t edges = 0;
    for (int64_t i = 0; i < r->count; i++) edges += r->stops[i].entry->arity;
    ndx_stop **inputs = (ndx_stop **)ndx_tmp_alloc(edges, sizeof(ndx_stop *));
    for (ndx_stop *s = r->stops; inputs && s < r->stops + r->count; inputs += s++->entry->arity) {
        s->inputs = inputs;
        bool leads_on = false;
        for (int64_t k = 0; k < s->entry->arity; k++) {
            const ndx_entry *input = s->entry->inputs[k];
            bool needed = !s->target && input && input->visit == walk && r->stops[input->place].needed;
            inputs[k] = needed ? &r->stops[input->place] : NULL;
            leads_on |= needed;
        }
        s->needed = s->target || leads_on;
        if (leads_on && s->entry->spent)
            return ndx_refuse(NDX_ERR_RUNTIME,
                              "an earlier backward pass has released the values that this one needs; give "
                              "that one retain_graph=True. Or a function under ndx.checkpoint has stored a "
                              "value that it should return");
        if (r->tape == r->tape->collector && ndx_entry_eludes(s->entry, r->tape)) return ndx_refuse_stray();
        if (leads_on) survey(s);
        if (!leads_on || s->entry->action != NDX_BY_HOST) continue;
        int64_t count = s->entry->options[0];
        if (!(s->parts = ndx_tmp_alloc(count, sizeof(ndx_total)))) return false;
        memset(s->parts, 0, (size_t)count * sizeof(ndx_total));
    }
    return inputs;
}

static uint64_t walks;

/* Lists the sources, and then all from `oldest` on that is behind the results and not behind a source. */
static bool explore(ndx_ends results, ndx_ends sources, uint64_t oldest, ndx_stack *found) {
    const uint64_t walk = ++walks;
    bool ok = true;
    for (int64_t k = 0; k < sources.count; k++) ok = ok && reach(sources.entries[k], walk, 0, found);
    int64_t next = found->count;
    for (int64_t k = 0; k < results.count; k++) ok = ok && reach(results.entries[k], walk, 0, found);
    for (; ok && next < found->count; next++) {
        const ndx_entry *entry = found->items[next];
        for (int64_t k = 0; k < entry->arity; k++) ok = ok && reach(entry->inputs[k], walk, oldest, found);
    }
    return ok;
}

bool ndx_route_find(ndx_route *r, ndx_ends results, ndx_ends sources) {
    uint64_t oldest = sources.count ? UINT64_MAX : 0;
    for (int64_t k = 0; k < sources.count; k++)
        if (sources.entries[k]->age < oldest) oldest = sources.entries[k]->age;
    ndx_stack found = {0};
    if (!explore(results, sources, oldest, &found) ||
        !(r->results = (ndx_stop **)ndx_tmp_alloc(results.count + sources.count, sizeof(ndx_stop *))) ||
        !(r->stops = ndx_tmp_alloc(found.count, sizeof(ndx_stop))))
        return false;
    if (found.count) qsort((void *)found.items, (size_t)found.count, sizeof(void *), by_age);
    for (; r->count < found.count; r->count++) {
        ndx_entry *entry = ndx_entry_retain(found.items[r->count]);
        entry->place = r->count;
        r->stops[r->count] = (ndx_stop){entry, .total.like = entry->like, .used.like = entry->like,
                                        .target = !sources.count && entry->leaf};
        if (r->stops[r->count].target) r->stops[r->count].format = (ndx_format)entry->options[0];
    }
    r->sources = r->results + results.count;
    for (int64_t k = 0; k < results.count; k++) r->results[k] = &r->stops[results.entries[k]->place];
    for (int64_t k = 0; k < sources.count; k++)
        (r->sources[k] = &r->stops[sources.entries[k]->place])->target = true;
    /* Deferred last, so that it runs while the memory that it reads is still there. */
    bool ok = link_stops(r, walks);
    return ndx_tmp_defer(r, release_route) && ok;
}

bool ndx_entries_before(uint64_t since, ndx_ends results, ndx_ends sources, ndx_stack *older) {
    ndx_stack found = {0};
    bool ok = explore(results, sources, since, &found);
    for (int64_t i = sources.count; ok && found.items && i < found.count; i++) {
        ndx_entry *entry = found.items[i];
        if (entry->age < since) ok = ndx_stack_push(older, entry);
        for (int64_t k = 0; entry->age >= since && k < entry->arity; k++)
            ok = ok && reach(entry->inputs[k], walks, 0, older);
    }
    return ok;
}

/* ---- Along the way ---- */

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

bool ndx_site_open(ndx_site *site, const ndx_stop *s) {
    ndx_entry *entry = s->entry;
    *site = (ndx_site){entry->options, .result = s->total.like};
    for (int64_t k = 0; k < entry->arity && k < 2; k++) site->steepness[k] = steepness_of(s->inputs[k]);
    if (!entry->kept_count) return true;
    ndx_array **kept = (ndx_array **)ndx_tmp_alloc(entry->kept_count, sizeof(ndx_array *));
    if (!kept || !fetch_kept(entry, kept)) return false;
    assert(entry->arity >= 0 && entry->arity < entry->kept_count);
    site->kept = kept;
    site->x = kept[0], site->y = entry->arity > 1 ? kept[1] : NULL, site->z = kept[entry->arity];
    site->extras = kept + entry->arity + 1, site->extra_count = entry->kept_count - entry->arity - 1;
    return true;
}

/* Whether two stops are one, or the same function of one array. */
static bool are_twins(const ndx_stop *a, const ndx_stop *b) {
    const ndx_entry *x = a->entry, *y = b->entry;
    return a == b || (!b->target && x->action == y->action && x->arity == 1 && a->inputs[0] == b->inputs[0] &&
                      memcmp(x->options, y->options, sizeof x->options) == 0);
}

ndx_stop *ndx_squared_root(const ndx_stop *s) {
    if (s->entry->action != NDX_BY_MAP) return NULL;
    ndx_op op = (ndx_op)s->entry->options[0];
    ndx_stop *root = s->inputs[0];
    if (op != NDX_OP_square &&
        !(op == NDX_OP_multiply && root && s->inputs[1] && are_twins(root, s->inputs[1])))
        return NULL;
    return !root->target && root->entry->action == NDX_BY_MAP && ndx_is_root((ndx_op)root->entry->options[0])
               ? root
               : NULL;
}

ndx_tape *ndx_step_outside(const ndx_tape *tape) {
    ndx_tape *current = ndx_recording.tape;
    ndx_recording.noticed = true;
    ndx_recording.tape = ndx_tape_encloses(tape, current) ? tape->parent : current;
    return current;
}

bool ndx_check_open(const ndx_tape *tape) {
    for (const ndx_tape *outer = tape; outer; outer = outer->parent)
        if (outer->closed)
            return ndx_refuse(NDX_ERR_RUNTIME, "the recording has ended: take gradients inside the "
                                               "GradientCollector or ndx.grad that recorded them");
    return true;
}
