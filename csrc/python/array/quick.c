#include "python/array/quick.h"

#include "engine/engine.h"
#include "engine/run/sharing.h"
#include "engine/tape.h"
#include "python/interop/gate.h"
#include "python/interop/numpy.h"
#include "python/array/spare.h"
#include "python/number.h"

/* One call of a kernel. */
typedef struct {
    _Alignas(64) char rooms[2][NDX_SPARE_BYTES + NDX_SLACK];
    const void *in[2];
    unsigned splat;
    const ndx_array *like; /* an operand with the result's shape */
    ndx_scope *owner;      /* the first operand's that has one */
} work;

/* The array of a handle that is computed and in ndx's own memory, or NULL. It is tiny, unless it is
 * contiguous and `any_size`. */
NDX_INLINE const ndx_array *plain_array(PyObject *object, bool any_size) {
    if (!object || !ndx_is_plain_handle(object) || ((ndx_handle *)object)->closed) return NULL;
    const ndx_array *x = ((ndx_handle *)object)->array;
    const bool tiny = ndx_nbytes(x) <= NDX_SPARE_BYTES;
    bool plain = x->size && (x->flags & NDX_CONTIGUOUS ? any_size || tiny : x->ndim == 1 && tiny) &&
                 x->format == NDX_DENSE && x->storage->scope && !ndx_is_pending(x) &&
                 (x->offset & (ndx_itemsize(x->dtype) - 1)) == 0;
    return plain ? x : NULL;
}

/* Whether `op` computes in its operands' own dtype, and has no value to check. */
NDX_INLINE bool is_plain_loop(ndx_op op, ndx_dtype dtype) {
    const ndx_op_info *info = &ndx_ops[op];
    if (op == NDX_OP_pow || info->arity > 2 || !ndx_op_kernels[op][dtype] ||
        !ndx_dtype_is(dtype, info->accepts))
        return false;
    switch (info->rule) {
    case NDX_NO_BOOL: return dtype != NDX_BOOL;
    case NDX_LOGICAL: return dtype == NDX_BOOL;
    case NDX_TO_FLOAT:
    case NDX_SPECIAL:
    case NDX_QUOTIENT: return dtype >= NDX_F32;
    default: return true;
    }
}

/* Whether a Python number leaves `dtype` as it is in promotion. */
NDX_INLINE bool yields_to(PyObject *number, ndx_dtype dtype) {
    return PyFloat_CheckExact(number)
               ? dtype >= NDX_F16
               : PyBool_Check(number) || (PyLong_CheckExact(number) && dtype != NDX_BOOL);
}

NDX_INLINE bool read_operand(work *w, int k, PyObject *object, const ndx_array *x) {
    const ndx_dtype dtype = w->like->dtype;
    const int itemsize = ndx_itemsize(dtype);
    char *room = w->rooms[k], item[NDX_MAX_ITEMSIZE];
    if (x && x->dtype != dtype) return false;
    if (x && !w->owner) w->owner = ndx_owner_of((ndx_handle *)object);
    w->in[k] = room;
    /* One element needs no splat, as what a kernel reads beyond it does not count. */
    if (x && (x == w->like || ndx_same_shape(x, w->like))) {
        if (x->flags & NDX_CONTIGUOUS) return w->in[k] = ndx_data(x), true;
        for (int64_t i = 0; i < x->size; i++)
            ndx_copy_item(room + i * itemsize, ndx_data(x) + i * x->strides[0], itemsize);
        return true;
    }
    if (x ? x->ndim : !yields_to(object, dtype) || !ndx_read_element(object, dtype, item)) return false;
    ndx_splat_item(room, x ? ndx_data(x) : item, itemsize);
    w->splat |= 1U << k;
    return true;
}

NDX_INLINE bool prepare(work *w, ndx_op op, PyObject *left, PyObject *right, bool any_size) {
    const ndx_array *x = plain_array(left, any_size), *y = plain_array(right, any_size);
    w->like = x && (!y || x->ndim) ? x : y;
    w->splat = 0, w->owner = NULL;
    if (!w->like) return false;
    /* A write of narrow items takes the time of as many bytes of float64. */
    const int64_t size =
        any_size ? ndx_min(w->like->size, ndx_ceil_div(ndx_nbytes(w->like), 8)) : w->like->size;
    return ndx_is_small(size) && !ndx_open_tapes && is_plain_loop(op, w->like->dtype) &&
           read_operand(w, 0, left, x) && (!right || read_operand(w, 1, right, y)) && ndx_gate_is_quiet();
}

static __attribute__((noinline)) PyObject *apply_kernel(ndx_op op, PyObject *left, PyObject *right) {
    work w;
    if (!prepare(&w, op, left, right, false)) return NULL;
    ndx_task_state task = ndx_task_current();
    ndx_dtype dtype = w.like->dtype;
    if (task.debug) return NULL;
    PyObject *result = ndx_spare_array(ndx_op_result_dtype(op, dtype), w.like->ndim, w.like->shape,
                                       task.scope ? task.scope : w.owner);
    if (result)
        ndx_op_kernels[op][dtype](ndx_data(((ndx_handle *)result)->array), w.in, w.splat, w.like->size);
    return result;
}

/* The array of a handle on which work waits, or NULL. */
NDX_INLINE const ndx_array *large_array(PyObject *object) {
    if (!object || !Py_IS_TYPE(object, ndx_handle_type) || ((ndx_handle *)object)->closed) return NULL;
    const ndx_array *x = ((ndx_handle *)object)->array;
    return x->format == NDX_DENSE && (!ndx_is_small(x->size) || ndx_is_pending(x)) ? x : NULL;
}

/* Leaves the work pending, if its operands are numbers and arrays that are `like` that one. */
static __attribute__((noinline)) PyObject *defer(ndx_op op, PyObject *const *objects, const ndx_array *like) {
    ndx_task_state task = ndx_task_current();
    ndx_term terms[2];
    if (ndx_open_tapes || task.eager || task.debug || ndx_is_half(like->dtype) || like->dtype > NDX_F64 ||
        (ndx_ops[op].rule == NDX_TO_BOOL && like->dtype < NDX_F16) || !is_plain_loop(op, like->dtype))
        return NULL;
    for (int k = 0; k < 2 && objects[k]; k++) {
        const ndx_array *x = large_array(objects[k]);
        terms[k].storage = NULL;
        if (x ? x->dtype != like->dtype || !ndx_same_shape(x, like)
              : !yields_to(objects[k], like->dtype) ||
                    !ndx_read_element(objects[k], like->dtype, terms[k].constant))
            return NULL;
        if (!x) continue;
        terms[k].storage = x->storage, terms[k].offset = x->offset, terms[k].strides = x->strides;
        if (!task.scope) task.scope = ndx_owner_of((ndx_handle *)objects[k]);
    }
    ndx_array *made = ndx_gate_is_quiet()
                          ? ndx_map_alike(op, like->dtype, like->ndim, like->shape, terms, task.scope)
                          : NULL;
    if (!made) return NULL;
    PyObject *result = ndx_wrap_for(made, task.scope);
    ndx_array_release(made);
    if (!result) ndx_error_clear(), PyErr_Clear();
    return result;
}

NDX_INLINE bool is_familiar(PyObject *object) {
    return !object || ndx_is_plain_handle(object) || PyFloat_CheckExact(object) || PyLong_CheckExact(object);
}

/* Applies `op` with ndx's scalar in place of the operand that is NumPy's, if one is. */
static __attribute__((noinline)) PyObject *apply_to_numpys(ndx_op op, PyObject *left, PyObject *right) {
    const bool on_left = !is_familiar(left);
    ndx_dtype dtype;
    const void *item = ndx_numpy_item(on_left ? left : right, &dtype);
    PyObject *own = item ? ndx_spare_item(dtype, item, NULL) : NULL;
    PyObject *result = own ? ndx_quick_apply(op, on_left ? own : left, on_left ? right : own) : NULL;
    Py_XDECREF(own);
    return result;
}

PyObject *ndx_quick_apply(ndx_op op, PyObject *left, PyObject *right) {
    int64_t exponent;
    if (op == NDX_OP_pow && ndx_read_small_int(right, &exponent) && exponent == 2) {
        if (!ndx_is_plain_handle(left) || ((ndx_handle *)left)->array->dtype == NDX_BOOL) return NULL;
        op = NDX_OP_square, right = NULL;
    }
    PyObject *result = ndx_quick_arithmetic(op, left, right);
    if (result) return result;
    if (!(is_familiar(left) && is_familiar(right)) && (result = apply_to_numpys(op, left, right)))
        return result;
    const ndx_array *large = large_array(left) ? large_array(left) : large_array(right);
    return large ? defer(op, (PyObject *[]){left, right}, large) : apply_kernel(op, left, right);
}

/* Whether a kernel may write `z` as it goes: each operand is `z` itself, or lies apart from it. */
static bool may_write_at_once(const work *w, int arity, const ndx_array *z) {
    for (int k = 0; k < arity; k++)
        if (w->in[k] == ndx_data(z)
                ? z->dtype != w->like->dtype
                : ndx_spans_meet(w->in[k], (ndx_span){0, w->splat >> k & 1 ? 1 : ndx_nbytes(w->like)},
                                 ndx_data(z), (ndx_span){0, ndx_nbytes(z)}))
            return false;
    return true;
}

bool ndx_quick_apply_into(ndx_op op, PyObject *left, PyObject *right, PyObject *target) {
    /* A kernel writes beyond its last element, so the last few go through this. */
    _Alignas(64) char out[NDX_WHOLE * NDX_MAX_ITEMSIZE + NDX_SLACK];
    const ndx_array *z = plain_array(target, true);
    const int arity = ndx_ops[op].arity;
    work w;
    if (!z || z->flags & (NDX_READONLY | NDX_SCALAR) || !ndx_is_settled(z->storage) ||
        !prepare(&w, op, left, right, true) || !ndx_same_shape(z, w.like) ||
        z->dtype != ndx_op_result_dtype(op, w.like->dtype))
        return false;
    const int64_t whole = ndx_nbytes(z) > NDX_SPARE_BYTES ? z->size & -NDX_WHOLE : 0, rest = z->size - whole;
    if (whole && !may_write_at_once(&w, arity, z)) return false;
    if (!ndx_write_begin(((ndx_handle *)target)->array)) return ndx_error_clear(), false;
    ndx_map_kernel *kernel = ndx_op_kernels[op][w.like->dtype];
    if (whole) {
        kernel(ndx_data(z), w.in, w.splat, whole);
        for (int k = 0; k < arity; k++)
            if (!(w.splat >> k & 1)) w.in[k] = (const char *)w.in[k] + whole * ndx_itemsize(w.like->dtype);
    }
    if (rest) kernel(out, w.in, w.splat, rest);
    const int itemsize = ndx_itemsize(z->dtype);
    if (z->flags & NDX_CONTIGUOUS)
        return memcpy(ndx_data(z) + whole * itemsize, out, (size_t)(rest * itemsize)), true;
    for (int64_t i = 0; i < rest; i++)
        ndx_copy_item(ndx_data(z) + i * z->strides[0], out + i * itemsize, itemsize);
    return true;
}
