/* Runs of simple float steps as one loop of machine code, which keeps their values in the CPU's registers.
 *
 * It uses the instructions that the kernels use, one for one, so the bits are the same. The tile interpreter
 * stays the reference: it runs the same steps wherever there is no loop (another CPU, executable memory
 * denied, NDX_JIT=0), and for any tile whose splats are not those that the loop was made for. */
#ifndef NDX_ENGINE_JIT_H
#define NDX_ENGINE_JIT_H

#include "engine/program/program.h"

enum { NDX_LOOP_STEPS = 64, NDX_STREAM_ALIGNMENT = 32 };

/* What a loop needs to know of each step of its pass. */
typedef struct {
    int last_reader;
    bool splat;   /* its value is expected to be one */
    bool streams; /* it is a store too large for the cache, which it bypasses */
} ndx_usage;

/* Reads and writes `nbytes` at values[i] for each step i that it takes or gives, and may overrun as a kernel
 * does. */
typedef void ndx_loop_code(const char *const *values, int64_t nbytes, const void *constants);

/* A loop over the steps up to `end`. Its `stream` form, if it has one, writes past the cache the outputs
 * whose last reader streams, which must then be aligned to NDX_STREAM_ALIGNMENT. */
typedef struct {
    ndx_loop_code *run, *stream;
    const void *constants;
    int end, itemsize;
    int input_count, output_count;
    int inputs[NDX_LOOP_STEPS * NDX_MAX_ARITY], outputs[NDX_LOOP_STEPS];
} ndx_loop;

bool ndx_jit_available(void);
/* The dtype that a loop would compute step i in, or NDX_NO_DTYPE if no loop can. */
ndx_dtype ndx_jit_dtype(const ndx_step *steps, int i);
/* Makes a loop from step `first` on, as long as it can. False, with no error, if none is worth making there.
 */
bool ndx_jit_loop(const ndx_pass *pass, int first, const ndx_usage *usage, ndx_loop *loop);

/* The streaming store that takes the value of step i, or -1. */
NDX_INLINE int ndx_streaming_store(const ndx_pass *pass, const ndx_usage *usage, int i) {
    int reader = usage[i].last_reader;
    return reader < pass->count && usage[reader].streams ? reader : -1;
}

#endif
