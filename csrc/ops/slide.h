/* Convolution of small vectors, with the arithmetic of ndx/_ops/convolution.py and so its bits. */
#ifndef NDX_OPS_SLIDE_H
#define NDX_OPS_SLIDE_H

#include "array/array.h"

/* The products of a few finite weights with each window of `x`, which has so many zeros put before and after
 * it. NULL with no error unless both are small, computed, real vectors of one dtype. It records no gradient.
 */
ndx_array *ndx_slide_small(const ndx_array *x, const ndx_array *weights, bool flipped, int64_t before,
                           int64_t after);

#endif
