/* Searching, membership, distinct values and counts. All but the last are built on the keys and the sort of
 * ops/sort.h. Two operands are compared in their promoted dtype. */
#ifndef NDX_OPS_SETS_H
#define NDX_OPS_SETS_H

#include "array/array.h"

/* Where each value would go in the ascending 1-d array `x`: before its equals, or after them if `right`.
 * `sorter` points to the positions that sort `x`, or is NULL if it is sorted. A 0-d result is a scalar. */
ndx_array *ndx_searchsorted(ndx_array *x, ndx_array *values, bool right, ndx_array *const *sorter);
/* Whether each element of `x` equals some element of `members`. Exact for any two integers. */
ndx_array *ndx_isin(ndx_array *x, ndx_array *members);

/* The results of ndx_unique, in order. */
enum { NDX_UNIQUE_VALUES, NDX_UNIQUE_FIRST, NDX_UNIQUE_INVERSE, NDX_UNIQUE_COUNTS, NDX_UNIQUE_RESULTS };

/* The distinct elements of a vector or rows of a matrix, ascending; where each first occurs; which of them
 * each element or row is; and how often each occurs. Fills `results` with the values, followed by those
 * others that are `wanted`, and returns how many there are, or 0 with an error. `equal_nan` counts only for a
 * vector. */
int ndx_unique(ndx_array *x, bool equal_nan, const bool wanted[NDX_UNIQUE_RESULTS], ndx_array **results);

/* How often each non-negative integer occurs in the 1-d array `x`. If `weights` is not NULL it points to a
 * weight for each element, and those are summed instead, by one thread, in order and in float64. Unless the
 * result `grows`, it has `min_length` bins, and whatever falls outside them is dropped. */
ndx_array *ndx_bincount(ndx_array *x, ndx_array *const *weights, int64_t min_length, bool grows);

#endif
