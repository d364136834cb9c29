/* Softmax and the activation functions, as formulas that fuse. Each is written so that it neither overflows
 * nor cancels in the tails. They take real input and give the float that holds it; float16 is computed in
 * float32 and rounded once. */
#ifndef NDX_OPS_ACTIVATION_H
#define NDX_OPS_ACTIVATION_H

#include "array/array.h"
#include "engine/table/op.h"

ndx_array *ndx_softmax(ndx_array *x, ndx_axes axes);
ndx_array *ndx_log_softmax(ndx_array *x, ndx_axes axes);

/* This one keeps the dtype of `x`. */
ndx_array *ndx_relu(ndx_array *x);
ndx_array *ndx_leaky_relu(ndx_array *x, double alpha);
ndx_array *ndx_elu(ndx_array *x, double alpha);
ndx_array *ndx_soft_plus(ndx_array *x);
ndx_array *ndx_soft_sign(ndx_array *x);
ndx_array *ndx_swish(ndx_array *x, double beta);
/* For those that have a row in the op table: gelu, mish and selu. */
ndx_array *ndx_activation(ndx_op op, ndx_array *x);

#endif
