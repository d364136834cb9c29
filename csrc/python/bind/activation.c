#include "python/bind/primitive.h"

#include "ops/activation.h"

static ndx_array *softmax(const ndx_arg *a) { return ndx_softmax(a[0].array, a[1].axes); }
static ndx_array *log_softmax(const ndx_arg *a) { return ndx_log_softmax(a[0].array, a[1].axes); }
static ndx_array *relu(const ndx_arg *a) { return ndx_relu(a[0].array); }
static ndx_array *leaky_relu(const ndx_arg *a) { return ndx_leaky_relu(a[0].array, a[1].real); }
static ndx_array *elu(const ndx_arg *a) { return ndx_elu(a[0].array, a[1].real); }
static ndx_array *selu(const ndx_arg *a) { return ndx_activation(NDX_OP_selu, a[0].array); }
static ndx_array *gelu(const ndx_arg *a) { return ndx_activation(NDX_OP_gelu, a[0].array); }
static ndx_array *soft_plus(const ndx_arg *a) { return ndx_soft_plus(a[0].array); }
static ndx_array *soft_sign(const ndx_arg *a) { return ndx_soft_sign(a[0].array); }
static ndx_array *swish(const ndx_arg *a) { return ndx_swish(a[0].array, a[1].real); }
static ndx_array *mish(const ndx_arg *a) { return ndx_activation(NDX_OP_mish, a[0].array); }

static const ndx_primitive primitives[] = {
    {"softmax", "ax", .array = softmax},
    {"log_softmax", "ax", .array = log_softmax},
    {"relu", "e", .array = relu},
    {"leaky_relu", "ef", .array = leaky_relu},
    {"elu", "ef", .array = elu},
    {"selu", "e", .array = selu},
    {"gelu", "e", .array = gelu},
    {"soft_plus", "e", .array = soft_plus},
    {"soft_sign", "e", .array = soft_sign},
    {"swish", "ef", .array = swish},
    {"mish", "e", .array = mish},
};
NDX_FAMILY(activation, primitives)
