#include "python/bind/primitive.h"

#include "ops/activation.h"

NDX_FAMILY(activation);

NDX_PRIMITIVE(array, softmax, "ax") { return ndx_softmax(a[0].array, a[1].axes); }
NDX_PRIMITIVE(array, log_softmax, "ax") { return ndx_log_softmax(a[0].array, a[1].axes); }
NDX_PRIMITIVE(array, relu, "e") { return ndx_relu(a[0].array); }
NDX_PRIMITIVE(array, leaky_relu, "ef") { return ndx_activate(NDX_LEAKY_RELU, a[0].array, a[1].real); }
NDX_PRIMITIVE(array, elu, "ef") { return ndx_activate(NDX_ELU, a[0].array, a[1].real); }
NDX_PRIMITIVE(array, selu, "e") { return ndx_activate(NDX_SELU, a[0].array, 0); }
NDX_PRIMITIVE(array, gelu, "e") { return ndx_activate(NDX_GELU, a[0].array, 0); }
NDX_PRIMITIVE(array, soft_plus, "e") { return ndx_activate(NDX_SOFT_PLUS, a[0].array, 0); }
NDX_PRIMITIVE(array, soft_sign, "e") { return ndx_activate(NDX_SOFT_SIGN, a[0].array, 0); }
NDX_PRIMITIVE(array, swish, "ef") { return ndx_activate(NDX_SWISH, a[0].array, a[1].real); }
NDX_PRIMITIVE(array, mish, "e") { return ndx_activate(NDX_MISH, a[0].array, 0); }
