/* A loop of machine code, with the addresses of one run. Its space is cut into rows, planes and blocks,
 * within each of which all its operands step evenly. */
#ifndef NDX_ENGINE_NEST_H
#define NDX_ENGINE_NEST_H

#include "engine/cpu/jit/jit.h"
#include "engine/program/pass.h"

typedef struct ndx_nest ndx_nest;

enum { NDX_MAX_PERIOD = 1024 }; /* an operand that repeats so few elements is laid out once, as a table */

/* ndx_jit_find, for the pass's program with what a loop may assume of its bindings. Unless it is
 * to be compiled `at_once`, it counts one run. */
bool ndx_nest_compile(const ndx_pass *pass, bool at_once, ndx_compiled *found);
/* In the innermost temporary scope. The pass has the program that the loop belongs to. */
const ndx_nest *ndx_nest_new(const ndx_pass *pass, const ndx_loop *loop);
/* Runs elements flat .. flat + n - 1. `values` has the tile of each port that is not bound; a fold gives
 * there a vector for each leaf, and the elements must then start with a leaf. */
void ndx_nest_run(const ndx_nest *nest, const char *const *values, int64_t flat, int64_t n);
/* For a loop that folds down, which is all of its program: folds `lines` runs of `n` elements, `pitch` apart,
 * from `flat` on. `values` says where each fold gives its run of results, which has slack after it. */
void ndx_nest_fold_lines(const ndx_nest *nest, const char *const *values, int64_t flat, int64_t n,
                         int64_t pitch, int64_t lines);

#endif
