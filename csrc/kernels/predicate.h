/* The loops that turn a comparison on vectors into a kernel that writes bools; see map.h. */
#ifndef NDX_KERNELS_PREDICATE_H
#define NDX_KERNELS_PREDICATE_H

#include "kernels/lanes.h"

#if X86_BYTES == 32
#define PACK(instruction, a, b) __builtin_ia32_##instruction##256(a, b)
#elif X86_BYTES == 16
#define PACK(instruction, a, b) __builtin_ia32_##instruction##128(a, b)
#endif

#if defined(PACK) && NDX_ELEM_BYTES >= 4
/* A byte for each 32 bits of up to four masks, block by block. */
NDX_INLINE vec8 pack_four(const mask *m, int count) {
    vec16 low = PACK(packssdw, (vec32)m[0], (vec32)m[1]);
    vec16 high = PACK(packssdw, (vec32)m[2 % count], (vec32)m[3 % count]);
    return PACK(packsswb, low, high);
}
#endif

/* Writes a bool for each lane of `count` masks. The count is TURN, or half of it for complex numbers. */
NDX_INLINE void store_bools(uint8_t *to, const mask *m, int count) {
#if NDX_ELEM_BYTES == 1
    UNROLLED for (int i = 0; i < count; i++) store(to + i * LANES, (vec)(m[i] & 1));
#elif X86_BYTES == 64
    uint64_t bits = 0;
    UNROLLED for (int i = 0; i < count; i++) bits |= lane_bits(m[i]) << i * LANES;
    vec8 bools = __builtin_ia32_cvtmask2b512(bits) & 1;
    memcpy(to, &bools, count * LANES);
#elif defined(PACK) && NDX_ELEM_BYTES == 2
    UNROLLED for (int i = 0; i < count; i += 2) {
        store(to + i * LANES, join_blocks((vec)(PACK(packsswb, (vec16)m[i], (vec16)m[i + 1]) & 1)));
    }
#elif defined(PACK) && NDX_ELEM_BYTES == 4
    vec bools = (vec)(pack_four(m, count) & 1);
    if (X86_BYTES == 32) bools = shuffle(bools, bools, (lane_numbers() >> 1) + (lane_numbers() & 1) * BLOCK);
    memcpy(to, &bools, count * LANES);
#elif defined(PACK)
    vec16 pairs = (vec16)pack_four(m, count);
    pairs = (vec16)PACK(packsswb, pairs, pairs);
#if X86_BYTES == 32
    typedef short half __attribute__((vector_size(16)));
    half halves[2];
    memcpy(halves, &pairs, sizeof halves);
    half low = halves[0], high = halves[1];
    half bools = (half){low[0], high[0], low[1], high[1], low[2], high[2], low[3], high[3]} & 0x0101;
#else
    vec16 bools = pairs & 0x0101;
#endif
    memcpy(to, &bools, count * LANES);
#else
    typedef int8_t narrow __attribute__((vector_size(LANES)));
    UNROLLED for (int i = 0; i < count; i++) {
        narrow bools = __builtin_convertvector(m[i], narrow) & 1;
        memcpy(to + i * LANES, &bools, sizeof bools);
    }
#endif
}

NDX_INLINE void test1(mask (*f)(vec), void *out, const void *const *in, unsigned splats, int64_t n) {
    const elem *x = in[0];
    uint8_t *z = out, *end = z + n;
    size_t dx = step_of(splats, 0, TURN * LANES);
    do {
        mask m[TURN];
        UNROLLED for (int i = 0; i < TURN; i++) m[i] = f(load(x + i * LANES));
        store_bools(z, m, TURN);
        x += dx, z += TURN * LANES;
    } while (z < end);
}

NDX_INLINE void test2(mask (*f)(vec, vec), void *out, const void *const *in, unsigned splats, int64_t n) {
    const elem *x = in[0], *y = in[1];
    uint8_t *z = out, *end = z + n;
    size_t dx = step_of(splats, 0, TURN * LANES), dy = step_of(splats, 1, TURN * LANES);
    do {
        mask m[TURN];
        UNROLLED for (int i = 0; i < TURN; i++) m[i] = f(load(x + i * LANES), load(y + i * LANES));
        store_bools(z, m, TURN);
        x += dx, y += dy, z += TURN * LANES;
    } while (z < end);
}

#define UNARY_PREDICATE(name, f)                                                                             \
    MAP_KERNEL(name) { test1(f, out, in, splats, n); }
#define BINARY_PREDICATE(name, f)                                                                            \
    MAP_KERNEL(name) { test2(f, out, in, splats, n); }

/* Defines a kernel as another with its two operands exchanged: x > y is y < x. */
#define MIRRORED_KERNEL(name, other)                                                                         \
    MAP_KERNEL(name) {                                                                                       \
        other##_kernel(out, (const void *[]){in[1], in[0]}, splats >> 1 | (splats & 1) << 1, n);             \
    }

#endif
