/* The loops that turn a formula on vectors into an elementwise kernel (ndx_map_kernel in kernels.h).
 *
 *     NDX_INLINE vec twice(vec x) { return x + x; }
 *     UNARY_KERNEL(doubled, twice)                                defines doubled_kernel
 *     static const ndx_kernel_row rows[] = {MAP_ROW(doubled)};
 *     EXPORT_TABLE(ndx_family, rows);
 *
 * A loop goes by turns of a few whole vectors and has no tail. A repeated operand is one whose pointer
 * does not move between turns, so one loop serves arrays and scalars alike. */
#ifndef NDX_KERNELS_MAP_H
#define NDX_KERNELS_MAP_H

#include "kernels/vec.h"

/* The vectors in one turn of a short formula's loop: four, or as many as a kernel may overrun by. */
enum {
    TURN_LIMIT = NDX_WHOLE * NDX_ELEM_BYTES < NDX_SLACK ? NDX_WHOLE * NDX_ELEM_BYTES : NDX_SLACK,
    TURN = 4 * NDX_VEC_BYTES < TURN_LIMIT ? 4 : TURN_LIMIT / NDX_VEC_BYTES,
};

/* How far operand k moves in a turn that covers `nbytes` of it. */
NDX_INLINE size_t step_of(unsigned splats, int k, size_t nbytes) { return splats >> k & 1 ? 0 : nbytes; }

/* In both loops, `turn` is a constant and n counts lanes. */
NDX_INLINE void map1(vec (*f)(vec), int turn, void *out, const void *const *in, unsigned splats, int64_t n) {
    const elem *x = in[0];
    elem *z = out, *end = z + n;
    size_t dx = step_of(splats, 0, turn * LANES);
    do {
        UNROLLED for (int i = 0; i < turn * LANES; i += LANES) store(z + i, f(load(x + i)));
        x += dx, z += turn * LANES;
    } while (z < end);
}

NDX_INLINE void map2(vec (*f)(vec, vec), int turn, void *out, const void *const *in, unsigned splats,
                     int64_t n) {
    const elem *x = in[0], *y = in[1];
    elem *z = out, *end = z + n;
    size_t dx = step_of(splats, 0, turn * LANES), dy = step_of(splats, 1, turn * LANES);
    do {
        UNROLLED for (int i = 0; i < turn * LANES; i += LANES) store(z + i, f(load(x + i), load(y + i)));
        x += dx, y += dy, z += turn * LANES;
    } while (z < end);
}

/* Opens the definition of name_kernel. */
#define MAP_KERNEL(name)                                                                                     \
    static void name##_kernel(void *out, const void *const *in, unsigned splats, int64_t n)

/* For formulas of a few instructions. */
#define UNARY_KERNEL(name, f)                                                                                \
    MAP_KERNEL(name) { map1(f, TURN, out, in, splats, n); }
#define BINARY_KERNEL(name, f)                                                                               \
    MAP_KERNEL(name) { map2(f, TURN, out, in, splats, n); }

/* For formulas so long that unrolling would only add code. */
#define LONG_UNARY_KERNEL(name, f)                                                                           \
    MAP_KERNEL(name) { map1(f, 1, out, in, splats, n); }
#define LONG_BINARY_KERNEL(name, f)                                                                          \
    MAP_KERNEL(name) { map2(f, 1, out, in, splats, n); }

/* clang-format off */
#define MAP_ROW(name) {#name, .map = name##_kernel}
#define ALIAS_ROW(name, other) {#name, .map = other##_kernel}
/* clang-format on */
#define EXPORT_TABLE(name, rows) const ndx_kernel_table NDX_EXPORT(name) = {rows, NDX_COUNT(rows)}

#endif
