/* The way into the CPU's executor, which runs passes one at a time, or as a band.
 *
 * A band is a sequence of passes over the same rows, each of which needs from the others only its own row, as
 * a softmax does. A few rows go through all the passes while in the cache, so memory is read once. */
#ifndef NDX_ENGINE_BAND_H
#define NDX_ENGINE_BAND_H

#include "engine/program/pass.h"

/* Passes from `first` up to `end` that run together, a few of `rows` rows at a time; often just one pass. */
typedef struct {
    const ndx_pass *first, *end;
    int count;
    int64_t rows;
} ndx_band;

/* The longest band that starts with `first`. */
ndx_band ndx_band_from(const ndx_pass *first);
/* All its storages must have their memory. */
bool ndx_band_run(const ndx_band *band);

#endif
