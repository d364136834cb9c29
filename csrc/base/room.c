#include "base/room.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

static bool is_capped(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

/* Whether Linux has been told to map no more than it could back. */
static bool is_strict(void) {
    static int mode;
    if (!mode) {
        FILE *setting = fopen("/proc/sys/vm/overcommit_memory", "re");
        mode = setting ? fgetc(setting) : EOF;
        if (setting) (void)fclose(setting);
    }
    return mode == '2';
}

/* A trial takes microseconds, which the smallest threaded product would notice. */
bool ndx_room_for(int64_t nbytes) {
    if (!is_strict() && !is_capped(RLIMIT_AS) && !is_capped(RLIMIT_DATA)) return true;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *start = mmap(NULL, (size_t)nbytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (start != MAP_FAILED) munmap(start, (size_t)nbytes);
    return start != MAP_FAILED;
}
