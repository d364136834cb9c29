/* Exports: memory in the hands of outside code, such as a NumPy array or a DLPack consumer.
 *
 * An export holds the storage. While a writable one lives, the memory is exposed (sharing.h). */
#ifndef NDX_ENGINE_EXPORT_H
#define NDX_ENGINE_EXPORT_H

#include "array/array.h"

/* Computes `x` and exports its storage. Refuses an array that is being recorded. */
bool ndx_export_begin(ndx_array *x, bool writable);
void ndx_export_end(ndx_storage *storage, bool writable);
/* Leaves memory that has a writable export exposed for as long as it lasts, as its address is known. */
void ndx_export_for_good(ndx_storage *storage);

#endif
