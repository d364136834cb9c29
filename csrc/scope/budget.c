/* Accounting. A charge counts in its scope and in every ancestor, so it costs a step for each level. */
#include "scope/tree.h"

#include <stdio.h>

#include "base/error.h"

enum { LARGEST_IN_ERROR = 3 };

__attribute__((cold)) static bool refuse(ndx_scope *top, int64_t nbytes) {
    ndx_largest largest = {0};
    for (ndx_scope *scope = ndx_scope_first(top); scope; scope = ndx_scope_next(scope, top))
        ndx_scope_rank(scope, LARGEST_IN_ERROR, &largest);
    char list[LARGEST_IN_ERROR * (2 * sizeof(ndx_label) + 8)] = "";
    for (int i = 0; i < largest.count; i++) {
        const ndx_resource *resource = largest.items[i].resource;
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "\n  %s  %s",
                 ndx_bytes_label(largest.items[i].footprint.nbytes).text,
                 resource->kind->describe(resource).text);
    }
    return ndx_refuse(NDX_ERR_BUDGET, "%s cannot take %s more: its limit is %s and it holds %s%s%s",
                      ndx_scope_label(top).text, ndx_bytes_label(nbytes).text,
                      ndx_bytes_label(top->limit).text, ndx_bytes_label(top->live_bytes).text,
                      largest.count ? ". Its largest arrays:" : "", list);
}

static bool is_short_of(const ndx_scope *scope, int64_t nbytes) {
    bool over = nbytes > scope->limit - scope->live_bytes;
    return NDX_UNLIKELY(over) && nbytes > 0 && scope->limit != NDX_NO_LIMIT && ndx_scope_is_open(scope);
}

const ndx_scope *ndx_scope_short_of(const ndx_scope *scope, int64_t nbytes) {
    const ndx_scope *found = NULL;
    for (; scope; scope = scope->parent)
        if (is_short_of(scope, nbytes)) found = scope;
    return found;
}

/* Each of these covers `scope` and its ancestors below `end`. */

static bool fits(ndx_scope *scope, const ndx_scope *end, int64_t nbytes) {
    for (; scope != end; scope = scope->parent)
        if (is_short_of(scope, nbytes)) return refuse(scope, nbytes);
    return true;
}

static void add(ndx_scope *scope, const ndx_scope *end, int64_t nbytes) {
    for (; scope != end; scope = scope->parent) {
        scope->live_bytes += nbytes;
        if (scope->live_bytes > scope->peak_bytes && ndx_scope_is_open(scope))
            scope->peak_bytes = scope->live_bytes;
    }
}

static void subtract(ndx_scope *scope, const ndx_scope *end, int64_t nbytes) {
    for (; scope != end; scope = scope->parent) scope->live_bytes -= nbytes;
}

bool ndx_scope_check_budget(ndx_scope *scope, int64_t nbytes) { return fits(scope, NULL, nbytes); }

bool ndx_scope_charge(ndx_scope *scope, int64_t nbytes) {
    if (!fits(scope, NULL, nbytes)) return false;
    add(scope, NULL, nbytes);
    return true;
}

void ndx_scope_refund(ndx_scope *scope, int64_t nbytes) { subtract(scope, NULL, nbytes); }

static const ndx_scope *common_ancestor(const ndx_scope *a, const ndx_scope *b) {
    while (a != b) {
        if (a->depth > b->depth)
            a = a->parent;
        else
            b = b->parent;
    }
    return a;
}

bool ndx_scope_transfer(ndx_scope *from, ndx_scope *to, int64_t nbytes) {
    const ndx_scope *shared = common_ancestor(from, to);
    if (ndx_scope_serving(from)->state != NDX_SCOPE_CLOSING && !fits(to, shared, nbytes)) return false;
    subtract(from, shared, nbytes);
    add(to, shared, nbytes);
    return true;
}
