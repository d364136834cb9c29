#include "engine/program/program.h"

#include <limits.h>

static_assert(sizeof(ndx_step) == offsetof(ndx_step, splat) + 1, "padding would be part of the key");

uint64_t ndx_program_hash(const ndx_program *program) {
    uint64_t hash = 0, word;
    for (size_t done = 0; done + sizeof word <= ndx_program_bytes(program->count); done += sizeof word) {
        memcpy(&word, (const char *)program + done, sizeof word);
        hash = (hash ^ word ^ hash >> 29) * 0x9E3779B97F4A7C15;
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
