#include "python/array/quick.h"

#include "engine/engine.h"
#include "engine/tape.h"
#include "python/array/spare.h"

enum { MAX_SIZE = 128 }; /* no larger result is ever a spare, but for bools */

/* The array of a handle that a kernel can read where it lies, or NULL. */
NDX_INLINE const ndx_array *plain_array(PyObject *object) {
    if (!ndx_is_plain_handle(object) || ((ndx_handle *)object)->closed) return NULL;
    const ndx_array *x = ((ndx_handle *)object)->array;
    bool plain = x->size <= MAX_SIZE && x->size && x->flags & NDX_CONTIGUOUS && x->format == NDX_DENSE &&
                 x->storage->scope && !ndx_is_pending(x) && (x->offset & (ndx_itemsize(x->dtype) - 1)) == 0;
    return plain ? x : NULL;
}

/* Whether `op` computes in its operands' own dtype, and has no value to check. */
NDX_INLINE bool is_plain_loop(ndx_op op, ndx_dtype dtype) {
    ndx_rule rule = ndx_ops[op].rule;
    if (op == NDX_OP_pow || ndx_ops[op].arity > 2 || rule == NDX_LOGICAL || !ndx_op_kernels[op][dtype])
        return false;
    if (dtype == NDX_F64 || dtype == NDX_F32) return true;
    return dtype == NDX_I64 && (rule == NDX_SAME || rule == NDX_NO_BOOL || rule == NDX_COMPARE);
}

/* A Python number, or a 0-d array of the dtype, repeated to fill `room`. */
NDX_INLINE bool read_splat(PyObject *object, const ndx_array *x, ndx_dtype dtype, char *room) {
    union {
        int64_t integer;
        double real;
        float single;
    } item;
    if (x) {
        memcpy(&item, ndx_data(x), sizeof item);
    } else if (PyFloat_CheckExact(object) && dtype != NDX_I64) {
        item.real = PyFloat_AS_DOUBLE(object);
        if (dtype == NDX_F32) item.single = (float)item.real;
    } else if (PyLong_CheckExact(object)) {
        int overflow;
        item.integer = PyLong_AsLongLongAndOverflow(object, &overflow);
        if (overflow) return false;
        if (dtype == NDX_F64) item.real = (double)item.integer;
        if (dtype == NDX_F32) item.single = (float)item.integer;
    } else {
        return false;
    }
    ndx_splat_item(room, &item, ndx_itemsize(dtype));
    return true;
}

PyObject *ndx_quick_apply(ndx_op op, PyObject *left, PyObject *right) {
    int arity = ndx_ops[op].arity;
    PyObject *objects[2] = {left, right};
    const ndx_array *arrays[2] = {plain_array(left), arity == 2 ? plain_array(right) : NULL};
    const ndx_array *like = arrays[0] && (!arrays[1] || arrays[0]->ndim) ? arrays[0] : arrays[1];
    if (!like || !ndx_is_small(like->size) || ndx_open_tapes || !is_plain_loop(op, like->dtype)) return NULL;

    ndx_task_state task = ndx_task_current();
    _Alignas(64) char rooms[2][NDX_SLACK];
    const void *in[2];
    unsigned splat = 0;
    for (int k = 0; k < 2 && k < arity; k++) {
        const ndx_array *x = arrays[k];
        if (x && x->dtype != like->dtype) return NULL;
        if (x && !task.scope) task.scope = ndx_owner_of((ndx_handle *)objects[k]);
        /* One element needs no splat, as what a kernel reads beyond it does not count. */
        if (x && (x == like || ndx_same_shape(x, like))) {
            in[k] = ndx_data(x);
        } else {
            if ((x && x->ndim) || !read_splat(objects[k], x, like->dtype, rooms[k])) return NULL;
            in[k] = rooms[k];
            splat |= 1U << k;
        }
    }
    PyObject *result =
        task.debug ? NULL : ndx_spare_like(like, ndx_op_result_dtype(op, like->dtype), task.scope);
    if (result)
        ndx_op_kernels[op][like->dtype](ndx_data(((ndx_handle *)result)->array), in, splat, like->size);
    return result;
}
