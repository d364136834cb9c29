/* ndx._core.foreign: where the Python face plugs in adapters and tensors. */
#include "python/bind/primitive.h"

#include "python/interop/foreign.h"

NDX_FAMILY(foreign);

NDX_PRIMITIVE(object, adapter_base, "") { return ndx_adapter_base(); }
NDX_PRIMITIVE(effect, share_tensors_with, "o") { return ndx_share_tensors_with(a[0].object), true; }
