/* Machine code made at run time. No page is ever writable and executable at once. */
#ifndef NDX_BASE_EXECUTABLE_H
#define NDX_BASE_EXECUTABLE_H

#include "base/common.h"

/* An executable copy of position-independent `code`. NULL, with no error, if the system denies it. */
void *ndx_executable(const void *code, size_t nbytes);
void ndx_executable_free(void *pages, size_t nbytes);

#endif
