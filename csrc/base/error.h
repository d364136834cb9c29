/* Failure flows like NaN. A call that fails records why and returns NULL or false; a call given NULL
 * returns NULL and keeps the first message. The record is per thread, and the binding raises it. */
#ifndef NDX_BASE_ERROR_H
#define NDX_BASE_ERROR_H

#include "base/common.h"

typedef enum {
    NDX_OK,
    NDX_ERR_VALUE,
    NDX_ERR_TYPE,
    NDX_ERR_INDEX,
    NDX_ERR_AXIS, /* both a value error and an index error, as in NumPy */
    NDX_ERR_OVERFLOW,
    NDX_ERR_MEMORY,
    NDX_ERR_BUDGET,
    NDX_ERR_CLOSED,
    NDX_ERR_LINALG,
    NDX_ERR_BUFFER,
    NDX_ERR_RUNTIME,
    NDX_ERR_HOST, /* the host has raised already, as after Ctrl-C */
} ndx_error;

/* Records an error unless one is on record. Returns NULL. */
__attribute__((format(printf, 2, 3), cold)) void *ndx_fail(ndx_error kind, const char *format, ...);
/* The same, for functions that return bool. */
#define ndx_refuse(...) (ndx_fail(__VA_ARGS__), false)

extern _Thread_local ndx_error ndx_error_recorded;

NDX_INLINE ndx_error ndx_error_kind(void) { return ndx_error_recorded; }
const char *ndx_error_message(void);
NDX_INLINE void ndx_error_clear(void) { ndx_error_recorded = NDX_OK; }
/* Sets the kind on record and returns the old one, so that a nested call can set an error aside. */
NDX_INLINE ndx_error ndx_error_swap(ndx_error kind) {
    ndx_error old = ndx_error_recorded;
    return ndx_error_recorded = kind, old;
}

#endif
