/* The ways in for work and for reads, which tell the tape of them. */
#include "engine/engine.h"

#include "engine/issue.h"
#include "engine/tape.h"

ndx_array *ndx_map(ndx_op op, ndx_dtype loop, ndx_array *const *args) {
    if (NDX_LIKELY(!ndx_open_tapes)) return ndx_issue_map(op, loop, args);
    const ndx_op_info *info = &ndx_ops[op];
    return ndx_record(ndx_issue_map(op, loop, args),
                      &(ndx_deed){NDX_BY_MAP, info->arity, args, {op, loop}, .keeps = info->keeps});
}

ndx_array *ndx_convert(ndx_array *x, ndx_dtype dtype, int ndim, const int64_t *shape, const int *order) {
    ndx_array *result = ndx_issue_convert(x, dtype, ndim, shape, order);
    return ndx_is_recorded(x) ? ndx_record(result, &(ndx_deed){NDX_BY_COPY, 1, &x, .keeps = 0}) : result;
}

ndx_array *ndx_reduce(ndx_fold fold, ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype) {
    ndx_array *result = x ? ndx_issue_reduce(fold, x, axes, keepdims, dtype) : NULL;
    if (!ndx_is_recorded(x)) return result;
    int keeps = fold == NDX_SUM ? 0 : fold == NDX_PROD ? NDX_KEEP_X : NDX_KEEP_X | NDX_KEEP_RESULT;
    return ndx_record(result, &(ndx_deed){NDX_BY_REDUCE, 1, &x, {fold, axes}, .keeps = keeps});
}

ndx_array *ndx_readable(ndx_array *x) {
    if (ndx_is_recorded(x)) ndx_recording.leaked = true;
    if (x && ndx_is_pending(x) && ndx_peeks(x, x->size))
        x = ndx_convert(x, x->dtype, x->ndim, x->shape, NULL);
    if (!ndx_wait(1, &x)) return NULL;
    return ndx_is_aligned(x) ? x : ndx_packed(x, x->dtype);
}

ndx_array *ndx_packed(ndx_array *x, ndx_dtype dtype) {
    if (x && (!(x->dtype == dtype && x->flags & NDX_CONTIGUOUS && ndx_is_aligned(x)) ||
              (ndx_is_pending(x) && ndx_peeks(x, x->size))))
        x = ndx_convert(x, dtype, x->ndim, x->shape, NULL);
    if (ndx_is_recorded(x)) ndx_recording.leaked = true;
    return ndx_wait(1, &x) ? x : NULL;
}
