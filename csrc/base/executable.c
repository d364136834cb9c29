#include "base/executable.h"

#include <sys/mman.h>

void *ndx_executable(const void *code, size_t nbytes) {
    static bool denied;
    void *pages =
        denied ? MAP_FAILED : mmap(NULL, nbytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return NULL;
    memcpy(pages, code, nbytes);
    denied = mprotect(pages, nbytes, PROT_READ | PROT_EXEC) != 0;
    if (denied) munmap(pages, nbytes);
    return denied ? NULL : pages;
}

void ndx_executable_free(void *pages, size_t nbytes) { munmap(pages, nbytes); }
