/* The table of PCG64's leaps, which all instruction sets share. */
#include "kernels/draws.h"

ndx_leap ndx_leaps[16][16];

void ndx_leaps_fill(void) {
    if (ndx_leaps[0][0].factor) return;
    ndx_leap unit = {(ndx_u128)0x2360ED051FC65DA4 << 64 | 0x4385DF649FCCF645, 1};
    for (int place = 0; place < 16; place++) {
        ndx_leaps[place][0] = (ndx_leap){1, 0};
        for (int digit = 1; digit < 16; digit++)
            ndx_leaps[place][digit] = ndx_leap_after(ndx_leaps[place][digit - 1], unit);
        unit = ndx_leap_after(ndx_leaps[place][15], unit);
    }
}
