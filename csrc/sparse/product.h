/* The one primitive under sparse products. It takes dense arrays alone, so the tape can record it.
 *
 * A CSR pattern ties three arrays together: `values`, one for each entry; `left`, with a row for each row of
 * the pattern; and `right`, with a row for each column. Their form is the sum over entries (i, j) and over k
 * of values[entry] * left[i, k] * right[j, k]. A product is that sum with one of the three left out, and has
 * the shape of that one. So the gradient of each product is another. */
#ifndef NDX_SPARSE_PRODUCT_H
#define NDX_SPARSE_PRODUCT_H

#include "array/array.h"

typedef enum {
    NDX_FACTOR_VALUES, /* left @ right.T, at the entries */
    NDX_FACTOR_LEFT,   /* matrix @ right */
    NDX_FACTOR_RIGHT,  /* matrix.T @ left */
    NDX_FACTOR_COUNT,
} ndx_factor;

/* Which factor is operand 0 or 1 of a product, on the tape. */
NDX_INLINE ndx_factor ndx_factor_after(ndx_factor wanted, int64_t operand) {
    return (ndx_factor)((wanted + 1 + operand) % NDX_FACTOR_COUNT);
}

/* `pattern` is from ndx_csr_bytes. factors[wanted] is ignored, and the other two have one dtype: a 64-bit
 * integer, or a float or complex type other than a half. Their shapes are the caller's to check. */
ndx_array *ndx_pattern_product(ndx_factor wanted, ndx_array *pattern, int64_t rows, int64_t columns,
                               ndx_array *const *factors);

#endif
