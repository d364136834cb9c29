#include "engine/access.h"

#include "kernels/kernels.h"

ndx_access ndx_access_make(char *first, int itemsize, int ndim, int64_t *shape, int64_t *strides) {
    ndim = ndx_merge_axes(ndim, shape, 1, &strides);
    if (ndim == 0) {
        shape[0] = 1;
        strides[0] = itemsize;
    }
    return (ndx_access){first, itemsize, ndim ? ndim : 1, shape, strides};
}

/* Cuts the range into the largest grids over the last two axes. */
NDX_INLINE void transfer(const ndx_access *a, int64_t flat, int64_t n, char *dense, bool reading) {
    int64_t run = ndx_access_run(a);
    while (n > 0) {
        int64_t columns, rows = 1;
        ndx_grid strided = {a->first + ndx_access_locate(a, flat, &columns), 0, ndx_access_step(a)};
        if (columns == run && n >= 2 * run) {
            int64_t height = a->shape[a->ndim - 2];
            rows = ndx_min(n / run, a->ndim == 2 ? height : height - flat / run % height);
            strided.row_stride = a->strides[a->ndim - 2];
        }
        columns = ndx_min(columns, n);
        ndx_grid packed = {dense, columns * a->itemsize, a->itemsize};
        ndx_copy_grid(reading ? packed : strided, reading ? strided : packed, rows, columns, a->itemsize);
        dense += rows * packed.row_stride;
        flat += rows * columns;
        n -= rows * columns;
    }
}

void ndx_access_read(const ndx_access *a, int64_t flat, int64_t n, void *to) {
    transfer(a, flat, n, to, true);
}

void ndx_access_write(const ndx_access *a, int64_t flat, int64_t n, const void *from) {
    transfer(a, flat, n, (char *)from, false);
}
