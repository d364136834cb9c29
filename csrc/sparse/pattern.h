/* How patterns lie in memory, for the files of this folder.
 *
 * COO and ROW_SPARSE hold increasing int64 keys. A key is a flat, C-order position over the keyed axes: all
 * of them for COO, and the first for ROW_SPARSE, whose values have the others. CSR holds an int64 pointer to
 * the first entry of each row, then one to the end, then the entries' columns: int32 if they all fit.
 * An operation that has no better way with CSR works on its keys, which take one pass either way.
 *
 * Every array of keys here is private, computed, contiguous and at the start of its storage. */
#ifndef NDX_SPARSE_PATTERN_H
#define NDX_SPARSE_PATTERN_H

#include "kernels/sparse.h"
#include "ops/index/gather.h"
#include "ops/index/scatter.h"
#include "sparse/sparse.h"

NDX_INLINE int64_t ndx_entry_count(const ndx_array *x) { return x->values->shape[0]; }
NDX_INLINE int ndx_keyed_axes(const ndx_array *x) { return x->format == NDX_ROW_SPARSE ? 1 : x->ndim; }
NDX_INLINE int64_t *ndx_integers(const ndx_array *x) { return (int64_t *)ndx_data(x); }
/* The step in keys along a keyed axis; at least 1. */
int64_t ndx_key_stride(const ndx_array *x, int axis);

/* An uninitialised int64 vector, and a copy of its start that wastes no memory. */
ndx_array *ndx_new_integers(int64_t count);
ndx_array *ndx_first_integers(ndx_array *integers, int64_t count);

/* How many of the increasing `items` are below `bound`. */
NDX_INLINE int64_t ndx_count_below(const int64_t *items, int64_t count, int64_t bound) {
    int64_t low = 0;
    while (low < count) {
        int64_t middle = low + (count - low) / 2;
        if (items[middle] < bound)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* ---- Reading ---- */

ndx_array *ndx_keys(ndx_array *x);
/* Each entry's position along a keyed axis, as read-only integers. */
ndx_array *ndx_coordinates(ndx_array *x, int axis);
/* Those of all keyed axes, in `room`, as a gather or a scatter takes them. */
bool ndx_entry_picks(ndx_array *x, ndx_array **room, ndx_picks *picks);

/* A CSR pattern as a dense array of bytes, which work can hold, and its contents. */
ndx_array *ndx_csr_bytes(ndx_array *x);
ndx_csr_pattern ndx_csr_open(const ndx_array *bytes, int64_t rows, int64_t columns);
/* Those of an uninitialised pattern. Its last pointer is set. */
ndx_array *ndx_csr_new(int64_t rows, int64_t columns, int64_t entries, ndx_csr_pattern *pattern);
NDX_INLINE ndx_csr_pattern ndx_csr_of(const ndx_array *x) {
    return ndx_csr_open(x, x->shape[0], x->shape[1]);
}

/* ---- Making ---- */

/* A sparse array over the storage of `pattern`, which the caller vouches for. */
ndx_array *ndx_sparse_over(ndx_format format, const ndx_shape *shape, ndx_array *pattern, ndx_array *values);
/* From increasing keys in range. The values are shared. */
ndx_array *ndx_from_sorted(ndx_format format, const ndx_shape *shape, ndx_array *keys, ndx_array *values);
/* From any keys in range, which it uses up. The values are copied, and summed where keys repeat. */
ndx_array *ndx_from_keys(ndx_format format, const ndx_shape *shape, ndx_array *keys, ndx_array *values);
/* `count` entries like those of `values`, all zero but for `values` at `slots`, which are distinct. */
ndx_array *ndx_spread(ndx_array *values, ndx_array *slots, int64_t count);

#endif
