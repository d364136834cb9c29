/* The rule for sparse products: the result's gradient takes the place of the factor that was left out. */
#include "autograd/rules.h"

#include "sparse/product.h"

ndx_array *ndx_grad_sparse(const ndx_site *s, ndx_array *g, int64_t wrt) {
    const ndx_factor result = (ndx_factor)s->options[0];
    ndx_array *factors[NDX_FACTOR_COUNT] = {0};
    factors[result] = g;
    factors[ndx_factor_after(result, !wrt)] = ndx_conjugated(wrt ? s->x : s->y);
    return ndx_pattern_product(ndx_factor_after(result, wrt), s->extras[0], s->options[1], s->options[2],
                               factors);
}
