#include "autograd/sparse.h"

#include "autograd/rules.h"
#include "base/memory.h"
#include "ops/join.h"
#include "ops/view.h"
#include "sparse/product.h"
#include "sparse/sparse.h"

/* The gradient of a product's result takes the place of the factor that was left out. */
ndx_array *ndx_grad_sparse(const ndx_site *s, ndx_array *g, int64_t wrt) {
    const ndx_factor result = (ndx_factor)s->options[0];
    ndx_array *factors[NDX_FACTOR_COUNT] = {0};
    factors[result] = g;
    factors[ndx_factor_after(result, !wrt)] = ndx_conjugated(wrt ? s->x : s->y);
    return ndx_pattern_product(ndx_factor_after(result, wrt), s->extras[0], s->options[1], s->options[2],
                               factors);
}

/* ---- Row lookups ---- */

struct ndx_lookup {
    ndx_lookup *next;
    ndx_array *rows, *gradient; /* retained; a vector, and a row for each of its items */
};

bool ndx_shows_rows(const ndx_array *window, const ndx_array *like) {
    const int listed = window->ndim - (like->ndim - 1), inner = like->ndim - 1;
    if (inner < 0 || listed < 0 || listed > 1 || window->dtype != like->dtype) return false;
    if (!window->size || !like->strides[0] ||
        !ndx_dims_equal(inner, window->shape + listed, like->shape + 1) ||
        !ndx_dims_equal(inner, window->strides + listed, like->strides + 1))
        return false;
    const int64_t offset = window->offset - like->offset, stride = like->strides[0];
    const int64_t reach = listed ? window->strides[0] * (window->shape[0] - 1) : 0;
    return offset % stride == 0 && (!reach || window->strides[0] % stride == 0) &&
           (uint64_t)(offset / stride) < (uint64_t)like->shape[0] &&
           (uint64_t)((offset + reach) / stride) < (uint64_t)like->shape[0];
}

ndx_array *ndx_rows_shown(const ndx_array *window, const ndx_array *like) {
    const int64_t first = (window->offset - like->offset) / like->strides[0];
    if (window->ndim < like->ndim) return ndx_scalar(NDX_I64, &first);
    return ndx_add(ndx_multiply(ndx_iota(window->shape[0]), ndx_int(window->strides[0] / like->strides[0])),
                   ndx_int(first));
}

bool ndx_lookup_add(ndx_lookup **lookups, const ndx_array *like, ndx_array *rows, ndx_array *g) {
    if (!(rows = ndx_astype(ndx_ravel(rows), NDX_I64))) return false;
    ndx_shape shape = ndx_shape_of(like);
    shape.dims[0] = rows->size;
    rows = ndx_where(ndx_less(rows, ndx_int(0)), ndx_add(rows, ndx_int(like->shape[0])), rows);
    g = ndx_reshape(g, shape.ndim, shape.dims, NDX_COPY_IF_NEEDED);
    ndx_lookup *lookup = rows && g ? ndx_alloc(sizeof *lookup) : NULL;
    if (!lookup) return false;
    *lookup = (ndx_lookup){*lookups, ndx_array_retain(rows), ndx_array_retain(g)};
    *lookups = lookup;
    return true;
}

void ndx_lookups_clear(ndx_lookup **lookups) {
    for (ndx_lookup *lookup; (lookup = *lookups);) {
        *lookups = lookup->next;
        ndx_array_release(lookup->rows);
        ndx_array_release(lookup->gradient);
        ndx_free(lookup, sizeof *lookup);
    }
}

static ndx_array *joined(const ndx_stack *parts) {
    return parts->count == 1 ? parts->items[0]
                             : ndx_concat(parts->count, (ndx_array **)parts->items, 0, NDX_NO_DTYPE);
}

static ndx_array *sum_lookups(const ndx_lookup *lookups, const ndx_shape *shape) {
    ndx_stack rows = {0}, gradients = {0};
    for (; lookups; lookups = lookups->next)
        if (!ndx_stack_push(&rows, lookups->rows) || !ndx_stack_push(&gradients, lookups->gradient))
            return NULL;
    return ndx_row_sparse(joined(&gradients), joined(&rows), shape);
}

ndx_array *ndx_sparse_gradient(ndx_format format, const ndx_lookup *lookups, const ndx_total *total,
                               ndx_array *earlier) {
    const ndx_shape shape = ndx_shape_of(total->like);
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *sum = lookups ? ndx_as_format(sum_lookups(lookups, &shape), format)
                             : ndx_sparse_zeros(format, total->like->dtype, &shape);
    if (total->value)
        sum = ndx_sparse_apply(NDX_OP_add, (ndx_array *[]){sum, ndx_to_format(total->value, format)});
    if (earlier) sum = ndx_sparse_apply(NDX_OP_add, (ndx_array *[]){sum, ndx_as_format(earlier, format)});
    return ndx_tmp_close(tmp, sum);
}
