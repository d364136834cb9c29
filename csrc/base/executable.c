#include "base/executable.h"

#include "base/error.h"
#include "base/tmp.h"

#include <sys/mman.h>

enum { SETS = 256, WAYS = 4 };

typedef struct {
    void *code;
    size_t nbytes;
    uint64_t used_at;
    int users;
} entry;

static entry cache[SETS][WAYS];

static uint64_t hash(const uint8_t *code, size_t nbytes) {
    uint64_t result = nbytes, word;
    for (size_t i = 0; i + sizeof word <= nbytes; i += sizeof word) {
        memcpy(&word, code + i, sizeof word);
        result = (result ^ word ^ result >> 29) * 0x9E3779B97F4A7C15;
    }
    return result >> 32;
}

static bool install(entry *e, const uint8_t *code, size_t nbytes) {
    static bool denied;
    void *pages =
        denied ? MAP_FAILED : mmap(NULL, nbytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return false;
    memcpy(pages, code, nbytes);
    denied = mprotect(pages, nbytes, PROT_READ | PROT_EXEC) != 0;
    if (denied) {
        munmap(pages, nbytes);
        return false;
    }
    if (e->code) munmap(e->code, e->nbytes);
    *e = (entry){.code = pages, .nbytes = nbytes};
    return true;
}

static void leave(void *e) { ((entry *)e)->users--; }

const void *ndx_executable(const uint8_t *code, size_t nbytes) {
    static uint64_t clock;
    entry *set = cache[hash(code, nbytes) % SETS], *found = NULL, *oldest = NULL;
    for (entry *e = set; e < set + WAYS && !found; e++) {
        if (e->nbytes == nbytes && !memcmp(e->code, code, nbytes)) found = e;
        if (!e->users && (!oldest || e->used_at < oldest->used_at)) oldest = e;
    }
    if (!found && oldest && install(oldest, code, nbytes)) found = oldest;
    if (!found) return NULL;
    found->used_at = ++clock;
    found->users++;
    if (ndx_tmp_defer(found, leave)) return found->code;
    ndx_error_clear();
    return NULL;
}
