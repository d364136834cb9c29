#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

_Thread_local ndx_error ndx_error_recorded;
static _Thread_local char message[2048];

void *ndx_fail(ndx_error kind, const char *format, ...) {
    if (ndx_error_recorded != NDX_OK) return NULL;
    ndx_error_recorded = kind;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return NULL;
}

const char *ndx_error_message(void) { return message; }
