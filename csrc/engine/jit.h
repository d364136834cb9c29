/* Runs of simple float steps as one loop of machine code, which keeps their values in the CPU's registers.
 *
 * It uses the instructions that the kernels use, one for one, so the bits are the same. The tile interpreter
 * stays the reference: it runs the same steps wherever there is no loop (another CPU, executable memory
 * denied, NDX_JIT=0), and for any tile whose splats are not those that the loop was made for. */
#ifndef NDX_ENGINE_JIT_H
#define NDX_ENGINE_JIT_H

#include "engine/program.h"

enum { NDX_LOOP_STEPS = 64 };

/* A loop over steps first .. end - 1. It reads and writes `nbytes` at values[i] for each step i that it takes
 * or gives, and may overrun as a kernel does. */
typedef struct {
    void (*run)(const char *const *values, int64_t nbytes, const void *constants);
    const void *constants;
    int end, itemsize;
    int input_count, output_count;
    int inputs[NDX_LOOP_STEPS * NDX_MAX_ARITY], outputs[NDX_LOOP_STEPS];
} ndx_loop;

bool ndx_jit_available(void);
/* The dtype that a loop would compute step i in, or NDX_NO_DTYPE if no loop can. */
ndx_dtype ndx_jit_dtype(const ndx_step *steps, int i);
/* Makes a loop from step `first` on, as long as it can. `last_reader` and `splat` have an entry for each
 * step. False, with no error, if there is no loop worth making there. */
bool ndx_jit_loop(const ndx_pass *pass, int first, const int *last_reader, const bool *splat, ndx_loop *loop);

#endif
