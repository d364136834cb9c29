/* A route: a pass's own copy of the entries between some sources and some results, oldest first.
 *
 * Rules let other threads run, which may walk the same entries or close the tape, so nothing that a pass
 * needs is left in them. */
#ifndef NDX_AUTOGRAD_ROUTE_H
#define NDX_AUTOGRAD_ROUTE_H

#include "autograd/rules.h"
#include "autograd/sparse.h"

/* Entries, each with an array. */
typedef struct {
    int64_t count;
    ndx_entry *const *entries;
    ndx_array **arrays;
} ndx_ends;

typedef struct ndx_stop {
    ndx_entry *entry;         /* retained */
    struct ndx_stop **inputs; /* NULL where no target lies behind */
    ndx_total total;          /* its gradient, or in a forward pass its tangents */
    ndx_total *parts;         /* for NDX_BY_HOST, one for each result */
    ndx_format format;        /* of a leaf's gradient; if sparse, it has `lookups` beside its total */
    ndx_lookup *lookups;
    /* Not zero in the elements that were read, if `in_part`; or in those of a root that got a gradient. */
    ndx_total used;
    int64_t readers;
    ndx_steepness steepness;
    bool in_part; /* it is a factorisation's vectors, which only views and gathers read */
    bool target, needed;
} ndx_stop;

typedef struct {
    ndx_tape *tape;
    int64_t count;
    ndx_stop *stops;
    ndx_stop **results, **sources;
} ndx_route;

/* Lists all that lies behind `results`, as far as the targets: the `sources`, or with none the leaves. The
 * route has its tape set, and lasts as long as the temporary scope. No other thread runs meanwhile. */
bool ndx_route_find(ndx_route *r, ndx_ends results, ndx_ends sources);
/* The entries made before `since`, other than `sources`, that `results` come of with no such one between. */
bool ndx_entries_before(uint64_t since, ndx_ends results, ndx_ends sources, ndx_stack *older);

/* Fills in what a rule sees of `s`, but for `input` and `used`. If this pass is recorded, the operands and
 * the result get their histories back. */
bool ndx_site_open(ndx_site *site, const ndx_stop *s);
/* Whether the operation is 0 only where its first recorded operand is, and no flatter there. */
bool ndx_entry_scales(const ndx_entry *entry);
/* The stop of the root that `s` squares, or NULL. */
ndx_stop *ndx_squared_root(const ndx_stop *s);

bool ndx_check_open(const ndx_tape *tape);
bool ndx_refuse_stray(void);
/* Leaves `tape`, if this thread is inside it, and returns the tape to go back to. */
ndx_tape *ndx_step_outside(const ndx_tape *tape);

#endif
