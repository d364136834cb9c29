/* The sorting kernels' tables, and the choice among their variants. Compiled with no ISA flags. */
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

/* The sort has no AVX-512 variant: such a CPU runs the one for AVX2. */
#ifdef __x86_64__
#define ndx_sort_i32_avx512 ndx_sort_i32_avx2
#define ndx_sort_i64_avx512 ndx_sort_i64_avx2
#endif

NDX_DECLARE_VARIANTS(const ndx_sort_kernels, ndx_sort_i32);
NDX_DECLARE_VARIANTS(const ndx_sort_kernels, ndx_sort_i64);
NDX_DECLARE_VARIANTS(const ndx_key_kernels, ndx_keys_i32);
NDX_DECLARE_VARIANTS(const ndx_key_kernels, ndx_keys_i64);

const ndx_sort_kernels *ndx_sort_kernels_for(int key_nbytes) {
    return key_nbytes == 4 ? &NDX_VARIANT(ndx_sort_i32) : &NDX_VARIANT(ndx_sort_i64);
}

const ndx_key_kernels *ndx_key_kernels_for(int key_nbytes) {
    return key_nbytes == 4 ? &NDX_VARIANT(ndx_keys_i32) : &NDX_VARIANT(ndx_keys_i64);
}
