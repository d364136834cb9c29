/* ndx._core.foreign: where the Python face plugs in adapters and tensors. */
#include "python/bind/primitive.h"

#include "python/interop/foreign.h"

static PyObject *adapter_base(const ndx_arg *Py_UNUSED(a)) { return ndx_adapter_base(); }
static bool share_tensors_with(const ndx_arg *a) { return ndx_share_tensors_with(a[0].object), true; }

static const ndx_primitive primitives[] = {
    {"adapter_base", "", .object = adapter_base},
    {"share_tensors_with", "o", .effect = share_tensors_with},
};
NDX_FAMILY(foreign, primitives)
