/* The shuffles with which sort.c splits a vector. They are filled in as the module loads, with no ISA flags.
 */
#include "kernels/sort.h"

_Alignas(32) uint32_t ndx_split_order_32[256][8], ndx_split_order_64[16][8];

static void fill_orders(uint32_t (*orders)[8], int lanes) {
    for (int set = 0; set < 1 << lanes; set++) {
        uint32_t *next = orders[set];
        for (int member = 0; member < 2; member++)
            for (int part = 0; part < 8; part++)
                if ((set >> (part * lanes / 8) & 1) == member) *next++ = (uint32_t)part;
    }
}

__attribute__((constructor)) static void fill_tables(void) {
    fill_orders(ndx_split_order_32, 8);
    fill_orders(ndx_split_order_64, 4);
}
