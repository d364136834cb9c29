/* Uniform random numbers, to the bit as NumPy's generators give them.
 *
 * PCG64's state moves by s -> A s + increment, in 128 bits. So n steps are one *leap*, any draw can be made
 * from its position alone, and the rows `draw` and `draw_float32` of the op table do so. Their other two
 * operands carry the first state and the increment, as the bytes of complex numbers. */
#ifndef NDX_KERNELS_DRAWS_H
#define NDX_KERNELS_DRAWS_H

#include "kernels/kernels.h"

__extension__ typedef unsigned __int128 ndx_u128;

/* s -> factor s + weight increment. */
typedef struct {
    ndx_u128 factor, weight;
} ndx_leap;

/* [place][digit] is the leap of digit * 16 ** place steps. */
extern ndx_leap ndx_leaps[16][16];
/* Call it, with the host's lock, before any kernel runs. */
void ndx_leaps_fill(void);

NDX_INLINE ndx_leap ndx_leap_after(ndx_leap first, ndx_leap second) {
    return (ndx_leap){second.factor * first.factor, second.factor * first.weight + second.weight};
}

NDX_INLINE ndx_leap ndx_leap_of(uint64_t steps) {
    ndx_leap leap = ndx_leaps[0][steps % 16];
    for (int place = 1; steps /= 16; place++) leap = ndx_leap_after(leap, ndx_leaps[place][steps % 16]);
    return leap;
}

/* The Mersenne Twister, MT19937, cannot leap cheaply, so it draws in order. */
enum { NDX_TWISTER_WORDS = 624 };
typedef struct {
    uint32_t words[NDX_TWISTER_WORDS], next; /* `next` is at most NDX_TWISTER_WORDS */
} ndx_twister;

/* Writes exactly n numbers. */
typedef void ndx_twister_kernel(ndx_twister *state, double *out, int64_t n);

#endif
