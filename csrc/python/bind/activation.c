#include "python/bind/primitive.h"

#include "ops/activation.h"

static ndx_array *softmax(const ndx_arg *a) { return ndx_softmax(a[0].array, a[1].axes); }
static ndx_array *log_softmax(const ndx_arg *a) { return ndx_log_softmax(a[0].array, a[1].axes); }
static ndx_array *relu(const ndx_arg *a) { return ndx_relu(a[0].array); }
static ndx_array *leaky_relu(const ndx_arg *a) { return ndx_activate(NDX_LEAKY_RELU, a[0].array, a[1].real); }
static ndx_array *elu(const ndx_arg *a) { return ndx_activate(NDX_ELU, a[0].array, a[1].real); }
static ndx_array *selu(const ndx_arg *a) { return ndx_activate(NDX_SELU, a[0].array, 0); }
static ndx_array *gelu(const ndx_arg *a) { return ndx_activate(NDX_GELU, a[0].array, 0); }
static ndx_array *soft_plus(const ndx_arg *a) { return ndx_activate(NDX_SOFT_PLUS, a[0].array, 0); }
static ndx_array *soft_sign(const ndx_arg *a) { return ndx_activate(NDX_SOFT_SIGN, a[0].array, 0); }
static ndx_array *swish(const ndx_arg *a) { return ndx_activate(NDX_SWISH, a[0].array, a[1].real); }
static ndx_array *mish(const ndx_arg *a) { return ndx_activate(NDX_MISH, a[0].array, 0); }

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
