#include "engine/tape.h"

#include "base/memory.h"
#include "engine/issue.h"
#include "engine/run/sharing.h"

_Thread_local ndx_recorder ndx_recording;
int64_t ndx_open_tapes;
static int64_t open_collectors;

uint64_t ndx_tape_now(void) {
    static uint64_t clock;
    return ++clock;
}

static uint64_t later(uint64_t a, uint64_t b) { return a > b ? a : b; }

/* ---- An entry's life ---- */

static size_t entry_bytes(int64_t arity, int64_t kept_count) {
    return sizeof(ndx_entry) + (size_t)arity * sizeof(ndx_entry *) + (size_t)kept_count * sizeof(ndx_kept);
}

void ndx_entry_spend(ndx_entry *entry) {
    for (ndx_kept *kept = entry->kept; kept < entry->kept + entry->kept_count; kept++) {
        if (!kept->array) continue;
        ndx_link_remove(&kept->link);
        ndx_array_release(kept->array);
        kept->array = NULL;
        entry->spent = true;
    }
}

/* The analyser cannot tell that these lists hold only the links of entries, and end up empty again.
 * NOLINTBEGIN(clang-analyzer-security.ArrayBound, clang-analyzer-core.StackAddressEscape) */

/* Lets go of all that it holds. Inputs that die of that join `dying`, so that a long chain needs no stack. */
static void empty(ndx_entry *entry, ndx_link *dying) {
    ndx_link_remove(&entry->link);
    entry->tape = NULL;
    ndx_entry_spend(entry);
    for (int64_t k = 0; k < entry->arity; k++) {
        ndx_entry *input = entry->inputs[k];
        entry->inputs[k] = NULL;
        if (!input || --input->refs) continue;
        ndx_link_remove(&input->link);
        ndx_list_append(dying, &input->link);
    }
}

static void bury(ndx_link *dying) {
    while (!ndx_list_empty(dying)) {
        ndx_entry *entry = NDX_CONTAINER(dying->next, ndx_entry, link);
        empty(entry, dying);
        ndx_array_release(entry->like);
        ndx_array_release(entry->window);
        ndx_free(entry, entry_bytes(entry->arity, entry->kept_count));
    }
}

void ndx_entry_release(ndx_entry *entry) {
    if (--entry->refs) return;
    ndx_link dying = NDX_LIST_INIT(dying);
    ndx_link_remove(&entry->link);
    ndx_list_append(&dying, &entry->link);
    bury(&dying);
}

static void release_held(void *entry) { ndx_entry_release(entry); }
ndx_entry *ndx_entry_hold(ndx_entry *entry) { return ndx_tmp_defer(ndx_entry_retain(entry), release_held); }

/* A leaf's gradient goes with its array, and may be a leaf in turn. So leaves queue, by the link that they
 * need for no tape, and a long chain needs no stack. */
static void forget(ndx_history *history) {
    static ndx_link queue = NDX_LIST_INIT(queue);
    ndx_entry *entry = NDX_CONTAINER(history, ndx_entry, history);
    entry->leaf = NULL;
    if (!entry->gradient) {
        ndx_entry_release(entry);
        return;
    }
    bool first = ndx_list_empty(&queue);
    ndx_list_append(&queue, &entry->link);
    while (first && !ndx_list_empty(&queue)) {
        entry = NDX_CONTAINER(queue.next, ndx_entry, link);
        ndx_array_release(entry->gradient);
        entry->gradient = NULL;
        ndx_link_remove(&entry->link);
        ndx_entry_release(entry);
    }
}

/* NOLINTEND(clang-analyzer-security.ArrayBound, clang-analyzer-core.StackAddressEscape) */

/* `x` is no view. */
static void set_entry(ndx_array *x, ndx_entry *entry) {
    ndx_history *old = x->history;
    x->history = entry ? &ndx_entry_retain(entry)->history : NULL;
    if (old) old->drop(old);
}

static ndx_array *layout_of(const ndx_array *x) {
    ndx_array *husk = ndx_array_husk(x);
    if (!husk) return NULL;
    husk->offset = x->offset;
    return ndx_array_retain(husk);
}

/* On no tape yet. */
static ndx_entry *create(ndx_action action, const ndx_array *like, int64_t arity, int64_t kept_count) {
    ndx_entry *entry = ndx_alloc_zeroed(entry_bytes(arity, kept_count));
    if (!entry) return NULL;
    entry->history.drop = forget;
    entry->refs = 1;
    ndx_link_init(&entry->link);
    entry->action = action;
    entry->arity = arity;
    entry->kept_count = kept_count;
    entry->kept = (ndx_kept *)(void *)(entry->inputs + arity);
    return ndx_tmp_defer(entry, release_held) && (entry->like = layout_of(like)) ? entry : NULL;
}

/* Puts an entry whose inputs are set on the outermost of their tapes, or else on this thread's. */
static ndx_entry *enter(ndx_entry *entry) {
    ndx_tape *tape = ndx_recording.tape;
    for (int64_t k = 0; k < entry->arity; k++) {
        ndx_tape *other = ndx_entry_tape(entry->inputs[k]);
        if (other && other->serial < tape->serial) tape = other;
    }
    entry->age = ndx_tape_now();
    entry->tie = tape == tape->collector ? entry->age : ndx_recording.tie;
    if (tape->closed) return entry;
    entry->tape = tape;
    ndx_list_append(&tape->entries, &entry->link);
    return entry;
}

/* ---- Tapes ---- */

ndx_tape *ndx_tape_open(bool collects) {
    ndx_tape *parent = ndx_recording.tape, *collector = parent ? parent->collector : NULL;
    if (collects && collector && !collector->closed)
        return ndx_fail(NDX_ERR_RUNTIME, "a GradientCollector is already recording in this thread or task; "
                                         "for higher derivatives, nest ndx.grad");
    ndx_tape *tape = ndx_alloc(sizeof *tape);
    if (!tape) return NULL;
    *tape = (ndx_tape){.refs = 1, .serial = ndx_tape_now(), .parent = ndx_tape_retain(parent)};
    tape->collector = collects ? tape : collector;
    ndx_link_init(&tape->entries);
    ndx_open_tapes++;
    open_collectors += collects;
    return tape;
}

void ndx_tape_close(ndx_tape *tape) {
    if (tape->closed) return;
    tape->closed = true;
    ndx_open_tapes--;
    open_collectors -= tape == tape->collector;
    ndx_link dying = NDX_LIST_INIT(dying);
    while (!ndx_list_empty(&tape->entries)) empty(NDX_CONTAINER(tape->entries.prev, ndx_entry, link), &dying);
    bury(&dying); /* NOLINT(clang-analyzer-core.StackAddressEscape): it leaves nothing in the list */
}

void ndx_tape_release(ndx_tape *tape) {
    while (tape && --tape->refs == 0) {
        ndx_tape *parent = tape->parent;
        ndx_tape_close(tape);
        for (struct ndx_reached *cell; (cell = tape->reached);) {
            tape->reached = cell->next;
            ndx_entry_release(cell->leaf);
            ndx_free(cell, sizeof *cell);
        }
        ndx_free(tape, sizeof *tape);
        tape = parent;
    }
}

void ndx_tape_spend_since(uint64_t since) {
    for (ndx_tape *tape = ndx_recording.tape; tape; tape = tape->parent)
        for (ndx_link *link = tape->entries.prev; link != &tape->entries; link = link->prev) {
            ndx_entry *entry = NDX_CONTAINER(link, ndx_entry, link);
            if (entry->age < since) break;
            ndx_entry_spend(entry);
        }
}

bool ndx_tape_encloses(const ndx_tape *tape, const ndx_tape *inner) {
    while (inner && inner != tape) inner = inner->parent;
    return inner;
}

ndx_tape *ndx_entry_tape(const ndx_entry *entry) {
    const ndx_tape *own = entry ? ndx_recording.tape : NULL;
    if (!own) return NULL;
    bool collected =
        own->collector && (entry->action == NDX_BY_LEAF || ndx_entry_eludes(entry, own->collector));
    ndx_tape *tape = collected ? own->collector : entry->tape;
    return tape && ndx_tape_encloses(tape, own) && !tape->closed ? tape : NULL;
}

/* For the sake of the tapes that this call is not under. */
static void note_use(const ndx_entry *entry) {
    ndx_tape *home = ndx_recording.home;
    if (entry->tape && !ndx_tape_encloses(entry->tape, home)) entry->tape->strays++;
    if (!open_collectors || (home && home->collector)) return;
    ndx_recording.tie = later(ndx_recording.tie, entry->action == NDX_BY_LEAF ? ndx_tape_now() : entry->tie);
    if (home) home->tie = later(home->tie, ndx_recording.tie);
}

bool ndx_tape_notice(const ndx_array *x) {
    const ndx_entry *entry = ndx_entry_of(x);
    if (!entry) return false;
    const ndx_tape *tape = entry->tape;
    if (tape && tape == ndx_recording.tape && (tape->collector || !open_collectors)) /* the usual case */
        return ndx_recording.noticed = true;
    if (ndx_recording.in_call) note_use(entry);
    return ndx_entry_tape(entry) && (ndx_recording.noticed = true);
}

bool ndx_tape_tie(ndx_array *x) {
    if (!ndx_recording.tie || !ndx_dtype_is(x->dtype, NDX_INEXACT)) return true;
    const ndx_entry *old = ndx_entry_of(x);
    if (old && (old->tape || old->action == NDX_BY_LEAF || old->tie >= ndx_recording.tie)) return true;
    if (x->base) x = x->base; /* or a sparse array's values */
    ndx_entry *entry = create(NDX_BY_COPY, x, 0, 0);
    if (!entry) return false;
    entry->age = ndx_tape_now();
    entry->tie = ndx_recording.tie;
    set_entry(x, entry);
    return true;
}

bool ndx_check_unrecorded(const ndx_array *x, const char *what) {
    return !ndx_is_recorded(x) ||
           ndx_refuse(NDX_ERR_RUNTIME,
                      "this array is being recorded for a gradient, which would be lost if it became %s. Use "
                      "ndx's own operations, supply a rule with ndx.custom_vjp, or ask for the bare values "
                      "with stop_gradient() or item()",
                      what);
}

/* ---- Kept values ---- */

/* An array over the same elements that is no view and has no history. */
static ndx_array *alias_of(const ndx_array *x) {
    ndx_array *alias = ndx_array_over(x->storage, x->offset, x->dtype, x->ndim, x->shape, x->strides);
    if (alias) alias->flags = x->flags;
    return alias;
}

static void set_kept(ndx_kept *kept, ndx_array *x) {
    kept->array = ndx_array_retain(x);
    ndx_list_append(&x->storage->kept, &kept->link);
}

/* A copy of a value. Of windows or a broadcast, it is the same view of a copy of what they look at. */
static ndx_array *snapshot(ndx_array *x) {
    if (!x) return NULL;
    const int64_t itemsize = ndx_itemsize(x->dtype);
    const ndx_span span = ndx_layout_span(x->ndim, x->shape, x->strides, (int)itemsize);
    const int64_t count = (span.high - span.low) / itemsize;
    bool repeats = count < x->size;
    for (int axis = 0; axis < x->ndim; axis++) repeats &= x->strides[axis] % itemsize == 0;
    ndx_array *all =
        repeats ? ndx_array_over(x->storage, x->offset + span.low, x->dtype, 1, &count, NULL) : x;
    all = all ? ndx_issue_map(NDX_OP_copy, x->dtype, &all) : NULL;
    if (!all || !repeats) return all;
    return ndx_array_over(all->storage, all->offset - span.low, x->dtype, x->ndim, x->shape, x->strides);
}

/* A copy may let other threads run, and one of them may close the tape. */
static bool keep(ndx_entry *entry, int64_t slot, const ndx_array *x) {
    ndx_array *value = alias_of(x);
    if (x->storage->borrowed || x->storage->exports) value = snapshot(value);
    entry->kept[slot].entry = entry;
    if (value && entry->tape) set_kept(&entry->kept[slot], value);
    return value;
}

bool ndx_tape_preserve(ndx_storage *storage) {
    while (!ndx_list_empty(&storage->kept)) {
        ndx_tmp tmp = ndx_tmp_open();
        ndx_kept *kept = NDX_CONTAINER(storage->kept.next, ndx_kept, link);
        ndx_array *old = ndx_entry_hold(kept->entry) ? ndx_array_hold(kept->array) : NULL;
        ndx_array *copy = snapshot(old);
        if (copy && kept->array == old) {
            ndx_link_remove(&kept->link);
            ndx_array_release(old);
            set_kept(kept, copy);
        }
        if (!ndx_tmp_end(tmp, copy)) return false;
    }
    return true;
}

/* ---- Recording ---- */

static void *refuse_raw(void) {
    return ndx_fail(NDX_ERR_RUNTIME,
                    "no gradient can follow a view of an array's raw bytes: use astype, or stop_gradient()");
}

ndx_entry *ndx_entry_for(ndx_array *x) {
    if (!x->base) return ndx_entry_hold(ndx_entry_of(x));
    if (ndx_is_raw(x)) return refuse_raw();
    ndx_entry *entry = create(NDX_BY_VIEW, x, 1, 0);
    if (!entry || !(entry->window = layout_of(x))) return NULL;
    /* The view may repeat elements or skip many, but its gradient is an ordinary array. */
    ndx_dense_strides(x->ndim, x->shape, NULL, ndx_itemsize(x->dtype), entry->like->strides);
    entry->like->flags |= NDX_CONTIGUOUS;
    entry->inputs[0] = ndx_entry_retain(ndx_entry_of(x));
    return enter(entry);
}

static bool is_needed(const ndx_entry *entry, int keeps, int64_t k) {
    if (keeps & NDX_KEEP_OPERANDS) return true;
    return k < 2 && (keeps & (k ? NDX_KEEP_Y : NDX_KEEP_X) || (keeps & NDX_KEEP_OTHER && entry->inputs[!k]));
}

ndx_entry *ndx_entry_new(const ndx_array *like, const ndx_deed *deed) {
    int64_t arity = deed->arity, kept_count = deed->keeps || deed->extras ? arity + 1 + deed->extra_count : 0;
    ndx_entry *entry = create(deed->action, like, arity, kept_count);
    if (!entry) return NULL;
    memcpy(entry->options, deed->options, sizeof entry->options);
    for (int64_t k = 0; k < arity; k++) {
        if (!ndx_is_recorded(deed->operands[k])) continue;
        ndx_entry *input = ndx_entry_for(deed->operands[k]);
        if (!input) return NULL;
        entry->inputs[k] = ndx_entry_retain(input);
    }
    enter(entry);
    for (int64_t k = 0; k < arity; k++)
        if (is_needed(entry, deed->keeps, k) && !keep(entry, k, deed->operands[k])) return NULL;
    if (deed->keeps & NDX_KEEP_RESULT && !keep(entry, arity, like)) return NULL;
    assert(deed->extras || !deed->extra_count);
    for (int64_t k = 0; k < deed->extra_count; k++)
        if (!deed->extras[k] || !keep(entry, arity + 1 + k, deed->extras[k])) return NULL;
    return entry;
}

ndx_array *ndx_record(ndx_array *result, const ndx_deed *deed) {
    if (!result || !ndx_any_recorded(deed->arity, deed->operands) ||
        !ndx_dtype_is(result->dtype, NDX_INEXACT))
        return result;
    if (result->base && !(result = alias_of(result))) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    ndx_entry *entry = ndx_entry_new(result, deed);
    if (entry) set_entry(result, entry);
    return ndx_tmp_end(tmp, entry) ? result : NULL;
}

ndx_array *ndx_detached(ndx_array *x) {
    if (!x || !ndx_entry_of(x)) return x;
    ndx_recording.noticed = true;
    return alias_of(x);
}

ndx_array *ndx_copy_from_entry(ndx_array *x, ndx_entry *from, ndx_action action, int64_t option) {
    if (!x) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    /* The copy may let another thread close the tape, which lets go of `from`. */
    ndx_array *copy = !from || ndx_entry_hold(from) ? ndx_issue_map(NDX_OP_copy, x->dtype, &x) : NULL;
    ndx_entry *entry = copy ? create(action, copy, 1, 0) : NULL;
    if (!entry) return ndx_tmp_close(tmp, NULL);
    copy->flags &= (uint8_t)(x->flags | ~NDX_SCALAR);
    entry->options[0] = option;
    entry->inputs[0] = from ? ndx_entry_retain(from) : NULL;
    set_entry(copy, enter(entry));
    return ndx_tmp_close(tmp, copy);
}

/* ---- Writes ---- */

static bool covers(const ndx_array *x, const ndx_array *base) {
    return x->dtype == base->dtype && x->offset == base->offset && ndx_same_shape(x, base) &&
           ndx_dims_equal(x->ndim, x->strides, base->strides);
}

static bool always(const ndx_storage *storage) { return (void)storage, true; }
bool (*ndx_owner_can_read)(const ndx_storage *) = always;

static ndx_entry *entry_for_write(const ndx_deed *deed) {
    ndx_array *target = deed->operands[0], *base = target->base ? target->base : target;
    if (ndx_leaf_of(base))
        return ndx_fail(NDX_ERR_RUNTIME, "cannot write an array that requires a gradient while recording: "
                                         "update it after the collector ends, or write a copy");
    if (base->storage->exports || (base->storage->borrowed && ndx_owner_can_read(base->storage)))
        return ndx_fail(
            NDX_ERR_RUNTIME,
            "cannot write a recorded value into a NumPy array, or other memory that ndx shares, where its "
            "gradient would be lost: write `a = a + x` for `a += x`, make the array with ndx.array or "
            "ndx.zeros, or use stop_gradient()");
    if (ndx_is_raw(target)) return refuse_raw();
    if (ndx_may_overlap_itself(base) || ndx_may_overlap_itself(target))
        return ndx_fail(NDX_ERR_RUNTIME, "cannot record a write to an array whose elements share memory");
    if (deed->action == NDX_BY_WRITE && covers(target, base) && ndx_is_recorded(deed->operands[1]))
        return ndx_entry_new(base, &(ndx_deed){NDX_BY_COPY, 1, deed->operands + 1, .keeps = 0});
    ndx_deed whole = *deed;
    whole.operands = (ndx_array *[]){base, deed->operands[1]};
    ndx_entry *entry = ndx_entry_new(base, &whole);
    return entry && (entry->window = layout_of(target)) ? entry : NULL;
}

/* The target will lead to the copies that the tape keeps of exposed operands, even if the call then fails. */
ndx_entry *ndx_record_write(const ndx_deed *deed) {
    ndx_entry *entry = entry_for_write(deed);
    return entry && ndx_settle_due() ? entry : NULL;
}

bool ndx_tape_admit_write(ndx_array *target) {
    if (ndx_is_raw(target) && ndx_is_recorded(target)) return refuse_raw();
    return ndx_tape_tie(target) && ndx_tape_preserve(target->storage);
}

void ndx_commit_write(ndx_array *target, ndx_entry *entry) {
    set_entry(target->base ? target->base : target, entry);
}

/* ---- Leaves ---- */

ndx_array *ndx_leaf_attach(ndx_array *x) {
    if (!x || ndx_leaf_of(x)) return x;
    if (!ndx_dtype_is(x->dtype, NDX_INEXACT))
        return ndx_fail(NDX_ERR_TYPE, "only a float or complex array can have a gradient, not one of %s",
                        ndx_dtype_name(x->dtype));
    if (ndx_is_recorded(x))
        return ndx_fail(NDX_ERR_RUNTIME,
                        "this array is already being recorded, as the result of other operations; "
                        "to start afresh from it, attach the gradient to its stop_gradient()");
    if (ndx_may_overlap_itself(x))
        return ndx_fail(NDX_ERR_VALUE,
                        "an array whose elements share memory cannot have a gradient; copy it first");
    if (x->base && !(x = alias_of(x))) return NULL;
    ndx_entry *entry = create(NDX_BY_LEAF, x, 0, 0);
    if (!entry) return NULL;
    entry->leaf = x;
    set_entry(x, entry);
    return x;
}

void ndx_leaf_detach(ndx_array *x) {
    if (ndx_leaf_of(x)) set_entry(x, NULL);
}
