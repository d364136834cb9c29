/* Runs of simple float steps as loops of machine code, which keep their values in the CPU's registers.
 *
 * They use the instructions that the kernels use, one for one, so the bits are the same. The tile interpreter
 * stays the reference: it runs the same steps wherever there is no loop (another CPU, executable memory
 * denied, NDX_JIT=0), and for any tile whose splats are not those that the program expects. */
#ifndef NDX_ENGINE_JIT_H
#define NDX_ENGINE_JIT_H

#include "engine/program/program.h"

enum { NDX_STREAM_ALIGNMENT = 32, NDX_LOOP_BYTES = 1280 /* the most, for each of its steps */ };

/* Reads and writes `nbytes` at values[i] for each step i that it takes or gives, and may overrun as a kernel
 * does. */
typedef void ndx_loop_code(const char *const *values, int64_t nbytes, const void *constants);

/* A loop over the steps from `first` up to `end`, with its code behind it. Its `stream` form writes past the
 * cache the outputs whose last reader streams, which must then be aligned to NDX_STREAM_ALIGNMENT. */
typedef struct {
    int first, end, itemsize;
    int run, stream, next; /* bytes from here to each form and to the next loop, or 0 for none */
    const void *constants;
    int output_count, count, steps[]; /* those that it gives, and then those that it takes */
} ndx_loop;

/* The streaming store that takes the value of step i, or -1. */
NDX_INLINE int ndx_streaming_store(const ndx_program *program, int i) {
    int reader = program->steps[i].last_reader;
    return reader < program->count && program->steps[reader].streams ? reader : -1;
}

/* Finds the first of a program's loops, which are cached, and good until the innermost temporary scope ends.
 * It is NULL, with no error, if there are none. */
bool ndx_jit_loops(const ndx_program *program, const ndx_loop **first);

/* ---- What each processor provides ---- */

bool ndx_jit_available(void);
/* The dtype that a loop would compute step i in, or NDX_NO_DTYPE if no loop can. */
ndx_dtype ndx_jit_dtype(const ndx_step *steps, int i);
/* Makes the longest loop from step `first` on, and returns its size; or 0 if none is worth making. */
int ndx_jit_assemble(const ndx_program *program, int first, ndx_loop *loop);

#endif
