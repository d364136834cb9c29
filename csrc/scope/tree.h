/* The owner tree: scopes, and the resources that they release when they close.
 *
 * References point up and lists point down. A resource retains its scope and a scope its parent, while
 * a scope's lists of resources and of open children retain nothing. So dropping a resource frees it, in
 * any scope, and a scope that nothing refers to goes without being closed. A scope's parent never changes,
 * and all the ancestors of an open scope are open.
 *
 * Everything here needs the host's lock and never lets it go. Callbacks must not run the host's code or
 * change the tree. Nothing recurses. */
#ifndef NDX_SCOPE_TREE_H
#define NDX_SCOPE_TREE_H

#include "base/list.h"
#include "scope/scope.h"

/* ---- Scopes ---- */

/* A line of text for messages, cut to fit. */
typedef struct {
    char text[256];
} ndx_label;

/* The host embeds each scope but the root in a record of its own. */
typedef struct {
    ndx_label (*describe)(const ndx_scope *);
    void (*destroy)(ndx_scope *);
} ndx_scope_kind;

/* No scope is ever seen CLOSING outside ndx_scope_close. */
typedef enum { NDX_SCOPE_OPEN, NDX_SCOPE_CLOSING, NDX_SCOPE_CLOSED } ndx_scope_state;

#define NDX_NO_LIMIT INT64_MAX

struct ndx_scope {
    ndx_scope *parent;              /* NULL only in the root */
    int64_t live_bytes, peak_bytes; /* with its descendants'; the peak stops when it closes */
    int64_t limit;
    ndx_scope_state state;
    bool capped; /* takes no new resources, except on loan */
    int64_t refs, depth;
    ndx_link resources, children, sibling; /* oldest first */
    const ndx_scope_kind *kind;
};

/* Starts `scope` with one reference, as a child of `parent`, which is open. */
void ndx_scope_open(ndx_scope *scope, const ndx_scope_kind *kind, ndx_scope *parent, int64_t limit);
/* Closes `scope` and its descendants: each loan goes back, and every other resource is released, children's
 * first and newest first. Does nothing to the root or to a closed scope. The caller holds a reference. */
void ndx_scope_close(ndx_scope *scope);

NDX_INLINE bool ndx_scope_is_open(const ndx_scope *scope) { return scope->state == NDX_SCOPE_OPEN; }
/* `scope`, or its nearest ancestor that has not closed. */
NDX_INLINE ndx_scope *ndx_scope_serving(ndx_scope *scope) {
    while (scope->state == NDX_SCOPE_CLOSED) scope = scope->parent;
    return scope;
}
/* Each records why not: the scope is closed or, for the second, capped. */
bool ndx_scope_check_open(const ndx_scope *scope);
bool ndx_scope_check_accepts(const ndx_scope *scope);

/* Charges `scope` (NULL is the root) and retains it, or gives NULL and records nothing. The other undoes it.
 */
NDX_INLINE ndx_scope *ndx_scope_take(ndx_scope *scope, int64_t nbytes) {
    if (!scope) scope = ndx_scope_root();
    /* The root alone, within a peak that its limit has allowed, is the usual case. */
    if (NDX_LIKELY(!scope->parent && scope->live_bytes + nbytes <= ndx_min(scope->peak_bytes, scope->limit)))
        scope->live_bytes += nbytes;
    else if (ndx_scope_short_of(scope, nbytes) || !ndx_scope_charge(scope, nbytes))
        return NULL;
    return scope->refs++, scope;
}

NDX_INLINE void ndx_scope_give_back(ndx_scope *scope, int64_t nbytes) {
    scope->live_bytes -= nbytes;
    for (ndx_scope *above = scope->parent; above; above = above->parent) above->live_bytes -= nbytes;
    if (NDX_LIKELY(scope->refs > 1))
        scope->refs--;
    else
        ndx_scope_release(scope);
}

/* A walk over `top` and its open descendants in the order that they close. It ends with `top`, then NULL. */
ndx_scope *ndx_scope_first(ndx_scope *top);
ndx_scope *ndx_scope_next(ndx_scope *scope, const ndx_scope *top);

/* ---- Resources ---- */

typedef struct ndx_resource ndx_resource;

/* The memory behind a resource. Resources that share it give the same address. */
typedef struct {
    const void *address;
    int64_t nbytes;
} ndx_footprint;

/* Only `release` is required; `describe` goes with `footprint`. */
typedef struct {
    /* Its scope has closed, and has taken it off its list. */
    void (*release)(ndx_resource *);
    /* It is about to move: transfers what its owner pays for it, or fails with an error. */
    bool (*recharge)(ndx_resource *, ndx_scope *to);
    ndx_footprint (*footprint)(const ndx_resource *);
    ndx_label (*describe)(const ndx_resource *);
} ndx_resource_kind;

struct ndx_resource {
    ndx_link link;
    ndx_scope *scope;       /* the owner, or the scope whose closing released it; else NULL */
    struct ndx_loan *loans; /* its lenders, latest first */
    const ndx_resource_kind *kind;
};

/* Gives a zeroed resource to an open scope. */
NDX_INLINE void ndx_resource_join(ndx_resource *resource, const ndx_resource_kind *kind, ndx_scope *scope) {
    ndx_list_append(&scope->resources, &resource->link);
    resource->scope = scope;
    resource->kind = kind;
    scope->refs++;
}
/* Takes a resource out of the tree without releasing it. Harmless if it is not there. */
void ndx_resource_leave(ndx_resource *resource);

/* These move an owned resource to an open scope, or fail and change nothing. Caps are the caller's to check.
 * A move cancels all loans, unless the resource is there already. */
bool ndx_resource_move(ndx_resource *resource, ndx_scope *to);
/* When `to` closes, the resource goes back to its present owner, or is released if that has closed. */
bool ndx_resource_lend(ndx_resource *resource, ndx_scope *to);
/* Ends the latest loan from `to`, and those made since. If there is none, this is a move. */
bool ndx_resource_return(ndx_resource *resource, ndx_scope *to);

/* Whether the closing of `scope` would release the resource, at once or when its loans end. */
bool ndx_resource_depends_on(const ndx_resource *resource, const ndx_scope *scope);

/* ---- Descriptions (describe.c) ---- */

__attribute__((format(printf, 1, 2))) ndx_label ndx_label_format(const char *format, ...);
/* "812 bytes", "1.5 MB": in powers of 1000. */
ndx_label ndx_bytes_label(int64_t nbytes);
ndx_label ndx_scope_label(const ndx_scope *scope);

enum { NDX_MAX_LARGEST = 16 };

/* The resources with the most memory, largest first, one for each address. */
typedef struct {
    int count;
    struct {
        const ndx_resource *resource;
        ndx_footprint footprint;
    } items[NDX_MAX_LARGEST];
} ndx_largest;

/* Ranks the resources of `scope` itself into `largest`, which starts as {0} and keeps at most `wanted`. */
void ndx_scope_rank(const ndx_scope *scope, int wanted, ndx_largest *largest);

#endif
