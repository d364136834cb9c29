/* Selecting by a mask of bytes, of which any but zero is true. No kernel here touches a byte past its
 * operands, and none writes more than `capacity` items, even if the mask changes under it. */
#ifndef NDX_KERNELS_COMPRESS_H
#define NDX_KERNELS_COMPRESS_H

#include "base/cpu.h"

typedef struct {
    int64_t (*count)(const uint8_t *mask, int64_t n);
    /* Packs the selected ones of `n` contiguous items into `out`, and returns how many it wrote. */
    int64_t (*items)(char *out, int64_t capacity, const char *x, int itemsize, const uint8_t *mask,
                     int64_t n);
    /* The same for the positions `first`, `first` + 1 and so on. */
    int64_t (*positions)(int64_t *out, int64_t capacity, int64_t first, const uint8_t *mask, int64_t n);
    /* Copies the selected ones of `n` items to the same positions, and touches no others. */
    void (*copy)(char *to, int64_t to_step, const char *from, int64_t from_step, int itemsize,
                 const uint8_t *mask, int64_t n);
    /* The reverse of `items`, with zeros where nothing is selected. Returns the item after the last that it
     * read, so this mask must not change. */
    const char *(*spread)(char *out, const char *items, int itemsize, const uint8_t *mask, int64_t n);
} ndx_compress_kernels;

NDX_DECLARE_VARIANTS(const ndx_compress_kernels, ndx_compress_any);

#endif
