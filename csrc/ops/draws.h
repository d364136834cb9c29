/* Uniform draws on [0, 1), from the state of one of NumPy's generators (kernels/draws.h). */
#ifndef NDX_OPS_DRAWS_H
#define NDX_OPS_DRAWS_H

#include "array/array.h"

/* `state` is four uint64: the low and high halves of PCG64's state, and then of its increment. The result is
 * elementwise work on positions, so it fuses. `dtype` is float64 or float32. */
ndx_array *ndx_draw_pcg(ndx_array *state, int ndim, const int64_t *shape, ndx_dtype dtype);
/* `state` is MT19937's 624 words and its position, as uint32. The results are the float64 numbers, which are
 * computed, and the state after them. */
bool ndx_draw_twister(ndx_array *state, int ndim, const int64_t *shape, ndx_array **results);

#endif
