#include "ops/linalg/blas.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#include "base/error.h"

enum { TYPES = NDX_C128 - NDX_F32 + 1 };

static ndx_blas tables[TYPES];
static const char *config; /* set once the library is ready */

/* ---- Forks ---- */

static pthread_rwlock_t in_use = PTHREAD_RWLOCK_INITIALIZER;

void ndx_blas_enter(void) { pthread_rwlock_rdlock(&in_use); }
void ndx_blas_leave(void) { pthread_rwlock_unlock(&in_use); }
static void before_fork(void) { pthread_rwlock_wrlock(&in_use); }
static void after_fork_in_child(void) { pthread_rwlock_init(&in_use, NULL); }

/* ---- Loading ---- */

/* As it loads, OpenBLAS starts a thread for each further processor that the loading thread may run on. Its
 * environment variable would stop that too, but other threads may be reading the environment. */
static void *open_without_threads(const char *path) {
#ifdef __linux__
    cpu_set_t allowed, here;
    int cpu = sched_getcpu();
    CPU_ZERO(&here);
    if (cpu >= 0 && cpu < CPU_SETSIZE) CPU_SET(cpu, &here);
    bool pinned =
        !sched_getaffinity(0, sizeof allowed, &allowed) && !sched_setaffinity(0, sizeof here, &here);
#endif
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
#ifdef __linux__
    if (pinned) sched_setaffinity(0, sizeof allowed, &allowed);
#endif
    return library;
}

static void *open_library(void) {
    Dl_info module;
    const char *slash = dladdr(tables, &module) ? strrchr(module.dli_fname, '/') : NULL;
    if (!slash) return ndx_fail(NDX_ERR_RUNTIME, "cannot tell where ndx is installed, to load its OpenBLAS");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/lib/libndx_blas.so", (int)(slash - module.dli_fname), module.dli_fname);
    void *library = open_without_threads(path);
    return library ? library
                   : ndx_fail(NDX_ERR_RUNTIME, "cannot load OpenBLAS; reinstall ndx: %s", dlerror());
}

/* Stores a function's address at `slot`. SciPy's builds prefix every name; a system's do not. */
static bool find(void *library, const char *name, void *slot) {
    char prefixed[64];
    snprintf(prefixed, sizeof prefixed, "scipy_%s", name);
    void *address = dlsym(library, prefixed);
    if (!address) address = dlsym(library, name);
    memcpy(slot, (const void *)&address, sizeof address);
    return address != NULL;
}

static bool require(void *library, const char *name, void *slot) {
    return find(library, name, slot) || ndx_refuse(NDX_ERR_RUNTIME, "ndx's OpenBLAS lacks %s", name);
}

static bool bind_routines(void *library, ndx_dtype dtype) {
    static const struct {
        const char *on_real, *on_complex;
        size_t offset;
    } routines[] = {
#define NDX_ROUTINE(name, complex_name, ...) {#name, #complex_name, offsetof(ndx_blas, name)},
#define NDX_SPLIT_ROUTINE NDX_ROUTINE
#include "ops/linalg/routines.def"
    };
    static const float singles[][2] = {{0}, {1}, {-1}};
    static const double doubles[][2] = {{0}, {1}, {-1}};

    ndx_blas *table = &tables[dtype - NDX_F32];
    if (ndx_real_dtype(dtype) == NDX_F32)
        *table = (ndx_blas){.zero = singles[0], .one = singles[1], .minus_one = singles[2]};
    else
        *table = (ndx_blas){.zero = doubles[0], .one = doubles[1], .minus_one = doubles[2]};
    for (int i = 0; i < NDX_COUNT(routines); i++) {
        char name[16];
        snprintf(name, sizeof name, "%c%s_", "sdcz"[dtype - NDX_F32],
                 ndx_dtype_is(dtype, NDX_COMPLEX) ? routines[i].on_complex : routines[i].on_real);
        if (!require(library, name, (char *)table + routines[i].offset)) return false;
    }
    return true;
}

/* LAPACK prints when an overflow reaches one of its inner routines. The caller hears of it through `info`. */
typedef void complaint_handler(const char *routine, const int *argument, size_t length);
static void ignore_complaint(const char *routine, const int *argument, size_t length) {
    (void)routine, (void)argument, (void)length;
}

static bool load_library(void) {
    void *library = open_library();
    void (*set_threads)(int);
    const char *(*describe)(void);
    complaint_handler *(*set_handler)(complaint_handler *);
    if (!library || !require(library, "openblas_set_num_threads", (void *)&set_threads) ||
        !require(library, "openblas_get_config", (void *)&describe))
        return false;
    for (ndx_dtype dtype = NDX_F32; dtype <= NDX_C128; dtype++)
        if (!bind_routines(library, dtype)) return false;
    set_threads(1);
    if (find(library, "openblas_set_xerbla", (void *)&set_handler)) set_handler(ignore_complaint);
    if (pthread_atfork(before_fork, ndx_blas_leave, after_fork_in_child))
        return ndx_refuse(NDX_ERR_MEMORY, "no memory to register a fork handler");
    config = describe();
    return true;
}

const char *ndx_blas_config(void) { return config || load_library() ? config : NULL; }

const ndx_blas *ndx_blas_for(ndx_dtype dtype) {
    assert(ndx_blas_has(dtype));
    return ndx_blas_config() ? &tables[dtype - NDX_F32] : NULL;
}
