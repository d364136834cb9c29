/* The forward pass over a tape: from changes of the sources, those of the results.
 *
 * It carries many directions at once. An array's *tangents* have its shape behind one more axis, of
 * directions, so a product with a vector becomes one with a matrix. Like the backward pass it issues ordinary
 * operations, under the tape that encloses the one it reads. It releases no kept value. */
#ifndef NDX_AUTOGRAD_FORWARD_H
#define NDX_AUTOGRAD_FORWARD_H

#include "autograd/route.h"

/* From the tangents in `sources`, fills in those of `results`: new arrays, which may be pending. */
bool ndx_push_forward(ndx_tape *tape, ndx_ends sources, ndx_ends results);

#endif
