/* A result may take over the buffer of an operand that dies with its pass, as in x = 2 * x + 1.
 *
 * Such a pass is a write in place, and could not be run again if it stopped half way. So it must be brief
 * enough to finish after Ctrl-C, and there must be no other thread to fork meanwhile. */
#ifndef NDX_ENGINE_TAKEOVER_H
#define NDX_ENGINE_TAKEOVER_H

#include "engine/program/pass.h"

/* The storage whose buffer the last step of a claimed pass may fill, or NULL. */
ndx_storage *ndx_dying_operand(const ndx_pass *pass);
/* Runs the pass alone, over that buffer. All its other results must have their memory. */
bool ndx_run_over(const ndx_pass *pass, ndx_storage *operand);

#endif
