/* Padding. Each axis is a join of the array with slices of itself, so it fuses and has a gradient. */
#ifndef NDX_OPS_PAD_H
#define NDX_OPS_PAD_H

#include "array/array.h"

typedef enum {
    NDX_PAD_CONSTANT,
    NDX_PAD_EDGE,
    NDX_PAD_REFLECT,
    NDX_PAD_SYMMETRIC,
    NDX_PAD_WRAP,
    NDX_PAD_MODES
} ndx_pad_mode;

extern const char *const ndx_pad_names[NDX_PAD_MODES];

/* Extends each axis by `before` and `after` elements, as numpy.pad does. Only NDX_PAD_CONSTANT reads
 * `values`, which broadcasts to a pair for each axis. */
ndx_array *ndx_pad(ndx_array *x, const int64_t *before, const int64_t *after, ndx_pad_mode mode,
                   ndx_array *values);

#endif
