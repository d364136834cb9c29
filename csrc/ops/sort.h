/* Sorting and selection along an axis.
 *
 * Values are mapped to integer keys, and the keys are sorted (kernels/sort.h). Every sort is stable, NaN
 * counts as greater than every number, -0.0 equals 0.0, and complex numbers go by their real part first.
 *
 * - Real values are sorted as bare keys. Only zeros and NaNs can differ under one key, so only they are
 *   copied back from the input, in its order.
 * - Positions are sorted as 64-bit words that hold as much of the key as fits above the position. Words
 *   that tie are packed again with the rest of the key, so a key may have any number of digits.
 * - Short rows are shared out among the threads, and long ones are split by all threads together
 *   (sort/team.h). How a selection is split depends on the row's length alone, and so does its result.
 *
 * Keys live in private memory: a thread that writes the input meanwhile can spoil the result, nothing else.
 * An `axis` here is in range and not negative. */
#ifndef NDX_OPS_SORT_H
#define NDX_OPS_SORT_H

#include "ops/operation.h"

/* In the order in memory of `x`. */
ndx_array *ndx_sort(ndx_array *x, int axis, bool descending);
ndx_array *ndx_argsort(ndx_array *x, int axis, bool descending);

/* As a sort at the positions in `kth`, which are integers that may count from the end. Elsewhere, no
 * element before such a position is greater than the one in it, and none after it is less. */
ndx_array *ndx_partition(ndx_array *x, ndx_array *kth, int axis);
ndx_array *ndx_argpartition(ndx_array *x, ndx_array *kth, int axis);

/* The first k of a sort, descending if `largest`: their values, then their positions. */
ndx_results ndx_top_k(ndx_array *x, int64_t k, int axis, bool largest);

/* The positions that sort the rows of a matrix, which compare as words do: by their first column first. */
ndx_array *ndx_argsort_rows(ndx_array *x);

#endif
