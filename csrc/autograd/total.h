/* The gradient of one array, as it adds up during a backward pass.
 *
 * Whole gradients are added lazily. One for a part of the array is added in place, into memory that lies as
 * the array does, so that a loop over elements or rows costs what it touches. */
#ifndef NDX_AUTOGRAD_TOTAL_H
#define NDX_AUTOGRAD_TOTAL_H

#include "array/array.h"

typedef struct {
    const ndx_array *like; /* a husk */
    ndx_array *value;      /* retained; NULL until something arrives */
    bool open;             /* the value lies as `like` does, and nothing else will read it */
} ndx_total;

/* Adds `g`, once it is summed over the axes that were broadcast and cast to the array's dtype. */
bool ndx_total_add(ndx_total *total, ndx_array *g);
/* Adds `g`, the gradient of the view whose layout is `window`. */
bool ndx_total_add_view(ndx_total *total, const ndx_array *window, ndx_array *g);
/* The part of the total that `window` shows, to be written. `like` itself is a window. */
ndx_array *ndx_total_open(ndx_total *total, const ndx_array *window);
/* Adds all of `from`, which has the same layout, and clears it. */
bool ndx_total_move(ndx_total *total, ndx_total *from);
/* Clears it, and returns its value as a writable array that shares memory with no other. */
ndx_array *ndx_total_take(ndx_total *total);
void ndx_total_clear(ndx_total *total);

#endif
