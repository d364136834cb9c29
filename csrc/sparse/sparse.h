/* Sparse arrays and their operations.
 *
 * A sparse array is an ndx_array whose format is not NDX_DENSE. Its `storage` holds the pattern, which says
 * where the stored entries are, and its `values` is an ordinary dense array with an entry along axis 0 for
 * each. A pattern is checked when it is made, sorted, free of repeats, never written again and never handed
 * out, so kernels trust it and arrays share it. Values move only through dense operations, so they are lazy
 * and carry gradients as any array does.
 *
 * No function outside this folder takes a sparse array. Here `x` is sparse unless it says otherwise. */
#ifndef NDX_SPARSE_SPARSE_H
#define NDX_SPARSE_SPARSE_H

#include "engine/table/op.h"
#include "ops/index/index.h"

const char *ndx_format_name(ndx_format format);
/* Fails unless `number` is an ndx_format. */
bool ndx_format_check(int64_t number);
/* Records that `what` cannot be done to `x`, naming its format and the way out. Returns NULL. */
void *ndx_fail_sparse(const ndx_array *x, const char *what);

/* ---- Making and converting (build.c). Indices may be in any order, and repeats are summed. ---- */

ndx_array *ndx_csr(ndx_array *values, ndx_array *pointers, ndx_array *columns, const ndx_shape *shape);
/* `coordinates` has an array for each axis. */
ndx_array *ndx_coo(ndx_array *values, int64_t count, ndx_array *const *coordinates, const ndx_shape *shape);
ndx_array *ndx_row_sparse(ndx_array *values, ndx_array *rows, const ndx_shape *shape);
ndx_array *ndx_sparse_zeros(ndx_format format, ndx_dtype dtype, const ndx_shape *shape);
/* A copy of an array of any format, in any format. */
ndx_array *ndx_to_format(ndx_array *x, ndx_format format);
/* Likewise, but `x` itself if it has the format. */
ndx_array *ndx_as_format(ndx_array *x, ndx_format format);

/* ---- Parts (pattern.c) ---- */

/* The pattern of `x` with other values, of the shape of its own. They are shared, unless they are a view. */
ndx_array *ndx_sparse_with(ndx_array *x, ndx_array *values);
/* Copies, as int64, of what the constructors take: columns, a row of coordinates for each axis, or rows. */
ndx_array *ndx_sparse_indices(ndx_array *x);
ndx_array *ndx_sparse_pointers(ndx_array *x);

/* ---- Elementwise (elementwise.c) ---- */

/* ndx_astype for an array of any format. */
ndx_array *ndx_sparse_astype(ndx_array *x, ndx_dtype dtype);
/* ndx_apply for any formats. Given a sparse operand, the result is sparse, or the operation is refused
 * because it would not be; only a sum or difference with a dense array is dense. In a product, and over a
 * dense divisor, an element that is not stored stays zero whatever it meets, NaN included. */
ndx_array *ndx_sparse_apply(ndx_op op, ndx_array *const *args);
/* Fails unless `image`, what the function `name` makes of a zero of `x`, is all zero. */
bool ndx_check_stays_zero(const char *name, const ndx_array *x, ndx_array *image);
/* target += x or target -= x, for a dense target of the same shape. It touches only what `x` stores. */
bool ndx_sparse_update(ndx_op op, ndx_array *target, ndx_array *x);

/* ---- Moving entries (transpose.c, rows.c). The results are copies. ---- */

ndx_array *ndx_sparse_permute_dims(ndx_array *x, const ndx_shape *axes);
ndx_array *ndx_sparse_take(ndx_array *x, ndx_array *positions, int axis);
/* Any number of integers, and then at most one slice, mask or array of positions. */
ndx_array *ndx_sparse_index(ndx_array *x, const ndx_index *index);

/* ---- Dense results (reduce.c, matmul.c) ---- */

ndx_array *ndx_sparse_sum(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype);
ndx_array *ndx_sparse_mean(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype);
/* ndx_matmul for operands of any format, of which at most one is sparse. */
ndx_array *ndx_sparse_matmul(ndx_array *x, ndx_array *y);

#endif
