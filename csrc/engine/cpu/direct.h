/* The shortest path: one small operation (ndx_is_small) on computed operands, with no node and no plan. It
 * calls the same kernels as a pass would, so the bits are the same. It keeps the host's lock, and cannot
 * fail. */
#ifndef NDX_ENGINE_DIRECT_H
#define NDX_ENGINE_DIRECT_H

#include "engine/graph/node.h"
#include "engine/table/tuning.h"

/* Fills a fresh `result`, which is dense in `order` (NULL is C). The operands broadcast to it. */
void ndx_direct_map(ndx_op op, ndx_dtype loop, ndx_array *const *args, ndx_array *result, const int *order);
/* Whether the next can do it with no mask: the work is small, or a plain copy or fill that fits the cache. */
bool ndx_assigns_directly(const ndx_array *target, const ndx_array *value);
/* target[...] = value, which broadcasts to it and may overlap it. */
void ndx_direct_assign(const ndx_array *target, const ndx_array *value, const ndx_array *mask);

/* Whether a node fits the cache, and is a copy or a join of computed grids, or one cheap kernel over computed
 * operands that lie as its result does. A plan would then cost as much as the work. The other runs it, once
 * its storage has memory. */
bool ndx_runs_directly(const ndx_node *node);
void ndx_direct_run(const ndx_node *node);

#endif
