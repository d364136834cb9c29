/* ndx._core.foreign: where the Python face plugs in adapters, tensors and the bridge. */
#include "python/bind/primitive.h"

#include "python/interop/bridge.h"
#include "python/interop/foreign.h"

NDX_FAMILY(foreign);

NDX_PRIMITIVE(object, adapter_base, "") { return ndx_adapter_base(); }
NDX_PRIMITIVE(effect, share_tensors_with, "o") { return ndx_share_tensors_with(a[0].object), true; }

/* The fields of an ndx_bridge, and then (function, args, kwargs). */
NDX_PRIMITIVE(glance, bridge, "ooooooo") {
    return ndx_bridge_call(&(ndx_bridge){a[0].object, a[1].object, a[2].object, a[3].object}, a[4].object,
                           a[5].object, a[6].object);
}
