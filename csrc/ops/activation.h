/* Softmax and the activation functions, as formulas that fuse. Each is written so that it neither overflows
 * nor cancels in the tails. They take real input and give the float that holds it; a half is computed in
 * float32 and rounded once. */
#ifndef NDX_OPS_ACTIVATION_H
#define NDX_OPS_ACTIVATION_H

#include "array/array.h"

ndx_array *ndx_softmax(ndx_array *x, ndx_axes axes);
ndx_array *ndx_log_softmax(ndx_array *x, ndx_axes axes);

/* This one keeps the dtype of `x`. */
ndx_array *ndx_relu(ndx_array *x);

typedef enum {
    NDX_LEAKY_RELU,
    NDX_ELU,
    NDX_SELU,
    NDX_GELU,
    NDX_SOFT_PLUS,
    NDX_SOFT_SIGN,
    NDX_SWISH,
    NDX_MISH
} ndx_activation;
/* `parameter` is the alpha of the first two, and the beta of swish. */
ndx_array *ndx_activate(ndx_activation kind, ndx_array *x, double parameter);

#endif
