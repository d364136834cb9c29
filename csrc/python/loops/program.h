/* A compiled loop: register code, and what it takes to enter and leave it. ndx/_fuse/loops/ makes one for the
 * types of what the loop only reads. It has an *entry* for each statement that it has been started at, and
 * for each set of types that the loop's variables had there.
 *
 * A variable has a *tag*, a slot to which each assignment writes the type. So any exit can put what was
 * assigned back in its place. An inlined function writes the slot after the tag, until its statement ends. */
#ifndef NDX_PYTHON_LOOPS_PROGRAM_H
#define NDX_PYTHON_LOOPS_PROGRAM_H

#include "python/loops/places.h"

extern PyTypeObject ndx_loop_program_type;

typedef struct {
    int node;     /* to start at, and then where it stopped */
    int64_t fuel; /* to start with, and then what is left */
    int64_t reserve, lenient_fuel;
    int cost; /* of entering and leaving, in fuel */
    bool met_large_work;
} ndx_stint;

/* Runs the program from a node, if an entry suits the scene: 1 if it has, 0 if not, and -1 with an exception.
 * `depths` has each node's number of open loops. */
int ndx_loop_program_run(PyObject *program, PyFrameObject *frame, ndx_turns **turns, const uint8_t *depths,
                         ndx_stint *stint);

/* The names of the helpers, in their order. */
PyObject *ndx_helper_names(void);

#endif
