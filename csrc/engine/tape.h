/* The gradient tape, as plain data. autograd/ has the rules that read it.
 *
 * An entry says how one array was made. It hangs on the array that is no view, so views need no record until
 * they are used, and a write through any of them gives that array a new entry. Entries are counted: arrays
 * and later entries hold them, so a dropped result takes its history along.
 *
 * Tapes nest. An entry belongs to the outermost tape that any of its inputs does, and counts only while that
 * tape is this thread's or encloses it. So an inner backward pass, run under the enclosing tape, is recorded
 * exactly where it depends on what that tape watches. Closing a tape empties its entries.
 *
 * What a thread computes from a leaf while only others collect is not recorded, since it may have nothing to
 * do with them. But it gets an entry that leads nowhere, and says when that was. A collector that was open
 * then counts the entry as recorded, and cannot go back through it.
 *
 * A value that a rule will need is kept without a copy, until its memory is written or exported.
 *
 * An operation made of other operations needs nothing from here, and one that reads bytes is recorded by
 * ops/operation.h. The binding refuses the result of any other (see ndx_recorder). */
#ifndef NDX_ENGINE_TAPE_H
#define NDX_ENGINE_TAPE_H

#include "engine/table/op.h"

typedef enum {
#define NDX_ACTION(name, ...) NDX_BY_##name,
#include "engine/actions.def"
} ndx_action;

enum { NDX_MAX_OPTIONS = 4, NDX_MAX_RESULTS = 3 };

/* One use of an action. Every array that it reads is an operand or an extra. */
typedef struct {
    ndx_action action;
    int64_t arity;
    ndx_array *const *operands;
    int64_t options[NDX_MAX_OPTIONS];
    int64_t extra_count; /* further arrays to keep */
    ndx_array *const *extras;
    const void *detail; /* options that no rule needs, and so are not recorded */
    int keeps;          /* of ndx_keeps */
} ndx_deed;

/* All zero after a failure. */
typedef struct {
    ndx_array *at[NDX_MAX_RESULTS];
    int count;
} ndx_results;

typedef struct {
    ndx_link link; /* in its storage's `kept` */
    struct ndx_entry *entry;
    ndx_array *array; /* with no base and no history; NULL if it is not kept */
} ndx_kept;

typedef struct ndx_entry {
    ndx_history history;
    int64_t refs;
    struct ndx_tape *tape; /* NULL in a leaf, and once the tape has closed */
    ndx_link link;         /* in the tape */
    uint64_t age;          /* greater than that of its inputs */
    uint64_t tie;          /* the latest time at which it took from a leaf, with a collector open; or 0 */
    uint64_t visit;        /* the last walk that reached it, and its place in that */
    int64_t place;

    ndx_action action;
    bool spent; /* a backward pass has released values that the rule needs */
    int64_t options[NDX_MAX_OPTIONS];
    ndx_array *like, *window; /* husks: the layouts of the result, and of a view on it or on the input */

    ndx_array *leaf;     /* of a leaf: its array, not retained; NULL once that has gone */
    ndx_array *gradient; /* of a leaf; NULL is zeros */
    uint64_t collector;  /* of a leaf: the serial of the last tape to reach it */
    uint64_t given;      /* of a leaf: when it got its gradient */

    int64_t arity, kept_count;
    ndx_kept *kept;             /* the operands, the result, the extras */
    struct ndx_entry *inputs[]; /* NULL where no gradient is wanted */
} ndx_entry;

typedef struct ndx_tape {
    int64_t refs;
    uint64_t serial; /* when it was opened */
    uint64_t tie;    /* the latest of the calls under it */
    bool closed;
    int64_t strays; /* how often a thread or task that is not inside it has used what it recorded */
    struct ndx_tape *parent;
    struct ndx_tape *collector; /* this or the enclosing tape that watches leaves, or NULL */
    ndx_link entries;
    struct ndx_reached {
        struct ndx_reached *next;
        ndx_entry *leaf;
    } *reached; /* the leaves that its backward passes gave a gradient */
} ndx_tape;

/* What this thread records on. The binding sets it for the length of a call. A call's result lacks a rule if
 * the call has `leaked`, or if it was given a recorded array that nothing `noticed`. */
typedef struct {
    ndx_tape *tape;
    bool noticed, leaked;
    bool in_call;
    uint64_t tie;   /* the latest of the arrays that it has used, if it is under no collector */
    ndx_tape *home; /* retained: the tape that the call began under, whatever has paused it since */
} ndx_recorder;

extern _Thread_local ndx_recorder ndx_recording;
/* In all threads. While it is 0, operations look no further. */
extern int64_t ndx_open_tapes;
/* The time, for ages, serials and ties: a new number, greater than all before it. */
uint64_t ndx_tape_now(void);

/* ---- Tapes ---- */

/* A tape inside this thread's, with one reference. */
ndx_tape *ndx_tape_open(bool collects);
void ndx_tape_close(ndx_tape *tape);
NDX_INLINE ndx_tape *ndx_tape_retain(ndx_tape *tape) { return tape ? tape->refs++, tape : NULL; }
/* The last release closes it. Both take NULL. */
void ndx_tape_release(ndx_tape *tape);
/* Releases the values kept by all that this thread's tapes have recorded since then. */
void ndx_tape_spend_since(uint64_t since);
/* Whether `inner` is `tape` or lies inside it. */
bool ndx_tape_encloses(const ndx_tape *tape, const ndx_tape *inner);

/* ---- Recording ---- */

NDX_INLINE ndx_entry *ndx_entry_of(const ndx_array *x) {
    ndx_history *history = (x->base ? x->base : x)->history;
    return history ? NDX_CONTAINER(history, ndx_entry, history) : NULL;
}

/* Whether `x` is a view that reads the bytes of its base as other numbers, where no gradient can follow. */
NDX_INLINE bool ndx_is_raw(const ndx_array *x) {
    return x->base && x->dtype != x->base->dtype && x->dtype != ndx_real_dtype(x->base->dtype);
}

/* The tape that what is made from `entry` would go on; NULL if it does not count in this thread. */
ndx_tape *ndx_entry_tape(const ndx_entry *entry);
/* Whether it was made from a leaf while `collector` was open, but out of its sight. */
NDX_INLINE bool ndx_entry_eludes(const ndx_entry *entry, const ndx_tape *collector) {
    return entry->tape != collector && entry->tie > collector->serial;
}
/* The slow part of ndx_is_recorded, which also sets `noticed` and `tie`, and counts strays. */
bool ndx_tape_notice(const ndx_array *x);
/* Whether a gradient must flow back through `x`, which may be NULL. Whoever asks sees to that. */
NDX_INLINE bool ndx_is_recorded(const ndx_array *x) {
    return NDX_UNLIKELY(ndx_open_tapes) && x && ndx_tape_notice(x);
}
NDX_INLINE bool ndx_any_recorded(int64_t count, ndx_array *const *arrays) {
    for (int64_t k = 0; NDX_UNLIKELY(ndx_open_tapes) && k < count; k++)
        if (arrays[k] && ndx_tape_notice(arrays[k])) return true;
    return false;
}

/* Records that `result`, which is new, came of `deed`. Returns it, or an array just like it. */
ndx_array *ndx_record(ndx_array *result, const ndx_deed *deed);

/* Gives `x`, a result of this call or the target of its write, the call's tie if it has one. */
bool ndx_tape_tie(ndx_array *x);

/* The elements of `x` as a constant, through which no gradient flows. */
ndx_array *ndx_detached(ndx_array *x);

/* A write is recorded in two steps, so that a refusal writes nothing and a failed write records nothing.
 * The first operand of `deed` is the target, and the second is the value. */
ndx_entry *ndx_record_write(const ndx_deed *deed);
void ndx_commit_write(ndx_array *target, ndx_entry *entry);

/* Whether the owner of borrowed memory can still read it. The host may know better than to say always. */
extern bool (*ndx_owner_can_read)(const ndx_storage *storage);

/* Gives the values kept in `storage` memory of their own. Call it before settling the storage for a write. */
bool ndx_tape_preserve(ndx_storage *storage);
/* All that must come before any write while a tape is open, which includes that. */
bool ndx_tape_admit_write(ndx_array *target);
/* Fails if `x` is recorded, since it is about to become `what`, which no gradient can follow. */
bool ndx_check_unrecorded(const ndx_array *x, const char *what);

/* ---- Entries. Those returned belong to the innermost temporary scope. ---- */

/* The entry that takes the gradient of `x`, which is recorded. */
ndx_entry *ndx_entry_for(ndx_array *x);
/* An entry for `deed` whose result lies as `like` does. At least one operand is recorded. */
ndx_entry *ndx_entry_new(const ndx_array *like, const ndx_deed *deed);
/* A copy of `x` that `from` made, by `action`. With no `from` it starts a history on this thread's tape. */
ndx_array *ndx_copy_from_entry(ndx_array *x, ndx_entry *from, ndx_action action, int64_t option);
/* Releases the values that it keeps. */
void ndx_entry_spend(ndx_entry *entry);
NDX_INLINE ndx_entry *ndx_entry_retain(ndx_entry *entry) { return entry->refs++, entry; }
void ndx_entry_release(ndx_entry *entry);
ndx_entry *ndx_entry_hold(ndx_entry *entry);

/* ---- Leaves ---- */

/* The entry of `x` if it requires a gradient, else NULL. */
NDX_INLINE ndx_entry *ndx_leaf_of(const ndx_array *x) {
    ndx_entry *entry = x->base ? NULL : ndx_entry_of(x);
    return entry && entry->action == NDX_BY_LEAF ? entry : NULL;
}
/* `x` as a leaf. A view gives way to an array of its own over the same memory. */
ndx_array *ndx_leaf_attach(ndx_array *x);
void ndx_leaf_detach(ndx_array *x);

#endif
