#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local ndx_error recorded;
static _Thread_local char message[2048];

void *ndx_fail(ndx_error kind, const char *format, ...) {
    if (recorded != NDX_OK) return NULL;
    recorded = kind;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return NULL;
}

ndx_error ndx_error_kind(void) { return recorded; }
const char *ndx_error_message(void) { return message; }
void ndx_error_clear(void) { recorded = NDX_OK; }

ndx_error ndx_error_swap(ndx_error kind) {
    ndx_error old = recorded;
    recorded = kind;
    return old;
}
