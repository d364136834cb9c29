/* Machine code made at run time. No page is ever writable and executable at once. */
#ifndef NDX_BASE_EXECUTABLE_H
#define NDX_BASE_EXECUTABLE_H

#include "base/common.h"

/* An executable copy of position-independent `code`, good until the innermost temporary scope ends. Copies
 * are cached by content. NULL, with no error, if the system denies executable memory or the cache is too
 * busy. */
const void *ndx_executable(const uint8_t *code, size_t nbytes);

#endif
