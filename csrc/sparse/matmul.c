/* NumPy's `@` between a sparse and a dense array, reduced to one sparse matrix and one dense one. */
#include "sparse/pattern.h"

#include "ops/elementwise.h"
#include "ops/index/take.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/view.h"
#include "sparse/product.h"

static ndx_array *reshape(ndx_array *x, int ndim, const int64_t *shape) {
    return ndx_reshape(x, ndim, shape, NDX_COPY_IF_NEEDED);
}

/* Integers wrap alike at any width, and a sum of bools is true where it is not zero. */
static ndx_dtype kernel_dtype(ndx_dtype dtype) {
    return ndx_dtype_is(dtype, NDX_BITS) ? NDX_I64 : ndx_widened(dtype);
}

/* matrix @ dense, or matrix.T @ dense. A vector counts as a matrix of one row. */
static ndx_array *multiply(ndx_array *matrix, bool transposed, ndx_array *dense) {
    if (!dense) return NULL;
    if (matrix->format == NDX_ROW_SPARSE && matrix->ndim == 2) {
        ndx_array *rows = ndx_keys(matrix);
        if (!rows) return NULL;
        return transposed ? ndx_matmul(ndx_matrix_transpose(matrix->values), ndx_take(dense, rows, 0))
                          : ndx_spread(ndx_matmul(matrix->values, dense), rows, matrix->shape[0]);
    }
    const ndx_shape shape = {2, {matrix->ndim == 2 ? matrix->shape[0] : 1, matrix->shape[matrix->ndim - 1]}};
    if (matrix->format != NDX_CSR &&
        !(matrix = ndx_from_sorted(NDX_CSR, &shape, ndx_keys(matrix), matrix->values)))
        return NULL;
    const ndx_dtype dtype = ndx_promote(matrix->dtype, dense->dtype), loop = kernel_dtype(dtype);
    dense = ndx_astype(dense, loop);
    ndx_array *factors[] = {ndx_astype(matrix->values, loop), dense, dense};
    return ndx_astype(ndx_pattern_product(transposed ? NDX_FACTOR_RIGHT : NDX_FACTOR_LEFT,
                                          ndx_csr_bytes(matrix), shape.dims[0], shape.dims[1], factors),
                      dtype);
}

/* Sums over `axis` of `dense`. The sparse operand's other axis, if it has one, takes that axis's place. */
static ndx_array *contract(ndx_array *sparse, bool on_right, ndx_array *dense, int axis) {
    if (!(dense = ndx_moveaxis(dense, axis, 0))) return NULL;
    ndx_shape shape = ndx_shape_of(dense);
    const int64_t flat[] = {shape.dims[0], ndx_shape_size(shape.ndim - 1, shape.dims + 1, 1)};
    ndx_array *product = multiply(sparse, on_right && sparse->ndim == 2, reshape(dense, 2, flat));
    if (!product) return NULL;
    if (sparse->ndim == 1 && shape.ndim == 1) return ndx_sum(product, ndx_all_axes(2), false, product->dtype);
    if (sparse->ndim == 1) return reshape(product, shape.ndim - 1, shape.dims + 1);
    shape.dims[0] = product->shape[0];
    product = reshape(product, shape.ndim, shape.dims);
    if (axis == 0 || !product) return product;
    return ndx_copy_as(ndx_moveaxis(product, 0, axis), product->dtype, 'C');
}

ndx_array *ndx_sparse_matmul(ndx_array *x, ndx_array *y) {
    if (!x || !y) return NULL;
    if (!x->format && !y->format) return ndx_matmul(x, y);
    ndx_array *sparse = x->format ? x : y;
    if (x->format && y->format) return ndx_fail_sparse(y, "a product with another sparse array");
    if (sparse->ndim > 2) return ndx_fail_sparse(sparse, "a product of stacked matrices");
    const int inner = (int)ndx_max(y->ndim - 2, 0);
    if (x->ndim == 0 || y->ndim == 0 || x->shape[x->ndim - 1] != y->shape[inner])
        return ndx_fail(NDX_ERR_VALUE, "matmul: shapes %s and %s are not aligned", NDX_SHAPE_TEXT(x),
                        NDX_SHAPE_TEXT(y));
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, x->format ? contract(x, false, y, inner) : contract(y, true, x, x->ndim - 1));
}
