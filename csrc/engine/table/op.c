#include "engine/table/op.h"

#include <stdio.h>

const ndx_op_info ndx_ops[NDX_OP_COUNT] = {
#define NDX_OP(name, arity, accepts, rule, cost, gradient, ...)                                              \
    [NDX_OP_##name] = {#name, arity, accepts, rule, cost, __VA_ARGS__},
#include "engine/table/ops.def"
#undef NDX_OP
};

const ndx_op ndx_fold_ops[NDX_FOLD_COUNT] = {NDX_OP_add,     NDX_OP_multiply, NDX_OP_maximum,
                                             NDX_OP_minimum, NDX_OP_fmax,     NDX_OP_fmin,
                                             NDX_OP_where,   NDX_OP_maximum,  NDX_OP_minimum};
const char *const ndx_fold_names[NDX_FOLD_COUNT] = {"sum",    "prod",   "max",    "min",   "nanmax",
                                                    "nanmin", "select", "argmax", "argmin"};

ndx_map_kernel *ndx_op_kernels[NDX_OP_COUNT][NDX_DTYPE_COUNT];
ndx_map_kernel *ndx_cast_kernels[NDX_DTYPE_COUNT][NDX_DTYPE_COUNT];
ndx_fold_kernels ndx_folds[NDX_FOLD_COUNT][NDX_DTYPE_COUNT];

static ndx_kernel_row look_up(const char *prefix, const char *name, ndx_dtype dtype) {
    char full[48];
    if (*prefix) (void)snprintf(full, sizeof full, "%s%s", prefix, name);
    const ndx_kernel_row *row = ndx_kernel_named(*prefix ? full : name, dtype);
    return row ? *row : (ndx_kernel_row){0};
}

void ndx_ops_bind(void) {
    for (ndx_dtype dtype = 0; dtype < NDX_DTYPE_COUNT; dtype++) {
        for (int op = 0; op < NDX_OP_COUNT; op++)
            ndx_op_kernels[op][dtype] = look_up("", ndx_ops[op].name, dtype).map;
        for (ndx_dtype to = 0; to < NDX_DTYPE_COUNT; to++)
            ndx_cast_kernels[dtype][to] = look_up("to_", ndx_dtype_name(to), dtype).map;
        for (int fold = 0; fold < NDX_FOLD_COUNT; fold++) {
            const char *name = ndx_ops[ndx_fold_ops[fold]].name;
            ndx_fold_kernels *kernels = &ndx_folds[fold][dtype];
            if (ndx_fold_finds(fold)) {
                kernels->find = look_up("find_", name, dtype).find;
                kernels->beat = look_up("beat_", name, dtype).beat;
            } else {
                kernels->combine = ndx_op_kernels[ndx_fold_ops[fold]][dtype];
                kernels->fold = look_up("fold_", name, dtype).fold;
                if (fold == NDX_PROD) kernels->scaled = look_up("scaled_", name, dtype).scaled;
            }
        }
    }
}

/* NumPy takes the first float type that holds every operand, which may be less than holds their promotion. */
static ndx_dtype float_loop(int arity, ndx_array *const *args, ndx_dtype promoted) {
    if (ndx_dtype_is(promoted, NDX_INEXACT) || arity == 1 || (args[0]->flags | args[1]->flags) & NDX_WEAK)
        return ndx_inexact_dtype(promoted);
    return ndx_promote(ndx_inexact_dtype(args[0]->dtype), ndx_inexact_dtype(args[1]->dtype));
}

ndx_dtype ndx_op_loop_dtype(ndx_op op, ndx_array *const *args) {
    const ndx_op_info *info = &ndx_ops[op];
    int skipped = info->rule == NDX_SELECT;
    ndx_dtype promoted = ndx_result_dtype(info->arity - skipped, args + skipped);
    if (!ndx_dtype_is(promoted, info->accepts)) {
        if (info->arity == 1)
            ndx_fail(NDX_ERR_TYPE, "%s is not supported for dtype %s", info->name, ndx_dtype_name(promoted));
        else
            ndx_fail(NDX_ERR_TYPE, "%s is not supported for dtypes %s and %s", info->name,
                     ndx_dtype_name(args[0]->dtype), ndx_dtype_name(args[1]->dtype));
        return NDX_NO_DTYPE;
    }
    switch (info->rule) {
    case NDX_NO_BOOL: return promoted == NDX_BOOL ? NDX_I8 : promoted;
    case NDX_TO_FLOAT: return float_loop(info->arity, args, promoted);
    case NDX_SPECIAL: return ndx_widened(promoted) == NDX_F32 ? NDX_F32 : NDX_F64;
    case NDX_QUOTIENT: return ndx_dtype_is(promoted, NDX_INEXACT) ? promoted : NDX_F64;
    case NDX_LOGICAL: return NDX_BOOL;
    default: return promoted;
    }
}

ndx_dtype ndx_op_operand_dtype(ndx_op op, int operand, ndx_dtype loop) {
    ndx_rule rule = ndx_ops[op].rule;
    return operand || rule < NDX_SELECT ? loop : rule == NDX_SELECT ? NDX_BOOL : NDX_I64;
}

ndx_dtype ndx_op_result_dtype(ndx_op op, ndx_dtype loop) {
    ndx_rule rule = ndx_ops[op].rule;
    if (rule == NDX_TO_BOOL || rule == NDX_COMPARE) return NDX_BOOL;
    if (rule == NDX_DRAWS) return op == NDX_OP_draw ? NDX_F64 : NDX_F32;
    return rule == NDX_TO_REAL ? ndx_real_dtype(loop) : loop;
}

ndx_dtype ndx_op_kernel_dtype(ndx_op op, ndx_dtype loop) {
    return ndx_is_half(loop) && !ndx_op_kernels[op][loop] && ndx_op_kernels[op][NDX_F32] ? NDX_F32 : loop;
}

void ndx_splat_item(void *to, const void *item, int itemsize) {
    static const uint64_t repeaters[9] = {
        [1] = 0x0101010101010101, [2] = 0x0001000100010001, [4] = 0x100000001, [8] = 1};
    typedef uint64_t pair __attribute__((vector_size(16)));
    uint64_t words[2] = {0, 0};
    ndx_copy_item(words, item, itemsize);
    if (itemsize < 16) words[1] = words[0] *= repeaters[itemsize];
    pair pattern = {words[0], words[1]};
#pragma GCC unroll 8
    for (int offset = 0; offset < NDX_SLACK; offset += 16) memcpy((char *)to + offset, &pattern, 16);
}

void ndx_cast_item(void *to, ndx_dtype to_dtype, const void *from, ndx_dtype from_dtype) {
    _Alignas(64) char in[NDX_SLACK + NDX_MAX_ITEMSIZE], out[NDX_SLACK + NDX_MAX_ITEMSIZE];
    if (from_dtype != to_dtype) {
        ndx_splat_item(in, from, ndx_itemsize(from_dtype));
        ndx_cast_kernels[from_dtype][to_dtype](out, (const void *[]){in}, 1, 1);
        from = out;
    }
    ndx_copy_item(to, from, ndx_itemsize(to_dtype));
}
