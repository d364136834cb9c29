/* The backward pass over a tape (engine/tape.h).
 *
 * It issues ordinary operations, so it fuses like any other code, and it runs under the tape that encloses
 * the one it reads, so higher derivatives follow. For complex numbers the gradient of a real loss L is
 * dL/dRe + i dL/dIm, as in PyTorch. Unless told to `retain` them, it releases the kept values that it uses.
 */
#ifndef NDX_AUTOGRAD_BACKWARD_H
#define NDX_AUTOGRAD_BACKWARD_H

#include "autograd/route.h"

/* Gives the leaves behind `y` their gradients, computed. `seed` is a number, or has the shape of `y`. */
bool ndx_backward(ndx_tape *collector, ndx_array *y, ndx_array *seed, bool retain);
void ndx_zero_gradients(ndx_tape *collector);
/* The gradient of a leaf, in the leaf's scope. Writing it changes the leaf's. One that it got before
 * `zeroed_at` gives way to zeros. */
ndx_array *ndx_leaf_gradient(ndx_entry *leaf, uint64_t zeroed_at);
/* Makes `g`, which is new and has the leaf's shape, dtype and format, its gradient. Returns it. */
ndx_array *ndx_leaf_set_gradient(ndx_entry *leaf, ndx_array *g);

/* From the seeds in `results`, fills in the gradients of `sources`: new arrays, which may be pending. */
bool ndx_pull_back(ndx_tape *tape, ndx_ends results, ndx_ends sources, bool retain);

/* The rule for NDX_BY_HOST. It gets the tape that is being read, what the entry keeps, and a seed for each
 * result (NULL if none came), and sets a gradient for each operand, or leaves it NULL for zeros. */
typedef bool ndx_host_rule(ndx_tape *tape, const ndx_entry *entry, ndx_array *const *kept,
                           ndx_array *const *seeds, ndx_array **gradients);
extern ndx_host_rule *ndx_gradient_from_host;

#endif
