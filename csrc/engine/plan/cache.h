/* Plans, cached by the form of their graph, so that a repeated step is planned once.
 *
 * A form is all that the planner looks at: the nodes' ops, dtypes, shapes and strides, which of them read the
 * same storage and how far apart, and how often they have been computed. It has no address and no constant.
 * A plan is kept when its form comes for the second time, and the least lately used makes way for it. */
#ifndef NDX_ENGINE_PLAN_CACHE_H
#define NDX_ENGINE_PLAN_CACHE_H

#include "engine/plan/plan.h"

/* Gives the plan its passes if they are known, and then says so in `*found`. Otherwise it may set `keeps`,
 * and the caller must plan and call the other before anything else does. */
bool ndx_plan_recall(ndx_plan *plan, int64_t count, ndx_node *const *wanted, bool *found);
void ndx_plan_keep(const ndx_plan *plan);

#endif
