/* The owner tree, as the rest of the core sees it: who is charged for memory. tree.h has the rest. */
#ifndef NDX_SCOPE_SCOPE_H
#define NDX_SCOPE_SCOPE_H

#include "base/common.h"

typedef struct ndx_scope ndx_scope;

extern ndx_scope ndx_root_scope;
NDX_INLINE ndx_scope *ndx_scope_root(void) { return &ndx_root_scope; }
ndx_scope *ndx_scope_retain(ndx_scope *scope);
/* Runs none of the host's code. NULL is ignored. */
void ndx_scope_release(ndx_scope *scope);
/* Whether `scope` is `ancestor` or lies below it. A closed scope still knows its ancestors. */
bool ndx_scope_within(const ndx_scope *scope, const ndx_scope *ancestor);

/* The scope that this thread's new storage is charged to; NULL means the root. The binding sets it for
 * the length of a call, and keeps it alive. */
extern _Thread_local ndx_scope *ndx_scope_paying;

/* Whether ndx_scope_charge would succeed; if not, it records the same error. */
bool ndx_scope_check_budget(ndx_scope *scope, int64_t nbytes);
/* The outermost of `scope` and its ancestors whose budget has no room for `nbytes`, or NULL. */
const ndx_scope *ndx_scope_short_of(const ndx_scope *scope, int64_t nbytes);
/* Adds to the live bytes of `scope` and all its ancestors, or fails with NDX_ERR_BUDGET and adds nothing.
 * A closed scope has no limit of its own, and passes the charge up. */
bool ndx_scope_charge(ndx_scope *scope, int64_t nbytes);
void ndx_scope_refund(ndx_scope *scope, int64_t nbytes);
/* Moves a charge, or fails and moves nothing. Ancestors of both see no change, so their limits do not count.
 * What leaves a scope as it closes is never refused, since closing cannot fail. */
bool ndx_scope_transfer(ndx_scope *from, ndx_scope *to, int64_t nbytes);

#endif
