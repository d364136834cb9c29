#include "ops/operation.h"

static bool record(ndx_deed deed, ndx_results *results) {
    if (deed.keeps & NDX_SEVERAL) deed.extra_count = results->count, deed.extras = results->at;
    for (int k = 0; k < results->count; k++) {
        if (deed.keeps & NDX_SEVERAL) deed.options[0] = k;
        if (deed.keeps & NDX_NO_RULE)
            ndx_recording.leaked |= ndx_dtype_is(results->at[k]->dtype, NDX_INEXACT);
        else if (!(results->at[k] = ndx_record(results->at[k], &deed)))
            return false;
    }
    return true;
}

/* The one place where an operation's own code runs. */
NDX_INLINE bool compute(ndx_cpu_code *cpu, const ndx_deed *deed, const ndx_form *forms,
                        ndx_results *results) {
    ndx_tmp tmp = ndx_tmp_open();
    bool ok = cpu(deed, forms, results);
    if (!ok || deed->keeps & NDX_WRITES) return ndx_tmp_end(tmp, ok);
    for (int k = 0; k < results->count; k++) {
        ndx_array *x = results->at[k];
        assert(x->dtype == forms[k].dtype && x->ndim == forms[k].shape.ndim &&
               ndx_dims_equal(x->ndim, x->shape, forms[k].shape.dims));
        if (!x->ndim) ndx_mark_scalar(x);
    }
    if (results->count == 1 && ndx_tmp_end_after(tmp, results->at[0])) return true;
    return ndx_tmp_close_all(tmp, results->count, results->at);
}

static __attribute__((noinline)) bool compute_recorded(ndx_cpu_code *cpu, const ndx_deed *deed,
                                                       const ndx_form *forms, ndx_results *results) {
    ndx_array *target = deed->keeps & NDX_WRITES ? deed->operands[0] : NULL;
    ndx_entry *write = NULL;
    bool follows = target && (ndx_dtype_is(target->dtype, NDX_INEXACT) || ndx_is_recorded(target));
    if (follows && !(write = ndx_record_write(deed))) return false;
    ndx_tape *tape = ndx_recording.tape;
    ndx_recording.tape = NULL;
    bool ok = compute(cpu, deed, forms, results);
    ndx_recording.tape = tape;
    if (ok && write) ndx_commit_write(target, write);
    return ok && (target || record(*deed, results));
}

bool ndx_operate(ndx_cpu_code *cpu, const ndx_deed *deed, const ndx_form *forms, ndx_results *results) {
    if (ndx_any_recorded(deed->arity, deed->operands)) return compute_recorded(cpu, deed, forms, results);
    return compute(cpu, deed, forms, results);
}
