/* Gradients that are kept in a sparse format.
 *
 * A leaf that asks for one has the gradients of its row lookups listed during the backward pass, and never
 * added to a dense total. So a lookup costs what it touches, however large the table. */
#ifndef NDX_AUTOGRAD_SPARSE_H
#define NDX_AUTOGRAD_SPARSE_H

#include "autograd/total.h"

/* A list, which starts as NULL. */
typedef struct ndx_lookup ndx_lookup;

/* Whether the view whose layout is `window` shows whole rows of `like`; and which those are. */
bool ndx_shows_rows(const ndx_array *window, const ndx_array *like);
ndx_array *ndx_rows_shown(const ndx_array *window, const ndx_array *like);

/* Lists `g`, the gradient of `rows` of an array like `like`. Rows may count from the end, and repeat. */
bool ndx_lookup_add(ndx_lookup **lookups, const ndx_array *like, ndx_array *rows, ndx_array *g);
void ndx_lookups_clear(ndx_lookup **lookups);

/* A new array in `format`: the sum of the lookups, of `total`, and of `earlier` unless that is NULL. */
ndx_array *ndx_sparse_gradient(ndx_format format, const ndx_lookup *lookups, const ndx_total *total,
                               ndx_array *earlier);

#endif
