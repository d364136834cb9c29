/* Gradient rules. Given g, the gradient of an operation's result, a rule returns that of operand `wrt`.
 *
 * A rule is a formula in ndx's own operations. What it returns may have the axes that broadcasting added, and
 * any inexact dtype: the backward pass sums and casts it. */
#ifndef NDX_AUTOGRAD_RULES_H
#define NDX_AUTOGRAD_RULES_H

#include "autograd/total.h"
#include "engine/tape.h"
#include "ops/elementwise.h"

/* How a value leaves 0. A root leaves it at a corner or with an infinite slope, which a zero slope after it
 * does not simply undo: the square of a square root is a line. */
typedef enum { NDX_SMOOTH, NDX_SQUARE_ROOT, NDX_ANY_ROOT } ndx_steepness;
/* That of the result of `op`, given that of its first operand, and its second if that was kept. */
ndx_steepness ndx_steepness_after(ndx_op op, ndx_steepness first, const ndx_array *second);

/* An entry as a rule sees it. What was not kept is NULL. */
typedef struct {
    const int64_t *options;
    ndx_array *const *kept; /* the operands, the result and the extras */
    ndx_array *x, *y, *z;   /* the first two operands, and the result */
    int64_t extra_count;
    ndx_array *const *extras;
    const ndx_array *input;     /* a husk of the operand in question */
    ndx_steepness steepness[2]; /* of x and y */
    /* Of a factorisation's vectors, or of a root with several readers: 0 where nothing used the result. NULL
     * if that is not known. */
    ndx_array *used;
    const ndx_array *result; /* a husk; in a forward pass, of its tangents */
    ndx_tape *tape;          /* the one that a backward pass is reading */
} ndx_site;

typedef ndx_array *ndx_gradient(const ndx_site *s, ndx_array *g, int64_t wrt);

ndx_gradient ndx_grad_map;                                 /* elementwise.c */
ndx_gradient ndx_grad_reduce, ndx_grad_scan, ndx_grad_fft; /* along_axes.c */
ndx_gradient ndx_grad_join, ndx_grad_roll;                 /* movement.c */
ndx_gradient ndx_grad_sparse;                              /* sparse.c */
ndx_gradient ndx_grad_matmul, ndx_grad_contract, ndx_grad_inv, ndx_grad_solve, ndx_grad_det, ndx_grad_slogdet,
    ndx_grad_cholesky, ndx_grad_qr, ndx_grad_eigh, ndx_grad_svd; /* linalg.c */

/* A root (sqrt, abs or hypot) has no derivative at 0, though its square has them all. So the two have one
 * rule (elementwise.c): `s` is the root's site, and `g` the gradient of the square. */
bool ndx_is_root(ndx_op op);
ndx_gradient ndx_grad_squared_root;

/* These touch only a part of a total, and so work on it in place (movement.c). */
bool ndx_grad_gather(const ndx_site *s, ndx_array *g, ndx_total *source);
/* For a write or a scatter, `region` is the gradient of the target. Each returns that of the value, if it is
 * `wanted`, and leaves in `region` that of what the target held before. */
ndx_array *ndx_grad_write(ndx_array *region, bool wanted);
ndx_array *ndx_grad_scatter(const ndx_site *s, ndx_array *region, bool wanted);

/* The order of axes that moves the first `count` after a stack's to the end, and `x` in that order. */
void ndx_rotation(int ndim, int64_t stacked, int64_t count, int *order);
ndx_array *ndx_rotated(ndx_array *x, int64_t stacked, int64_t count);

/* For each element, the product of the others along the last axis. It does not divide. */
ndx_array *ndx_other_products(ndx_array *x);

NDX_INLINE ndx_array *ndx_conjugated(ndx_array *x) {
    return x && ndx_dtype_is(x->dtype, NDX_COMPLEX) ? ndx_conj(x) : x;
}

/* The chain rule for a derivative `slope`. A zero on either side wins over an infinity or a NaN, so a branch
 * that was not chosen, or a norm at 0, contributes exactly nothing. */
NDX_INLINE ndx_array *ndx_through(ndx_array *g, ndx_array *slope) {
    return ndx_chain(g, ndx_conjugated(slope));
}

#endif
