/* The kernel of "where", which cares only about the size of an item. */
// variants: u8 u16 u32 u64 c128
#include "kernels/lanes.h"

/* True in the lanes of each item whose bool is zero. */
NDX_INLINE mask load_falsehoods(const uint8_t *bools) {
#if NDX_ELEM_BYTES == 1
    return load(bools) == 0;
#elif NDX_ELEM_BYTES == 8 && NDX_VEC_BYTES > 16
    /* Every lane gets all the bools, and looks at its own. */
    uint64_t all = 0;
    memcpy(&all, bools, ITEMS);
    uvec own = ((uvec){0} + 0xff) << (uvec)(lane_numbers() / PARTS * 8);
    uvec copies = ITEMS == 4 ? (uvec)((vec32){0} + (int)all) : (uvec){0} + all;
    return (mask)((copies & own) == 0);
#else
    uvec wide;
    _Pragma("GCC unroll 32") for (int i = 0; i < LANES; i++) wide[i] = bools[i / PARTS];
    return (mask)(NDX_ELEM_BYTES == 8 ? (uvec)((mask)(wide - 1) >> (ELEM_BITS - 1)) : (uvec)(wide == 0));
#endif
}

MAP_KERNEL(where) {
    const uint8_t *condition = in[0];
    const elem *x = in[1], *y = in[2];
    elem *z = out, *end = z + n * PARTS;
    size_t dc = step_of(splats, 0, TURN * ITEMS);
    size_t dx = step_of(splats, 1, TURN * LANES), dy = step_of(splats, 2, TURN * LANES);
    do {
        UNROLLED for (int i = 0; i < TURN * LANES; i += LANES) {
            store(z + i, pick(load_falsehoods(condition + i / PARTS), load(y + i), load(x + i)));
        }
        condition += dc, x += dx, y += dy, z += TURN * LANES;
    } while (z < end);
}

static const ndx_kernel_row rows[] = {MAP_ROW(where)};
EXPORT_TABLE(ndx_select, rows);
