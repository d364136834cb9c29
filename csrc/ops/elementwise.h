/* Elementwise operations with NumPy's promotion and checks: ndx_add(x, y) and so on, one for each row of
 * engine/table/ops.def. Like every operation, each returns NULL when given NULL. */
#ifndef NDX_OPS_ELEMENTWISE_H
#define NDX_OPS_ELEMENTWISE_H

#include "engine/engine.h"

ndx_array *ndx_apply(ndx_op op, ndx_array *const *args);

#define NDX_PARAMS_1 ndx_array *x
#define NDX_PARAMS_2 ndx_array *x, ndx_array *y
#define NDX_PARAMS_3 ndx_array *x, ndx_array *y, ndx_array *z
#define NDX_ARGS_1 x
#define NDX_ARGS_2 x, y
#define NDX_ARGS_3 x, y, z
#define NDX_OP(name, arity, ...)                                                                             \
    NDX_INLINE ndx_array *ndx_##name(NDX_PARAMS_##arity) {                                                   \
        return ndx_apply(NDX_OP_##name, (ndx_array *[NDX_MAX_ARITY]){NDX_ARGS_##arity});                     \
    }
#include "engine/table/ops.def"
#undef NDX_OP

/* `x` itself if it has the dtype and is not weak, else a cast copy in the same order in memory. A weak
 * number that does not fit `dtype` is an error, as in NumPy. */
ndx_array *ndx_astype(ndx_array *x, ndx_dtype dtype);
/* A new array with the values of `x`. `order` is NumPy's: 'C', 'F', 'A' or 'K'. */
ndx_array *ndx_copy_as(ndx_array *x, ndx_dtype dtype, char order);

/* Writes the result of operation `name` to `out` under `same_kind` casting, as `+=` and `out=` do.
 * Given a `mask`, only where that is true. The caller must not use `result` again. */
bool ndx_store_result(const char *name, ndx_array *out, ndx_array *result, ndx_array *mask);

#endif
