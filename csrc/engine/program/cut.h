/* A part of a pass that only stores, as a pass of its own. */
#ifndef NDX_ENGINE_CUT_H
#define NDX_ENGINE_CUT_H

#include "engine/program/pass.h"

/* So many positions along an axis. */
typedef struct {
    int axis;
    int64_t start, length;
} ndx_stretch;

/* Where a piece lies in the space around it. */
ndx_stretch ndx_stretch_of(const ndx_binding *piece, int ndim, const int64_t *shape);

/* The same work on a stretch of the space, in the innermost temporary scope. The pieces that miss the stretch
 * are gone, and those that cover it are plain steps. No step of it `fills`. */
bool ndx_pass_cut(const ndx_pass *pass, ndx_stretch stretch, ndx_pass *part);

#endif
