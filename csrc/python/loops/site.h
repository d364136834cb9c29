/* Sites: the constants through which a loop of rewritten code reaches its compiled form.
 * ndx/_fuse/loops/shell.py shows that code.
 *
 * A site watches its loop, and once that is hot, starts a *run* at the top of a turn. From there the run is
 * in control: it follows the loop's graph, through compiled code as far as that goes, and has the loop's own
 * frame do each statement that is not compiled or that fails. It hands the loop back at the top of a turn. */
#ifndef NDX_PYTHON_LOOPS_SITE_H
#define NDX_PYTHON_LOOPS_SITE_H

#include "python/binding.h"

/* The turns that a loop must take before it is compiled. With 0, no time need pass either, and a compiled
 * loop is used whether it pays or not. */
extern int64_t ndx_loop_warmth;

/* Adds the types Site and Program. */
int ndx_loops_install(PyObject *module);

#endif
