/* A *gauge* is the mark that chooses between the two versions of a stretch of code. The fused one
 * has every operation in a hand. The light one has the original instructions, and is run, with no box alive,
 * once `ndx_fuse_patience` turns have met no large work, and saved no time on small work (small.h). Each tick
 * of a coarse clock tries the fused one again. */
#ifndef NDX_PYTHON_FUSE_GAUGE_H
#define NDX_PYTHON_FUSE_GAUGE_H

#include "python/fuse/work.h"

extern int64_t ndx_fuse_patience;

/* How every mark starts. */
typedef struct {
    PyObject_HEAD
    int64_t credit, stride; /* light turns before it looks at the clock again, and how many it gave last */
    int64_t calm;           /* turns since the last large work, or the last that saved time */
    uint64_t activity, tick;
} ndx_gauge;

/* Takes a light turn, if the gauge has one to give without thought. */
NDX_INLINE bool ndx_gauge_stays_light(PyObject *gauge) {
    ndx_gauge *g = (ndx_gauge *)gauge;
    bool stays = g->credit > 0 && g->activity == ndx_fuse_activity && ndx_nothing_waits();
    g->credit -= stays;
    return stays;
}

/* True for the fused version. */
PyObject *ndx_gauge_choose(ndx_gauge *g);
/* Has the gauge that has just chosen the fused version choose it again. */
void ndx_keep_fused(void);
/* Call as it dies. */
void ndx_gauge_forget(const ndx_gauge *g);

#endif
