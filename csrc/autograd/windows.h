/* The gradient of a convolution: of the image behind the windows in a product.
 *
 * The windows' own gradient would be as many times larger as a window has elements. So the image's is found
 * as another product, of the weights with windows on the gradient of the result. */
#ifndef NDX_AUTOGRAD_WINDOWS_H
#define NDX_AUTOGRAD_WINDOWS_H

#include "autograd/rules.h"

/* Whether operand `wrt` of this action is a factor that ndx_grad_windows can serve. */
bool ndx_slides(ndx_action action, const ndx_site *s, int64_t wrt);
/* Adds the gradient of that factor, which is the view `window`, to that of its image. */
bool ndx_grad_windows(ndx_action action, const ndx_site *s, ndx_array *g, int64_t wrt,
                      const ndx_array *window, ndx_total *image);

#endif
