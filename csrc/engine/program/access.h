/* A strided operand seen as a flat sequence: element k is the kth of its shape in C order.
 * Nothing here needs the host's lock. */
#ifndef NDX_ENGINE_ACCESS_H
#define NDX_ENGINE_ACCESS_H

#include "array/shape.h"

typedef struct {
    char *first;
    int itemsize;
    int ndim; /* at least 1, and as few as the layout allows */
    int64_t *shape, *strides;
} ndx_access;

/* Merges `shape` and `strides` in place and keeps them. Each needs room for at least one axis. */
ndx_access ndx_access_make(char *first, int itemsize, int ndim, int64_t *shape, int64_t *strides);

NDX_INLINE int64_t ndx_access_run(const ndx_access *a) { return a->shape[a->ndim - 1]; }
NDX_INLINE int64_t ndx_access_step(const ndx_access *a) { return a->strides[a->ndim - 1]; }
NDX_INLINE bool ndx_access_alike(const ndx_access *a, const ndx_access *b) {
    return a->itemsize == b->itemsize && a->ndim == b->ndim && ndx_dims_equal(a->ndim, a->shape, b->shape) &&
           ndx_dims_equal(a->ndim, a->strides, b->strides);
}

/* Whether two layouts may share a byte. It can tell interleaved ones apart, such as two columns. */
bool ndx_accesses_meet(const ndx_access *a, const ndx_access *b);

/* The byte offset of element `flat`, and how many elements its row has from there on. */
NDX_INLINE int64_t ndx_access_locate(const ndx_access *a, int64_t flat, int64_t *left) {
    int64_t run = ndx_access_run(a), row = a->ndim == 1 ? 0 : flat / run, column = flat - row * run;
    *left = run - column;
    return ndx_flat_offset(a->ndim - 1, a->shape, a->strides, row) + column * ndx_access_step(a);
}

/* Copies `width` to 2 * `width` bytes as two pieces that may overlap. */
NDX_INLINE void ndx_copy_ends(char *to, const char *from, int64_t nbytes, int width) {
    memcpy(to, from, width);
    memcpy(to + nbytes - width, from + nbytes - width, width);
}

/* At least 2 bytes. A call to memcpy costs more than a short row does. */
NDX_INLINE void ndx_copy_bytes(char *to, const char *from, int64_t nbytes) {
    if (nbytes > 64)
        memcpy(to, from, nbytes);
    else if (nbytes >= 32)
        ndx_copy_ends(to, from, nbytes, 32);
    else if (nbytes >= 16)
        ndx_copy_ends(to, from, nbytes, 16);
    else if (nbytes >= 8)
        ndx_copy_ends(to, from, nbytes, 8);
    else if (nbytes >= 4)
        ndx_copy_ends(to, from, nbytes, 4);
    else
        ndx_copy_ends(to, from, nbytes, 2);
}

/* Copy exactly `n` elements, from `flat` on, to or from contiguous memory. */
void ndx_access_read(const ndx_access *a, int64_t flat, int64_t n, void *to);
void ndx_access_write(const ndx_access *a, int64_t flat, int64_t n, const void *from);
/* Copies the items of a vector at `n` positions, which may count from its end. They were checked, so one out
 * of range has been changed by an unannounced writer, and gives the first item. It prefetches as many
 * positions after these, and 8 bytes for each from `ahead` on. */
void ndx_access_look_up(const ndx_access *vector, const int64_t *positions, int64_t n, char *to,
                        const char *ahead);
/* Writes those of the `n` elements whose flag is not 0, and does not touch the others. The items at `from`
 * are `step` bytes apart: their size, or 0. */
void ndx_access_write_where(const ndx_access *a, int64_t flat, int64_t n, const char *from, int64_t step,
                            const uint8_t *flags);

#endif
