#include "python/fuse/work.h"

#include "engine/engine.h"
#include "ops/elementwise.h"
#include "ops/formulas.h"
#include "ops/index/mask.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/view.h"
#include "python/scopes.h"

const char *const ndx_reduction_names[NDX_WORK_REDUCTIONS] = {"sum", "mean",   "var",    "std", "max",
                                                              "min", "argmax", "argmin", "any", "all"};

/* ---- What is large ---- */

/* The number of axes of an ndarray or a box, and 0 for anything else. */
static int shape_of(PyObject *object, const int64_t **shape) {
    const ndx_array *x = ndx_boxed(object);
    if (x) return *shape = x->shape, x->ndim;
    if (!PyArray_CheckExact(object = ndx_current(object))) return 0;
    *shape = (const int64_t *)PyArray_DIMS((PyArrayObject *)object);
    return PyArray_NDIM((PyArrayObject *)object);
}

/* The size of the operands broadcast together, or 0 if that is small for sure, absurd or a scalar's. */
static int64_t broadcast_size(int count, PyObject *const *args) {
    double bound = 1, size = 1;
    bool pending = false;
    for (int k = 0; k < count; k++) {
        bound *= (double)ndx_magnitude(ndx_size_of(args[k]));
        pending |= ndx_box_is_pending(args[k]);
    }
    if (!pending && bound < (double)ndx_fuse_threshold) return 0;
    ndx_shape all;
    all.ndim = 0;
    for (int k = 0; k < count; k++) {
        const int64_t *shape = NULL;
        int ndim = shape_of(args[k], &shape);
        if (ndim > NDX_MAX_NDIM || !ndx_shape_broadcast(&all, ndim, shape)) return 0;
    }
    for (int axis = 0; axis < all.ndim; axis++) size *= (double)all.dims[axis];
    return all.ndim && size < 0x1p48 ? (int64_t)size : 0;
}

/* ---- Elementwise work ---- */

static bool is_complex(const ndx_array *x) { return ndx_dtype_is(x->dtype, NDX_COMPLEX); }

/* By dtypes, from and to: the casts of floats to integers, and the complex squares, that were vouched for. */
static bool vouched[NDX_DTYPE_COUNT][NDX_DTYPE_COUNT];

void ndx_work_vouch(const ndx_array *x, const ndx_array *theirs) {
    bool alike = true;
    for (int64_t k = 0; k < x->size; k++) {
        _Alignas(64) char item[NDX_SLACK], ours[2 * NDX_SLACK];
        ndx_splat_item(item, ndx_data(x) + k * x->strides[0], ndx_itemsize(x->dtype));
        (x->dtype == theirs->dtype
             ? ndx_op_kernels[NDX_OP_square][x->dtype]
             : ndx_cast_kernels[x->dtype][theirs->dtype])(ours, (const void *[]){item}, 1, 1);
        alike &=
            !memcmp(ours, ndx_data(theirs) + k * theirs->strides[0], (size_t)ndx_itemsize(theirs->dtype));
    }
    vouched[x->dtype][theirs->dtype] = alike;
}

/* NumPy has another loop for some strides. */
static bool squares_alike(const ndx_array *x) {
    return vouched[x->dtype][x->dtype] && (x->flags & NDX_CONTIGUOUS || ndx_is_fortran(x));
}

static bool is_exact(ndx_op op, ndx_dtype loop, ndx_array *const *args) {
    switch (op) {
    case NDX_OP_where:
    case NDX_OP_add:
    case NDX_OP_subtract:
    case NDX_OP_negative:
    case NDX_OP_positive:
    case NDX_OP_conj:
    case NDX_OP_equal:
    case NDX_OP_not_equal: return true;
    /* NumPy fuses a multiplication and an addition in a complex product, where it can. */
    case NDX_OP_multiply: return !is_complex(args[0]) || !is_complex(args[1]);
    case NDX_OP_square: return ndx_dtype_is(loop, NDX_REAL) || squares_alike(args[0]);
    case NDX_OP_divide:
    case NDX_OP_abs:
    case NDX_OP_sqrt:
    case NDX_OP_floor:
    case NDX_OP_ceil:
    case NDX_OP_trunc:
    case NDX_OP_rint: return ndx_dtype_is(loop, NDX_REAL);
    default: return ndx_dtype_is(loop, ndx_ops[op].rule >= NDX_TO_BOOL ? NDX_REAL : NDX_BITS);
    }
}

/* NumPy takes any lone 0.5 for a square root, and the engine only Python's. That tells for -0 and -inf. */
static bool is_typed_half(ndx_array *x) {
    if (x->size != 1 || x->flags & NDX_WEAK || !ndx_dtype_is(x->dtype, NDX_FLOAT)) return false;
    if (ndx_is_pending(x)) return true;
    return x->dtype == NDX_F64 ? *(double *)ndx_data(x) == 0.5 : *(float *)ndx_data(x) == 0.5F;
}

/* Where the engine's rules are not those of every NumPy, even beyond the last bits. */
static bool differs(ndx_op op, ndx_dtype loop, ndx_array *const *args) {
    if (ndx_is_half(loop)) return true;
    if (ndx_dtype_is(loop, NDX_COMPLEX) && (op == NDX_OP_pow || op == NDX_OP_expm1 || op == NDX_OP_acosh))
        return true;
    if (op == NDX_OP_pow) return args[0]->dtype == NDX_BOOL || is_typed_half(args[1]);
    if (op == NDX_OP_floor_divide) return !ndx_dtype_is(loop, NDX_BITS);
    bool wants_floats =
        op == NDX_OP_reciprocal || op == NDX_OP_floor || op == NDX_OP_ceil || op == NDX_OP_trunc;
    return wants_floats && !ndx_dtype_is(loop, NDX_FLOAT);
}

/* Before NumPy 2.3, a lone exponent with a dtype may leave the base's as it is, and only the operator is sure
 * to take 0.5 for a square root. */
static bool is_old_power(const ndx_mapping *how, ndx_array *exponent) {
    enum { NUMPY_2_3 = 0x14 };
    if (how->op != NDX_OP_pow || PyArray_RUNTIME_VERSION >= NUMPY_2_3 || exponent->size != 1) return false;
    return !(exponent->flags & NDX_WEAK) ||
           (!how->site.left && exponent->dtype == NDX_F64 && *(double *)ndx_data(exponent) == 0.5);
}

/* Lets go of a temporary box's array, so that it is not computed for the box's sake before a write. */
static void consume(PyObject *object, ndx_site site) {
    ndx_box *box = (ndx_box *)object;
    if (!site.last || !ndx_boxed(object) || Py_REFCNT(object) > 1) return;
    ndx_array_release(box->array);
    box->array = NULL;
    box->real = Py_NewRef(Py_None);
    if (box->parent) box->parent->views--;
    Py_CLEAR(box->parent);
}

/* Whether NumPy would cast silently, and as the engine does. */
static bool casts_alike(ndx_dtype from, ndx_dtype to) {
    return ndx_casts_same_kind(from, to) || ndx_dtype_is(from, NDX_BITS) || to == NDX_BOOL ||
           vouched[from][to];
}

static ndx_array *target_operand(PyObject *ndarray) {
    ndx_array *x = ndx_is_freely_writable((PyArrayObject *)ndarray) ? ndx_errand_operand(ndarray) : NULL;
    bool repeats = false; /* also what NumPy warns of writing */
    for (int axis = 0; x && axis < x->ndim; axis++) repeats |= x->shape[axis] > 1 && !x->strides[axis];
    return x && !repeats && !ndx_may_overlap_itself(x) ? x : ndx_errand_decline();
}

/* From here on a failure is an exception, as the value may be gone and the target half written. */
static PyObject *store(ndx_errand *e, PyObject *ndarray, ndx_array *target, ndx_array *value, ndx_site site) {
    bool deferred = false;
    e->cause.reason = "write";
    if (site.defers && !ndx_observer && !ndx_region_try_deferring(target, value, &deferred))
        return ndx_raise();
    if (deferred || (ndx_region_settle(ndarray, value->refs == 1 ? value->storage : NULL) &&
                     ndx_assign_last(target, value)))
        return Py_NewRef(ndarray);
    return ndx_raise();
}

static bool same_layout(const ndx_array *x, const ndx_array *y) {
    for (int axis = 0; axis < x->ndim; axis++)
        if (x->shape[axis] > 1 &&
            x->strides[axis] / ndx_itemsize(x->dtype) != y->strides[axis] / ndx_itemsize(y->dtype))
            return false;
    return true;
}

/* `x`, in the dtype and the order in memory of `model`. */
static ndx_array *like(ndx_array *x, const ndx_array *model) {
    if (x->dtype == model->dtype && same_layout(x, model)) return x;
    int order[NDX_MAX_NDIM];
    ndx_memory_order(model->ndim, model->shape, 1, (const int64_t *[]){model->strides}, order);
    return ndx_convert(x, model->dtype, x->ndim, x->shape, order);
}

static PyObject *deliver(ndx_errand *e, ndx_array *result, const ndx_mapping *how, PyObject *last_operand) {
    ndx_box *box = ndx_boxed(how->out) ? (ndx_box *)how->out : NULL;
    ndx_array *target = !result ? NULL : box ? box->array : target_operand(ndx_current(how->out));
    if (!target || !ndx_same_shape(target, result) || !ndx_casts_same_kind(result->dtype, target->dtype))
        return NULL;
    if (!box) {
        if (last_operand != how->out) consume(last_operand, how->site);
        return store(e, ndx_current(how->out), target, result, how->site);
    }
    /* Nothing has seen the box's memory, so it simply stands for the new value. */
    if (!(result = like(result, target))) return NULL;
    box->array = ndx_array_retain(result);
    ndx_array_release(target);
    return Py_NewRef(box);
}

static ndx_array *apply(const ndx_mapping *how, PyObject *const *objects, int64_t size) {
    ndx_array *args[NDX_MAX_ARITY] = {0};
    bool pending = false;
    for (int k = 0; k < ndx_ops[how->op].arity; k++) {
        if (!(args[k] = ndx_errand_operand(objects[k]))) return NULL;
        pending |= ndx_is_pending(args[k]);
    }
    ndx_dtype loop = ndx_op_loop_dtype(how->op, args);
    if (loop == NDX_NO_DTYPE || is_old_power(how, args[1])) return NULL;
    bool squares = how->op == NDX_OP_pow
                       ? ndx_is_two(objects[1])
                       : how->op == NDX_OP_multiply && objects[0] == objects[1] && is_complex(args[0]);
    if (differs(squares && is_complex(args[0]) ? NDX_OP_square : how->op, loop, args)) return NULL;
    if (is_exact(squares ? NDX_OP_square : how->op, loop, args))
        return pending || ndx_pays(size, how->site) || !ndx_fuse_threshold ||
                       (!how->site.weight && ndx_pays(size, (ndx_site){.weight = 1}))
                   ? ndx_apply(how->op, args)
                   : NULL;
    return !how->exact_only && !squares && ndx_is_large(size) ? ndx_apply(how->op, args) : NULL;
}

PyObject *ndx_work_map(const ndx_mapping *how, PyObject *const *args) {
    int arity = ndx_ops[how->op].arity;
    int64_t size = broadcast_size(arity, args);
    if (NDX_LIKELY(!size)) return NULL;
    bool pending = false;
    for (int k = 0; k < arity; k++) pending |= ndx_box_is_pending(args[k]);
    if (!how->site.weight && ndx_is_large(size)) ndx_fuse_activity++;
    if (!pending && !ndx_pays(size, how->site) && (how->exact_only || !ndx_is_large(size))) return NULL;
    ndx_box *out = how->out && ndx_boxed(how->out) ? (ndx_box *)how->out : NULL;
    if (out && (out->parent || out->views) && !ndx_real_object(how->out, "write")) return NULL;
    ndx_errand e;
    if ((how->out && ndx_size_of(how->out) != size) || !ndx_errand_begin(&e, ndx_ops[how->op].name, size))
        return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *result = ndx_tmp_close(tmp, apply(how, args, size));
    return how->out ? ndx_errand_end(&e, deliver(&e, result, how, args[arity - 1]))
                    : ndx_errand_finish(&e, result);
}

PyObject *ndx_work_outer(ndx_op op, PyObject *x, PyObject *y, bool flatten, ndx_site site) {
    const int64_t *shape;
    if (shape_of(x, &shape) != 1 || shape_of(y, &shape) != 1 || ndx_ops[op].arity != 2) return NULL;
    double size = (double)ndx_size_of(x) * (double)ndx_size_of(y);
    ndx_errand e;
    if (size > 0x1p48 || !(ndx_is_large((int64_t)size) || ndx_pays((int64_t)size, site)) ||
        !ndx_errand_begin(&e, flatten ? "outer" : ndx_ops[op].name, (int64_t)size))
        return NULL;
    ndx_array *args[NDX_MAX_ARITY] = {ndx_expand_dims(ndx_errand_operand(x), 1), ndx_errand_operand(y)};
    ndx_dtype loop = args[0] && args[1] ? ndx_op_loop_dtype(op, args) : NDX_NO_DTYPE;
    bool fits = loop != NDX_NO_DTYPE && !differs(op, loop, args) &&
                (ndx_is_large(e.size) || is_exact(op, loop, args));
    return ndx_errand_finish(&e, fits ? ndx_apply(op, args) : NULL);
}

PyObject *ndx_work_clip(PyObject *x, PyObject *low, PyObject *high) {
    int64_t size = broadcast_size(3, (PyObject *[]){x, low, high});
    int bounded = (low != Py_None ? NDX_CLIP_LOW : 0) | (high != Py_None ? NDX_CLIP_HIGH : 0);
    ndx_errand e;
    if (!ndx_is_large(size) || ndx_size_of(x) != size || !bounded || !ndx_errand_begin(&e, "clip", size))
        return NULL;
    ndx_array *value = ndx_errand_operand(x), *least = low == Py_None ? value : ndx_errand_operand(low);
    ndx_array *most = high == Py_None ? value : ndx_errand_operand(high);
    bool fits = value && least && most && ndx_dtype_is(value->dtype, NDX_INTEGER | NDX_FLOAT) &&
                !is_complex(least) && !is_complex(most);
    return ndx_errand_finish(&e, fits ? ndx_clip(value, bounded, least, most) : NULL);
}

PyObject *ndx_work_copy(PyObject *x, PyObject *dtype, char order, ndx_site site) {
    const int64_t *shape;
    int64_t size = ndx_size_of(x);
    if (!(ndx_box_is_pending(x) || ndx_pays(size, site)) || !shape_of(x, &shape)) return NULL;
    ndx_dtype wanted = dtype ? ndx_read_dtype(dtype) : NDX_NO_DTYPE;
    if (dtype && wanted == NDX_NO_DTYPE) return NULL;
    ndx_errand e;
    if (!ndx_errand_begin(&e, dtype ? "astype" : "copy", size)) return NULL;
    ndx_array *a = ndx_errand_operand(x);
    if (a && !dtype) wanted = a->dtype;
    return ndx_errand_finish(&e,
                             a && (order == 'C' || ndx_has_plain_order(a)) && casts_alike(a->dtype, wanted)
                                 ? ndx_copy_as(a, wanted, order)
                                 : NULL);
}

/* ---- Reductions and products ---- */

static bool read_axes(PyObject *axis, int ndim, bool several, ndx_axes *axes) {
    if (!axis || axis == Py_None) return *axes = ndx_all_axes(ndim), true;
    several = several && PyTuple_CheckExact(axis);
    ndx_shape list;
    if (several && PyTuple_GET_SIZE(axis) > ndim) return false;
    list.ndim = several ? (int)PyTuple_GET_SIZE(axis) : 1;
    for (int k = 0; k < list.ndim; k++)
        if (!ndx_read_integer(several ? PyTuple_GET_ITEM(axis, k) : axis, &list.dims[k])) return false;
    return list.ndim && ndx_axes_check(&list, ndim, axes);
}

static ndx_array *in_c_order(ndx_array *x) {
    return !x || x->flags & NDX_CONTIGUOUS ? x : ndx_copy_as(x, x->dtype, 'C');
}

static ndx_array *reduce(ndx_reduction kind, ndx_array *x, ndx_axes axes, bool keepdims, int64_t ddof) {
    int64_t count = 1;
    for (int axis = 0; axis < x->ndim; axis++) count *= axes & ndx_axis_bit(axis) ? x->shape[axis] : 1;
    if (ddof >= count) return NULL;
    switch (kind) {
    case NDX_WORK_SUM: return ndx_sum(x, axes, keepdims, NDX_NO_DTYPE);
    case NDX_WORK_MEAN: return ndx_mean(x, axes, keepdims, NDX_NO_DTYPE);
    case NDX_WORK_VAR:
    case NDX_WORK_STD:
        return ndx_variance(x, axes, keepdims, NDX_NO_DTYPE, (double)ddof, kind == NDX_WORK_STD);
    case NDX_WORK_MAX: return ndx_extreme(NDX_MAX, x, axes, keepdims);
    case NDX_WORK_MIN: return ndx_extreme(NDX_MIN, x, axes, keepdims);
    case NDX_WORK_ARGMAX: return in_c_order(ndx_extreme(NDX_ARGMAX, x, axes, keepdims));
    case NDX_WORK_ARGMIN: return in_c_order(ndx_extreme(NDX_ARGMIN, x, axes, keepdims));
    case NDX_WORK_ANY: return ndx_any(x, axes, keepdims);
    default: return ndx_all(x, axes, keepdims);
    }
}

PyObject *ndx_work_reduce(ndx_reduction kind, PyObject *x, PyObject *axis, PyObject *keepdims,
                          PyObject *ddof) {
    const int64_t *shape;
    int64_t size = ndx_size_of(x), correction = 0;
    ndx_errand e;
    bool finds = kind == NDX_WORK_ARGMAX || kind == NDX_WORK_ARGMIN;
    if (finds && !axis && !ndx_box_is_pending(x) && !ndx_is_very_large(size)) return NULL;
    if (!ndx_is_large(size) || !shape_of(x, &shape) || (keepdims && !PyBool_Check(keepdims)) ||
        (ddof && !ndx_read_integer(ddof, &correction)) ||
        !ndx_errand_begin(&e, ndx_reduction_names[kind], size))
        return NULL;
    ndx_array *a = ndx_errand_operand(x);
    ndx_axes axes;
    bool fits = a && read_axes(axis, a->ndim, !finds, &axes);
    return ndx_errand_finish(&e, fits ? reduce(kind, a, axes, keepdims == Py_True, correction) : NULL);
}

/* NumPy lays a stack of products out as its operands' stacks lie. */
static bool stacks_in_order(const ndx_array *x) {
    int64_t outer = INT64_MAX;
    for (int axis = 0; axis < x->ndim - 2; axis++) {
        if (x->shape[axis] == 1) continue;
        if (ndx_magnitude(x->strides[axis]) > outer) return false;
        outer = ndx_magnitude(x->strides[axis]);
    }
    return true;
}

/* From about the size at which NumPy's BLAS wakes its own threads, which would then spin beside the pool. Its
 * loop over a stack is slow much sooner. */
bool ndx_is_large_product(int x_ndim, int y_ndim, double volume) {
    return volume >= (x_ndim + y_ndim == 2 || x_ndim > 2 || y_ndim > 2 ? 4 : 64) * (double)ndx_fuse_threshold;
}

/* NumPy's matmul has no loop for bfloat16, and takes that for float32. Its dot has one. */
static ndx_array *multiply(ndx_array *x, ndx_array *y, bool is_dot) {
    if (is_dot || ndx_promote(x->dtype, y->dtype) != NDX_BF16) return ndx_matmul(x, y);
    return x->size < y->size ? ndx_matmul(ndx_astype(x, NDX_F32), y) : ndx_matmul(x, ndx_astype(y, NDX_F32));
}

PyObject *ndx_work_product(PyObject *x, PyObject *y, bool is_dot) {
    const int64_t *left, *right;
    int x_ndim = shape_of(x, &left), y_ndim = shape_of(y, &right);
    if (!x_ndim || !y_ndim || (is_dot && y_ndim > 2)) return NULL;
    int64_t x_size = ndx_size_of(x), y_size = ndx_size_of(y);
    double rows = x_ndim > 1 ? (double)left[x_ndim - 2] : 1,
           columns = y_ndim > 1 ? (double)right[y_ndim - 1] : 1;
    double volume = fmax((double)x_size * columns, (double)y_size * rows);
    ndx_errand e;
    if (!ndx_is_large_product(x_ndim, y_ndim, volume) || !x_size || !y_size ||
        !ndx_errand_begin(&e, "matmul", ndx_max(x_size, y_size)))
        return NULL;
    ndx_array *a = ndx_errand_factor(x), *b = x == y ? a : ndx_errand_factor(y);
    ndx_array *product =
        a && b && (is_dot || (stacks_in_order(a) && stacks_in_order(b))) ? multiply(a, b, is_dot) : NULL;
    if (product && !ndx_is_pending(product)) e.cause.reason = "product";
    if (!product || !product->ndim || !ndx_is_half(product->dtype)) return ndx_errand_finish(&e, product);
    /* No box holds halves. */
    return ndx_errand_end(&e, ndx_wait(1, &product) ? ndx_region_hand_over(product) : NULL);
}

/* ---- Substitutes ---- */

/* Calls with an ndx array for each ndarray and box. */
static PyObject *call_substitute(PyObject *substitute, PyObject *const *args, Py_ssize_t count,
                                 PyObject *names) {
    Py_ssize_t all = count + (names ? PyTuple_GET_SIZE(names) : 0);
    PyObject *given = PyTuple_New(all);
    for (Py_ssize_t k = 0; given && k < all; k++) {
        const int64_t *shape;
        PyObject *each = ndx_size_of(args[k]) < 0    ? Py_NewRef(args[k])
                         : shape_of(args[k], &shape) ? ndx_wrap(ndx_errand_operand(args[k]))
                                                     : NULL;
        given = ndx_set_item(given, k, each);
    }
    PyObject *answer = NULL;
    if (given && ndx_task_enter(&answer, ndx_scope_root()) == 0) {
        answer = PyObject_Vectorcall(substitute, PySequence_Fast_ITEMS(given), (size_t)count, names);
        ndx_task_leave(&answer);
    }
    /* An argument may come back as the second of a pair. */
    for (Py_ssize_t k = 0; answer && PyTuple_CheckExact(answer) && k < all; k++)
        if (PyTuple_GET_ITEM(answer, 1) == PyTuple_GET_ITEM(given, k))
            Py_SETREF(answer, PyTuple_Pack(2, PyTuple_GET_ITEM(answer, 0), args[k]));
    Py_XDECREF(given);
    return answer;
}

static ndx_array *array_in(PyObject *answer) {
    return ndx_is_handle(answer) ? ndx_handle_array(answer) : NULL;
}

static PyObject *result_for(ndx_errand *e, PyObject *answer) {
    ndx_array *x = array_in(PyTuple_Check(answer) ? PyTuple_GET_ITEM(answer, 0) : answer);
    if (x && !ndx_is_pending(x)) e->cause.reason = "value needed";
    PyObject *first = ndx_errand_result(e, x);
    if (!first || !PyTuple_Check(answer)) return first;
    PyObject *second = PyTuple_GET_ITEM(answer, 1);
    if (!PyTuple_CheckExact(answer)) /* the bytes of an embedded base would move */
        second = x->storage->embedded ? NULL : ndx_box_view(first, array_in(second));
    else
        second = ndx_is_handle(second) ? ndx_errand_result(e, array_in(second)) : Py_NewRef(second);
    PyObject *result =
        second && PyTuple_CheckExact(answer) ? PyTuple_Pack(2, first, second) : Py_XNewRef(second);
    Py_DECREF(first);
    Py_XDECREF(second);
    return result;
}

PyObject *ndx_work_substitute(PyObject *substitute, const char *name, int64_t size, PyObject *const *args,
                              Py_ssize_t count, PyObject *names) {
    ndx_errand e;
    if (!ndx_is_large(size) || !ndx_errand_begin(&e, name, size)) return NULL;
    PyObject *answer = call_substitute(substitute, args, count, names);
    PyObject *result = answer ? result_for(&e, answer) : NULL;
    Py_XDECREF(answer);
    result = ndx_errand_end(&e, result);
    if (!result || !PyTuple_CheckExact(result)) return result;
    PyObject *pair[] = {PyTuple_GET_ITEM(result, 0), PyTuple_GET_ITEM(result, 1)};
    bool ok = ndx_make_real(2, pair, (ndx_cause){"stored", NULL});
    Py_SETREF(result, ok ? PyTuple_Pack(2, pair[0], pair[1]) : NULL);
    return result;
}

/* ---- Subscripts ---- */

PyObject *ndx_work_assign(PyObject *target, PyObject *value, ndx_site site) {
    ndx_errand e;
    if (!ndx_box_is_pending(value) || !ndx_errand_begin(&e, "assign", ndx_size_of(target))) return NULL;
    int64_t strides[NDX_MAX_NDIM];
    ndx_array *to = target_operand(target), *from = ndx_errand_operand(value);
    if (!to || !from || !to->ndim || !casts_alike(from->dtype, to->dtype) ||
        !ndx_broadcast_strides(from, to->ndim, to->shape, strides))
        return ndx_errand_end(&e, NULL);
    consume(value, site);
    PyObject *stored = store(&e, target, to, from, site);
    if (stored) Py_SETREF(stored, Py_NewRef(Py_None));
    return ndx_errand_end(&e, stored);
}

/* Whether `mask` is a large array of bools, with the shape of `x`. */
static bool is_whole_mask(PyObject *x, PyObject *mask) {
    const int64_t *shape = NULL, *other = NULL;
    int ndim = shape_of(mask, &shape);
    if (!ndim || !ndx_is_large(ndx_size_of(mask)) || shape_of(x, &other) != ndim ||
        !ndx_dims_equal(ndim, shape, other))
        return false;
    return ndx_boxed(mask) ? ndx_boxed(mask)->dtype == NDX_BOOL
                           : PyArray_TYPE((PyArrayObject *)ndx_current(mask)) == NPY_BOOL;
}

PyObject *ndx_work_select(PyObject *x, PyObject *mask) {
    ndx_errand e;
    if (!is_whole_mask(x, mask) || !ndx_errand_begin(&e, "select", ndx_size_of(mask))) return NULL;
    ndx_array *both[] = {ndx_errand_operand(x), ndx_errand_operand(mask)};
    ndx_array *selected = both[0] && both[1] ? ndx_compress(both[0], 0, both[1]) : NULL;
    if (selected && !ndx_is_pending(selected)) e.cause.reason = "value needed";
    return ndx_errand_finish(&e, selected);
}

/* `value` is a vector. NumPy refuses one of the wrong length, or repeats a single element. */
static PyObject *scatter(PyObject *target, PyObject *mask, PyObject *value, ndx_site site) {
    ndx_errand e;
    if (!ndx_errand_begin(&e, "assign", ndx_size_of(mask))) return NULL;
    ndx_array *to = target_operand(target), *where = ndx_packed(ndx_errand_operand(mask), NDX_BOOL);
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *from = ndx_errand_operand(value);
    if (!to || !where || !from || !casts_alike(from->dtype, to->dtype) || ndx_may_overlap(to, where))
        return ndx_errand_end(&e, NULL);
    e.cause.reason = "write";
    ndx_array *whole = ndx_widen(from, where);
    if (whole) {
        consume(value, site);
        whole = ndx_tmp_close(tmp, whole);
        bool ok = whole && ndx_region_settle(target, whole->storage) && ndx_assign_where(to, whole, where);
        return ndx_errand_end(&e, ok ? Py_NewRef(Py_None) : ndx_raise());
    }
    bool ok = !ndx_error_kind() && to->flags & NDX_CONTIGUOUS && ndx_region_settle(target, NULL) &&
              ndx_assign_masked(to, 0, where, from);
    return ndx_errand_end(&e, ok ? Py_NewRef(Py_None) : NULL);
}

PyObject *ndx_work_fill(PyObject *target, PyObject *mask, PyObject *given, ndx_site site) {
    const int64_t *shape;
    if (shape_of(given, &shape) == 1 && shape[0] > 1 && is_whole_mask(target, mask))
        return scatter(target, mask, given, site);
    ndx_errand e;
    if (ndx_size_of(given) >= 0 || !is_whole_mask(target, mask) ||
        !ndx_errand_begin(&e, "assign", ndx_size_of(mask)))
        return NULL;
    ndx_array *to = target_operand(target), *where = ndx_errand_operand(mask),
              *value = ndx_errand_operand(given);
    if (!to || !where || !value || !ndx_casts_same_kind(value->dtype, to->dtype) ||
        !(value->flags & NDX_WEAK || value->dtype == to->dtype) || !ndx_weak_check(value, to->dtype))
        return ndx_errand_end(&e, NULL);
    e.cause.reason = "write";
    bool ok = ndx_region_settle(target, NULL) && ndx_assign_where(to, value, where);
    return ndx_errand_end(&e, ok ? Py_NewRef(Py_None) : ndx_raise());
}
