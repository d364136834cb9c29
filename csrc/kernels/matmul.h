/* Our own matrix products. Only those of large complex matrices go to BLAS. */
#ifndef NDX_KERNELS_MATMUL_H
#define NDX_KERNELS_MATMUL_H

#include "kernels/matrices.h"

/* How real floats are multiplied. It is chosen for a whole product, since with `depth` it fixes the bits. */
typedef enum {
    /* These two sum `depth` terms in order, and add that to c. How m and n are cut changes no bit. */
    NDX_BY_BLOCKS, /* a block of b stays in the cache while all of a passes */
    NDX_BY_STRIPS, /* b, whose rows are contiguous, passes once and is read where it lies */
    /* The rows of a and the columns of b are contiguous, and each lane has its own sum. */
    NDX_BY_DOTS, /* here too, m and n may be cut anywhere */
    NDX_BY_ONE_DOT,
    NDX_BY_STRIDED_DOTS, /* a is one row, n is up to NDX_NARROW, and the strides are any */
    NDX_BY_NARROW,       /* k is from 2, and k and n are up to NDX_NARROW */
    NDX_BY_SLIDING,      /* a is one row, and each row of b is the one before, moved on by one */
} ndx_product_method;

enum {
    NDX_NARROW = 4,
    NDX_BLOCK_ROWS = 48,    /* tiles of c do best with a multiple of so many rows, */
    NDX_PANEL_BYTES = 256,  /* and of so many bytes in a row */
    NDX_BLOCK_BYTES = 2048, /* the most in a row of a block of b */
    NDX_BLOCK_DEPTH = 256,
    NDX_PRODUCT_SCRATCH = NDX_BLOCK_DEPTH * (NDX_BLOCK_BYTES + NDX_BLOCK_ROWS * 8) + NDX_BLOCK_ROWS * 64,
};

/* c = a @ b for `count` matrices, where a is m x k and b is k x n. No length is 0, and the rows of c are
 * contiguous. Elements are aligned, unless they are real floats. */
typedef struct {
    int64_t count, m, n, k;
    ndx_matrices a, b, c;

    /* For real floats alone. */
    ndx_product_method method;
    int64_t depth;
    /* A factor whose dtype is a half is widened as it is read. By blocks either may be one, and there must be
     * scratch; by strips only b; by dots one of the two. */
    ndx_dtype a_dtype, b_dtype;
    bool adds;             /* by blocks or strips: it goes on from the sums in c */
    char *scratch;         /* by blocks: NDX_PRODUCT_SCRATCH bytes; or NULL if the rows of b are contiguous */
    const int64_t *b_rows; /* by strips, with m up to NDX_NARROW: NULL, or the offset of each row of b */
} ndx_product;

/* Takes any strides, and touches no byte outside the elements. */
typedef void ndx_product_kernel(const ndx_product *product);

#endif
