#include "scope/tree.h"

#include "base/error.h"
#include "base/memory.h"

typedef struct ndx_loan {
    ndx_scope *lender;
    struct ndx_loan *earlier;
} ndx_loan;

_Thread_local ndx_scope *ndx_scope_paying;

ndx_scope ndx_root_scope = {
    .limit = NDX_NO_LIMIT,
    .refs = 1,
    .resources = NDX_LIST_INIT(ndx_root_scope.resources),
    .children = NDX_LIST_INIT(ndx_root_scope.children),
    .sibling = NDX_LIST_INIT(ndx_root_scope.sibling),
};

/* ---- Scopes ---- */

ndx_scope *ndx_scope_retain(ndx_scope *scope) {
    if (scope) scope->refs++;
    return scope;
}

void ndx_scope_release(ndx_scope *scope) {
    while (scope && --scope->refs == 0) {
        ndx_scope *parent = scope->parent;
        assert(parent && ndx_list_empty(&scope->resources) && ndx_list_empty(&scope->children));
        ndx_link_remove(&scope->sibling);
        scope->kind->destroy(scope);
        scope = parent;
    }
}

bool ndx_scope_within(const ndx_scope *scope, const ndx_scope *ancestor) {
    while (scope && scope->depth > ancestor->depth) scope = scope->parent;
    return scope == ancestor;
}

void ndx_scope_open(ndx_scope *scope, const ndx_scope_kind *kind, ndx_scope *parent, int64_t limit) {
    assert(ndx_scope_is_open(parent));
    *scope = (ndx_scope){
        .parent = ndx_scope_retain(parent),
        .limit = limit,
        .refs = 1,
        .depth = parent->depth + 1,
        .kind = kind,
    };
    ndx_link_init(&scope->resources);
    ndx_link_init(&scope->children);
    ndx_list_append(&parent->children, &scope->sibling);
}

bool ndx_scope_check_open(const ndx_scope *scope) {
    return ndx_scope_is_open(scope) ||
           ndx_refuse(NDX_ERR_CLOSED, "%s is closed", ndx_scope_label(scope).text);
}

bool ndx_scope_check_accepts(const ndx_scope *scope) {
    if (!ndx_scope_check_open(scope)) return false;
    if (!scope->capped) return true;
    return ndx_refuse(NDX_ERR_RUNTIME, "%s is capped and takes no new arrays; use a sub-manager or a loan",
                      ndx_scope_label(scope).text);
}

ndx_scope *ndx_scope_first(ndx_scope *top) {
    while (!ndx_list_empty(&top->children)) top = NDX_CONTAINER(top->children.prev, ndx_scope, sibling);
    return top;
}

ndx_scope *ndx_scope_next(ndx_scope *scope, const ndx_scope *top) {
    if (scope == top) return NULL;
    if (scope->sibling.prev == &scope->parent->children) return scope->parent;
    return ndx_scope_first(NDX_CONTAINER(scope->sibling.prev, ndx_scope, sibling));
}

/* ---- Resources ---- */

/* Forgets the loans made after `rest`. */
static void drop_loans(ndx_resource *resource, const ndx_loan *rest) {
    while (resource->loans != rest) {
        ndx_loan *loan = resource->loans;
        resource->loans = loan->earlier;
        ndx_scope_release(loan->lender);
        ndx_free(loan, sizeof *loan);
    }
}

void ndx_resource_leave(ndx_resource *resource) {
    ndx_scope *scope = resource->scope;
    if (!scope) return;
    ndx_link_remove(&resource->link);
    resource->scope = NULL;
    drop_loans(resource, NULL);
    ndx_scope_release(scope);
}

static bool recharge(ndx_resource *resource, ndx_scope *to) {
    return !resource->kind->recharge || resource->kind->recharge(resource, to);
}

static void relink(ndx_resource *resource, ndx_scope *to) {
    ndx_scope *from = resource->scope;
    ndx_link_remove(&resource->link);
    ndx_resource_join(resource, resource->kind, to);
    ndx_scope_release(from);
}

static bool move_keeping(ndx_resource *resource, ndx_scope *to, const ndx_loan *loans) {
    if (!recharge(resource, to)) return false;
    relink(resource, to);
    drop_loans(resource, loans);
    return true;
}

bool ndx_resource_move(ndx_resource *resource, ndx_scope *to) {
    return resource->scope == to || move_keeping(resource, to, NULL);
}

bool ndx_resource_lend(ndx_resource *resource, ndx_scope *to) {
    if (resource->scope == to) return true;
    ndx_loan *loan = ndx_alloc(sizeof *loan);
    if (!loan) return false;
    if (!recharge(resource, to)) {
        ndx_free(loan, sizeof *loan);
        return false;
    }
    *loan = (ndx_loan){ndx_scope_retain(resource->scope), resource->loans};
    resource->loans = loan;
    relink(resource, to);
    return true;
}

bool ndx_resource_return(ndx_resource *resource, ndx_scope *to) {
    if (resource->scope == to) return true;
    const ndx_loan *loan = resource->loans;
    while (loan && loan->lender != to) loan = loan->earlier;
    return move_keeping(resource, to, loan ? loan->earlier : NULL);
}

bool ndx_resource_depends_on(const ndx_resource *resource, const ndx_scope *scope) {
    for (const ndx_loan *loan = resource->loans; loan; loan = loan->earlier)
        if (ndx_scope_is_open(loan->lender) && ndx_scope_within(loan->lender, scope)) return true;
    return resource->scope && ndx_scope_within(resource->scope, scope);
}

/* ---- Closing ---- */

/* A loan goes back through the lenders that close together with its holder, whatever their order. */
static void give_up(ndx_resource *resource) {
    const ndx_loan *loan = resource->loans;
    while (loan && loan->lender->state == NDX_SCOPE_CLOSING) loan = loan->earlier;
    if (loan && ndx_scope_is_open(loan->lender)) {
        recharge(resource, loan->lender); /* cannot fail: see ndx_scope_transfer */
        relink(resource, loan->lender);
        drop_loans(resource, loan->earlier);
        return;
    }
    ndx_link_remove(&resource->link);
    drop_loans(resource, NULL);
    resource->kind->release(resource);
}

void ndx_scope_close(ndx_scope *top) {
    if (top == &ndx_root_scope || !ndx_scope_is_open(top)) return;
    /* The references keep the walk's scopes in place while their resources go. */
    for (ndx_scope *scope = ndx_scope_first(top); scope; scope = ndx_scope_next(scope, top))
        ndx_scope_retain(scope)->state = NDX_SCOPE_CLOSING;
    for (ndx_scope *scope = ndx_scope_first(top); scope; scope = ndx_scope_next(scope, top))
        while (!ndx_list_empty(&scope->resources))
            give_up(NDX_CONTAINER(scope->resources.prev, ndx_resource, link));
    for (ndx_scope *scope = ndx_scope_first(top), *next; scope; scope = next) {
        next = ndx_scope_next(scope, top);
        scope->state = NDX_SCOPE_CLOSED;
        ndx_link_remove(&scope->sibling);
        ndx_scope_release(scope);
    }
}
