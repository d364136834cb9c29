/* Marks: the constants through which rewritten code reaches the core. `mark[value]` does one thing to a
 * value, and `-mark` one thing with none; an operator is the cheapest call that Python has.
 * ndx/_core/fuse.pyi lists their roles.
 *
 * A *gauge* is the mark that chooses between the two versions of a stretch of code. The fused one
 * has every operation in a hand. The light one has the original instructions, and is run, with no box alive,
 * once `ndx_fuse_patience` turns have met no large work, and saved no time on small work (small.h). Each tick
 * of a coarse clock tries the fused one again. */
#ifndef NDX_PYTHON_FUSE_MARKS_H
#define NDX_PYTHON_FUSE_MARKS_H

#include "python/binding.h"

extern int64_t ndx_fuse_patience;

/* Takes a light turn, if the gauge has one to give without thought. */
bool ndx_gauge_stays_light(PyObject *gauge);
/* Has the gauge that has just chosen the fused version choose it again. */
void ndx_keep_fused(void);

/* What a comprehension iterates in place of `iterable`: it has a barrier before each step if it `guards`, or
 * if the step may run any code. The loops provide it. */
extern PyObject *(*ndx_iterable_for)(PyObject *iterable, bool guards);

/* Adds the type Mark. */
int ndx_marks_install(PyObject *module);

#endif
