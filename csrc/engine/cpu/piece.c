#include "engine/cpu/piece.h"

NDX_INLINE void place_run(char *to, const char *from, int64_t step, int64_t n, int itemsize) {
    if (n == 1)
        ndx_copy_item(to, from, itemsize);
    else if (step)
        memcpy(to, from, (size_t)(n * itemsize));
    else
        ndx_copy_grid((ndx_grid){to, 0, itemsize}, (ndx_grid){(char *)from, 0, 0}, 1, n, itemsize);
}

void ndx_piece_place(const ndx_access *piece, ndx_share share, char *tile, const char *values, bool splat,
                     int itemsize) {
    int64_t width = piece->shape[1], period = piece->strides[0], step = splat ? 0 : itemsize;
    int64_t head = ndx_min(share.left, share.n), rest = share.n - head;
    place_run(tile + share.at * itemsize, values, step, head, itemsize);
    if (!rest) return;
    ndx_grid to = {tile + (share.at + head + period - width) * itemsize, period * itemsize, itemsize};
    ndx_grid from = {(char *)values + head * step, width * step, step};
    int64_t runs = rest <= width ? 0 : rest / width, tail = rest - runs * width;
    if (runs) ndx_copy_grid(to, from, runs, width, itemsize);
    if (tail)
        place_run(to.data + runs * to.row_stride, from.data + runs * from.row_stride, step, tail, itemsize);
}
