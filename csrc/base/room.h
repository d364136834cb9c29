/* Room in the address space, for code that is not ours and cannot bear to be refused memory. */
#ifndef NDX_BASE_ROOM_H
#define NDX_BASE_ROOM_H

#include "base/common.h"

/* Whether the system would now map so much more. Nothing is reserved. Needs the host's lock. */
bool ndx_room_for(int64_t nbytes);

#endif
