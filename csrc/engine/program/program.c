#include "engine/program/program.h"

#include <limits.h>

static_assert(sizeof(ndx_step) == offsetof(ndx_step, role) + 1, "padding would be part of the key");

/* Each step is summed by itself, so that only one multiplication waits for the step before. */
uint64_t ndx_program_hash(const ndx_program *program) {
    const uint64_t odd = 0x9E3779B97F4A7C15;
    uint64_t hash = program->order;
    for (const ndx_step *step = program->steps; step < program->steps + program->count; step++) {
        uint64_t sum = 0, factor = odd, word;
#pragma GCC unroll 8
        for (size_t at = 0; at < sizeof *step; at += sizeof word, factor *= odd) {
            memcpy(&word, (const char *)step + ndx_min((int64_t)at, sizeof *step - sizeof word), sizeof word);
            sum += word * factor;
        }
        hash = (hash ^ sum ^ hash >> 29) * odd;
    }
    return hash ^ hash >> 32;
}

bool ndx_programs_equal(const ndx_program *a, const ndx_program *b) {
    return a->count == b->count && !memcmp(a, b, ndx_program_bytes(a->count));
}

ndx_program *ndx_program_derive(const ndx_program *from, bool with_steps, int room) {
    int count = with_steps ? from->count : 0;
    ndx_program *draft = ndx_tmp_alloc(1, ndx_program_bytes(count + room));
    if (!draft) return NULL;
    memcpy(draft, from, ndx_program_bytes(count));
    draft->count = count;
    return draft;
}

int ndx_program_append(ndx_program *draft, const ndx_step *step, const int *numbers) {
    ndx_step *own = &draft->steps[draft->count];
    *own = *step;
    own->last_reader = draft->count;
    for (int k = 0; k < step->arity; k++) {
        if (numbers) own->in[k] = numbers[step->in[k]];
        int *last = &draft->steps[own->in[k]].last_reader;
        if (*last != INT_MAX) *last = step->kind == NDX_STEP_FOLD ? INT_MAX : draft->count;
    }
    return draft->count++;
}
