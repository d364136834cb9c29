/* Machine code, cached by program. An entry is a run of executable pages: the program, and then its loops. */
#include "base/executable.h"
#include "engine/cpu/jit/jit.h"

enum { SETS = 256, WAYS = 4 };

typedef struct {
    ndx_program *pages;
    size_t nbytes;
    uint64_t used_at;
    int users;
} entry;

static entry cache[SETS][WAYS];

static size_t key_bytes(const ndx_program *program) {
    return (size_t)ndx_round_up((int64_t)ndx_program_bytes(program->count), 64);
}

/* Replaces the entry, unless the program has no loops or the system denies executable memory. */
static bool compile(const ndx_program *program, char *room, entry *e) {
    size_t nbytes = key_bytes(program);
    ndx_loop *last = NULL;
    for (int i = 0; i < program->count; i++) {
        ndx_loop *loop = (ndx_loop *)(room + nbytes);
        int size = ndx_jit_assemble(program, i, loop);
        if (!size) continue;
        if (last) last->next = (int)((char *)loop - (char *)last);
        last = loop;
        nbytes += (size_t)size;
        i = loop->end - 1;
    }
    ndx_program *pages =
        last ? ndx_executable(memcpy(room, program, ndx_program_bytes(program->count)), nbytes) : NULL;
    if (!pages) return false;
    if (e->pages) ndx_executable_free(e->pages, e->nbytes);
    *e = (entry){.pages = pages, .nbytes = nbytes};
    return true;
}

static void leave(void *e) { ((entry *)e)->users--; }

bool ndx_jit_loops(const ndx_program *program, const ndx_loop **first) {
    static uint64_t clock;
    entry *set = cache[ndx_program_hash(program) % SETS], *e = set, *oldest = NULL;
    for (; e < set + WAYS && !(e->pages && ndx_programs_equal(e->pages, program)); e++)
        if (!e->users && (!oldest || e->used_at < oldest->used_at)) oldest = e;
    *first = NULL;
    if (e == set + WAYS) {
        char *room = ndx_tmp_alloc(1, key_bytes(program) + (size_t)program->count * NDX_LOOP_BYTES);
        if (!room) return false;
        if (!oldest || !compile(program, room, e = oldest)) return true;
    }
    e->used_at = ++clock;
    e->users++;
    *first = (const ndx_loop *)((char *)e->pages + key_bytes(program));
    return ndx_tmp_defer(e, leave);
}
