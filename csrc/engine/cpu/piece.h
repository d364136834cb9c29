/* What a piece has of a tile. Both count their elements in C order, so that is one run of the piece's own. */
#ifndef NDX_ENGINE_PIECE_H
#define NDX_ENGINE_PIECE_H

#include "engine/program/pass.h"

typedef struct {
    int64_t flat, n; /* in the piece's space */
    int64_t at;      /* where the first lies in the tile */
    int64_t left;    /* how many neighbours the piece has from there on */
} ndx_share;

/* A tile seldom reaches past the next run, so this mostly takes one division, or none. */
NDX_INLINE ndx_share ndx_piece_share(const ndx_binding *piece, int64_t flat, int64_t n) {
    int64_t width = piece->access.shape[1], period = piece->access.strides[0];
    int64_t run = flat < period ? 0 : flat / period, from = flat - run * period, to = from + n;
    int64_t runs = to <= period ? 0 : to <= 2 * period ? 1 : to / period;
    int64_t before = ndx_min(ndx_max(from - piece->offset, 0), width);
    int64_t until = runs * width + ndx_min(ndx_max(to - runs * period - piece->offset, 0), width);
    ndx_share share = {run * width + before, until - before, piece->offset + before - from, width - before};
    if (before == width) share.at += period - width, share.left = width;
    return share;
}

/* Copies the values of a share, or one for all if it is a `splat`, to their places in the tile. */
void ndx_piece_place(const ndx_access *piece, ndx_share share, char *tile, const char *values, bool splat,
                     int itemsize);

#endif
