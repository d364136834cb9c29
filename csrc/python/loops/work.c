/* The helpers that compute on strips. They call NumPy's own inner loops as NumPy would, so the bits are
 * NumPy's. Where NumPy might call them in another way and get other bits, or lay its result out otherwise
 * than in C order, they fail. But matrices in Fortran's order are *turned*: worked on as their transposes. */
#include "kernels/kernels.h"
#include "python/loops/helpers.h"

#include <numpy/ndarraytypes.h>
#include <numpy/ufuncobject.h>

enum { MAX_OPERANDS = 4, NUMPY_BUFFER = 8192 };

typedef struct {
    PyUFuncGenericFunction function;
    void *data;
} inner_loop;

/* Of the ufunc in a slot, by its place among the ufunc's types. */
static inner_loop loop_at(void *context, const int32_t *args) {
    const PyUFuncObject *ufunc = ndx_slot_at(context, args[0])->pointer;
    return (inner_loop){ufunc->functions[args[1]], ufunc->data ? ufunc->data[args[1]] : NULL};
}

/* Of an inner loop, which NumPy is to raise again. */
static bool has_no_error(void) {
    if (NDX_LIKELY(!PyErr_Occurred())) return true;
    PyErr_Clear();
    return false;
}

/* ---- Walking ---- */

/* Operands, the last of which is written, over common axes. */
typedef struct {
    int count, ndim;
    char *data[MAX_OPERANDS];
    npy_intp lengths[NDX_STRIP_AXES], strides[NDX_STRIP_AXES][MAX_OPERANDS];
} walk;

/* Broadcasts the operands to the last, and merges the axes that all step through evenly. */
static bool plan(walk *w, int count, const ndx_strip *const *operands) {
    const ndx_strip *out = operands[count - 1];
    w->count = count;
    w->ndim = 0;
    for (int k = 0; k < MAX_OPERANDS; k++) w->data[k] = k < count ? operands[k]->data : NULL;
    for (int axis = 0; axis < out->ndim; axis++) {
        npy_intp length = out->axes[axis].length, *strides = w->strides[w->ndim];
        bool merges = w->ndim > 0;
        for (int k = 0; k < count; k++) {
            int own = axis - out->ndim + operands[k]->ndim;
            int64_t own_length = own < 0 ? 1 : operands[k]->axes[own].length;
            if (own_length != length && own_length != 1) return false;
            strides[k] = own >= 0 && own_length == length ? operands[k]->axes[own].stride : 0;
            merges = merges && w->strides[w->ndim - 1][k] == strides[k] * length;
        }
        if (length == 1 && out->ndim > 1) continue;
        if (merges) memcpy(w->strides[w->ndim - 1], strides, sizeof w->strides[0]);
        if (merges)
            w->lengths[w->ndim - 1] *= length;
        else
            w->lengths[w->ndim++] = length;
    }
    if (!w->ndim) {
        w->lengths[w->ndim++] = 1;
        memset(w->strides[0], 0, sizeof w->strides[0]);
    }
    return true;
}

static void walk_from(const walk *w, int axis, char *const *data, inner_loop loop) {
    char *at[MAX_OPERANDS];
    memcpy((void *)at, (const void *)data, sizeof at);
    if (axis == w->ndim - 1) {
        if (w->lengths[axis]) loop.function(at, &w->lengths[axis], w->strides[axis], loop.data);
        return;
    }
    for (npy_intp i = 0; i < w->lengths[axis]; i++) {
        walk_from(w, axis + 1, at, loop);
        for (int k = 0; k < w->count; k++) at[k] += w->strides[axis][k];
    }
}

static void run(const walk *w, inner_loop loop) { walk_from(w, 0, w->data, loop); }

static void copy_loop(char **data, const npy_intp *count, const npy_intp *strides, void *itemsize) {
    int size = (int)(intptr_t)itemsize;
    if (strides[0] == size && strides[1] == size)
        memcpy(data[1], data[0], (size_t)(*count * size));
    else if (*count > 16 && strides[1])
        ndx_copy_grid((ndx_grid){data[1], 0, strides[1]}, (ndx_grid){data[0], 0, strides[0]}, 1, *count,
                      size);
    else
        for (npy_intp k = 0; k < *count; k++)
            ndx_copy_item(data[1] + k * strides[1], data[0] + k * strides[0], size);
}

static void where_loop(char **data, const npy_intp *count, const npy_intp *strides, void *itemsize) {
    for (npy_intp k = 0; k < *count; k++) {
        int chosen = data[0][k * strides[0]] ? 1 : 2;
        ndx_copy_item(data[3] + k * strides[3], data[chosen] + k * strides[chosen], (int)(intptr_t)itemsize);
    }
}

static inner_loop sized(PyUFuncGenericFunction function, const ndx_strip *x) {
    return (inner_loop){function, (void *)(intptr_t)ndx_itemsize((ndx_dtype)x->dtype)};
}

/* They do not overlap. */
static bool copy(const ndx_strip *to, const ndx_strip *from) {
    walk w;
    if (!plan(&w, 2, (const ndx_strip *[]){from, to})) return false;
    run(&w, sized(copy_loop, to));
    return true;
}

/* ---- Layouts ---- */

/* Whether no axis has longer steps than one before it. If `strictly`, no two elements share memory either. */
static bool is_in_c_order(const ndx_strip *x, bool strictly) {
    int64_t inner = strictly;
    for (int axis = x->ndim - 1; axis >= 0; axis--) {
        int64_t length = x->axes[axis].length, stride = ndx_magnitude(x->axes[axis].stride);
        if (length == 1 || (!stride && !strictly)) continue;
        if (stride < inner) return false;
        inner = strictly ? stride * (length - 1) + inner : stride;
    }
    return true;
}

static bool is_spread(const ndx_strip *x) {
    if (is_in_c_order(x, true)) return true;
    ndx_strip transposed = ndx_strip_transposed(x);
    return is_in_c_order(&transposed, true);
}

/* What NumPy learns from a matrix: 1 for C's order, -1 for Fortran's, and 0 for neither. */
static int leaning(const ndx_strip *x) {
    const ndx_strip_axis *axes = x->axes;
    if (x->ndim != 2 || axes[0].length == 1 || axes[1].length == 1 || !axes[0].stride || !axes[1].stride)
        return 0;
    return ndx_magnitude(axes[1].stride) > ndx_magnitude(axes[0].stride) ? -1 : 1;
}

/* The transpose of an operand of a matrix's shape, in `room`. */
static const ndx_strip *turned(const ndx_strip *x, ndx_strip *room) {
    if (!x->ndim) return x;
    *room = *x;
    room->ndim = 2;
    room->axes[0] = x->axes[x->ndim - 1];
    room->axes[1] = x->ndim == 2 ? x->axes[0] : (ndx_strip_axis){1, 0};
    return room;
}

static bool is_same_view(const ndx_strip *x, const ndx_strip *y) {
    return x->data == y->data && x->ndim == y->ndim && x->dtype == y->dtype &&
           memcmp(x->axes, y->axes, (size_t)x->ndim * sizeof x->axes[0]) == 0;
}

/* `x` if it is contiguous, or else a copy in `spare`. */
static const ndx_strip *packed(const ndx_strip *x, ndx_strip *spare) {
    if (ndx_strip_is_contiguous(x)) return x;
    return ndx_strip_make(spare, (ndx_dtype)x->dtype, x->ndim, x->axes) && copy(spare, x) ? spare : NULL;
}

/* ---- Elementwise work ---- */

typedef struct {
    ndx_strip strip;
    _Alignas(16) char item[NDX_MAX_ITEMSIZE];
} number;

/* An operand is a slot and a dtype, which is -1 for a strip. */
static const ndx_strip *operand_at(void *context, const int32_t *args, number *room) {
    if (args[1] < 0) return ndx_strip_at(context, args[0]);
    ndx_value_to_item(room->item, ndx_slot_at(context, args[0]), (ndx_dtype)args[1]);
    room->strip.data = room->item;
    room->strip.ndim = 0;
    room->strip.dtype = args[1];
    return &room->strip;
}

/* The result for these operands. Lengths that do not agree are for `plan` to find. */
static bool make_result(void *context, ndx_strip *out, ndx_dtype dtype, int count, const ndx_strip *const *in,
                        bool is_exact) {
    ndx_strip_axis axes[NDX_STRIP_AXES];
    int ndim = 0;
    for (int k = 0; k < count; k++) ndim = (int)ndx_max(ndim, in[k]->ndim);
    double bound = 1;
    for (int axis = 0; axis < ndim; axis++) {
        axes[axis].length = 1;
        for (int k = 0; k < count; k++) {
            int own = axis - ndim + in[k]->ndim;
            if (own >= 0 && in[k]->axes[own].length != 1) axes[axis].length = in[k]->axes[own].length;
        }
        bound *= (double)ndx_max(axes[axis].length, 1);
    }
    return ndx_loop_spends(context, bound, is_exact) && ndx_strip_make(out, dtype, ndim, axes);
}

static bool can_write(void *context, const ndx_strip *target, bool is_exact) {
    return ndx_loop_spends(context, (double)ndx_strip_size(target), is_exact) && is_spread(target);
}

/* NumPy's order for their result, as a leaning; 0 if it may be neither. */
static int order_for(int count, const ndx_strip *const *in) {
    bool plain = true, matrices = true, any_in_c_order = false;
    for (int k = 0; k < count; k++) plain = plain && (in[k]->ndim < 2 || is_in_c_order(in[k], false));
    if (NDX_LIKELY(plain)) return 1;
    for (int k = 0; k < count; k++) {
        matrices = matrices && in[k]->ndim <= 2 && ndx_strip_size(in[k]);
        any_in_c_order = any_in_c_order || leaning(in[k]) > 0;
    }
    return !matrices ? 0 : any_in_c_order ? 1 : -1;
}

/* Most often a result is new, of numbers and of arrays of one shape that need no walk. Returns one of those
 * arrays, and gives each operand's stride. */
NDX_INLINE const ndx_strip *flat_model(int count, const ndx_strip *const *in, npy_intp *strides) {
    const ndx_strip *model = NULL;
    for (int k = 0; k < count; k++) {
        const ndx_strip *x = in[k];
        strides[k] = x->ndim ? x->axes[x->ndim - 1].stride : 0;
        if (!x->ndim) continue;
        if (!model) model = x;
        if (x->ndim != model->ndim || x->ndim > 2 || x->axes[0].length != model->axes[0].length) return NULL;
        if (x->ndim == 2 &&
            (x->axes[1].length != model->axes[1].length || strides[k] != ndx_itemsize((ndx_dtype)x->dtype) ||
             x->axes[0].stride != strides[k] * x->axes[1].length))
            return NULL;
    }
    return model && ndx_strip_size(model) > 1 ? model : NULL;
}

enum { ANY_STRIDES = 1, RAISES = 2, AS_FUSED = 4 };

NDX_INLINE bool map_flat(void *context, const int32_t *args, const ndx_strip *const *all,
                         const ndx_strip *model, npy_intp *strides) {
    ndx_strip *made = ndx_strip_at(context, args[0]);
    int traits = args[5], count = args[6];
    npy_intp size = ndx_strip_size(model);
    char *data[MAX_OPERANDS];
    if (!ndx_loop_spends(context, (double)size, traits & AS_FUSED) ||
        !ndx_strip_make(made, (ndx_dtype)args[1], model->ndim, model->axes))
        return false;
    for (int k = 0; k < count; k++) data[k] = all[k]->data;
    data[count] = made->data;
    strides[count] = made->axes[made->ndim - 1].stride;
    inner_loop loop = loop_at(context, args + 3);
    loop.function(data, &size, strides, loop.data);
    return has_no_error();
}

/* result, dtype, a strip to update or -1, ufunc (-1 for `where`), loop, traits, count, operands.
 * A loop may have the same bits for ANY_STRIDES, and the same AS_FUSED. */
bool ndx_help_map(void *context, const int32_t *args) {
    ndx_strip *made = ndx_strip_at(context, args[0]);
    const ndx_strip *target = args[2] < 0 ? NULL : ndx_strip_at(context, args[2]), *all[MAX_OPERANDS];
    int traits = args[5], count = args[6];
    number rooms[MAX_OPERANDS];
    bool direct = target && !(traits & RAISES);
    for (int k = 0; k < count; k++) {
        const ndx_strip *x = all[k] = operand_at(context, args + 7 + (ptrdiff_t)2 * k, &rooms[k]);
        direct = direct && (!x->ndim || is_same_view(x, target) || !ndx_strips_may_overlap(x, target));
    }
    if (target &&
        (!can_write(context, target, traits & AS_FUSED) || (!direct && !(traits & (ANY_STRIDES | RAISES)))))
        return false;
    npy_intp strides[MAX_OPERANDS];
    const ndx_strip *model = target || args[3] < 0 ? NULL : flat_model(count, all, strides);
    if (model) return map_flat(context, args, all, model, strides);
    int order = target ? 1 : order_for(count, all);
    if (!order) return false;
    for (int k = 0; order < 0 && k < count; k++) all[k] = turned(all[k], &rooms[k].strip);
    if (!direct && !make_result(context, made, (ndx_dtype)args[1], count, all, traits & AS_FUSED))
        return false;
    all[count] = direct ? target : made;
    walk w;
    if (!plan(&w, count + 1, all)) return false;
    if (!all[count]->ndim) w.strides[0][count] = ndx_itemsize((ndx_dtype)args[1]);
    /* NumPy may update from the end, and gives a single element no stride. */
    if (!(traits & ANY_STRIDES) && direct && (w.strides[0][count] < 0 || w.lengths[0] == 1)) return false;
    if (!(traits & ANY_STRIDES) && all[count]->ndim > 1)
        for (int k = 0; k <= count; k++)
            if (w.ndim > 1 || !ndx_strip_is_contiguous(all[k])) return false;
    run(&w, args[3] < 0 ? sized(where_loop, all[count]) : loop_at(context, args + 3));
    if (order < 0) ndx_strip_turn(made);
    return has_no_error() && (direct || !target || copy(target, made));
}

static bool cast(void *context, ndx_strip *out, ndx_dtype dtype, const ndx_strip *x) {
    ndx_strip spare = {0};
    if (!make_result(context, out, dtype, 1, &x, true)) return false;
    if (x->dtype == out->dtype) return copy(out, x);
    /* A kernel reads past the end, which only a block allows. */
    bool ok = ndx_strip_make(&spare, (ndx_dtype)x->dtype, x->ndim, x->axes) && copy(&spare, x);
    if (ok && ndx_strip_size(x))
        ndx_cast_kernels[x->dtype][out->dtype](out->data, (const void *[]){spare.data}, 0, ndx_strip_size(x));
    ndx_strip_clear(&spare);
    return ok;
}

enum { INTO_C_ORDER, ONLY_C_ORDER, ITS_OWN_ORDER };

/* result, dtype, array, order */
bool ndx_help_cast(void *context, const int32_t *args) {
    ndx_strip *out = ndx_strip_at(context, args[0]), room;
    const ndx_strip *x = ndx_strip_at(context, args[2]);
    bool turns = args[3] == ITS_OWN_ORDER && leaning(x) < 0 && ndx_strip_size(x);
    if (turns) x = turned(x, &room);
    if ((args[3] != INTO_C_ORDER && !is_in_c_order(x, true)) || !cast(context, out, (ndx_dtype)args[1], x))
        return false;
    if (turns) ndx_strip_turn(out);
    return true;
}

/* target, operand */
bool ndx_help_assign(void *context, const int32_t *args) {
    number room;
    ndx_strip spare = {0};
    const ndx_strip *target = ndx_strip_at(context, args[0]), *x = operand_at(context, args + 1, &room);
    if (!can_write(context, target, true)) return false;
    if (!x->ndim || !ndx_strips_may_overlap(x, target)) return copy(target, x);
    if (is_same_view(x, target)) return true;
    /* Between vectors of other strides NumPy may make no copy, and so read what it has written. */
    if (target->ndim == 1 && x->axes[0].stride != target->axes[0].stride) return false;
    bool ok = make_result(context, &spare, (ndx_dtype)x->dtype, 1, &x, true) && copy(&spare, x) &&
              copy(target, &spare);
    ndx_strip_clear(&spare);
    return ok;
}

/* ---- Reductions ---- */

enum { KEEPS_AXES = 1, FROM_ZERO = 2, ANY_ORDER = 4 };

static void fold(inner_loop loop, char *out, char *in, npy_intp count, npy_intp stride, npy_intp inner,
                 int itemsize, bool from_zero) {
    if (from_zero)
        memset(out, 0, (size_t)(inner * itemsize));
    else
        memcpy(out, in, (size_t)(inner * itemsize)), in += stride, count--;
    if (inner == 1) {
        if (count) loop.function((char *[]){out, in, out}, &count, (npy_intp[]){0, stride, 0}, loop.data);
        return;
    }
    for (npy_intp k = 0; k < count; k++)
        loop.function((char *[]){out, in + k * stride, out}, &inner,
                      (npy_intp[]){itemsize, itemsize, itemsize}, loop.data);
}

/* Whether NumPy folds it in the order that it would fold a contiguous copy. It buffers a matrix with gaps. */
static bool folds_as_if_packed(const ndx_strip *x) {
    return x->ndim == 1 || ndx_strip_is_contiguous(x) ||
           (x->ndim == 2 && is_in_c_order(x, true) && x->axes[0].stride > 0 &&
            x->axes[1].stride == ndx_itemsize((ndx_dtype)x->dtype) && x->axes[1].length > 1 &&
            ndx_strip_size(x) <= NUMPY_BUFFER);
}

/* result, array, ufunc, loop, traits, the first axis to fold, the first after them */
bool ndx_help_reduce(void *context, const int32_t *args) {
    ndx_strip *out = ndx_strip_at(context, args[0]), spare = {0}, room;
    const ndx_strip *x = ndx_strip_at(context, args[1]);
    ndx_strip_axis axes[NDX_STRIP_AXES];
    int traits = args[4], ndim = 0, itemsize = ndx_itemsize((ndx_dtype)x->dtype);
    int64_t sizes[3] = {1, 1, 1}; /* before, along and after */
    bool turns = leaning(x) < 0;
    for (int axis = 0; axis < x->ndim; axis++) {
        int part = (axis >= args[5]) + (axis >= args[6]);
        sizes[turns ? 2 - part : part] *= x->axes[axis].length;
        if (part != 1 || traits & KEEPS_AXES) axes[ndim++].length = part == 1 ? 1 : x->axes[axis].length;
    }
    if (turns) x = turned(x, &room);
    int64_t size = sizes[0] * sizes[1] * sizes[2];
    if (!ndx_loop_spends(context, (double)size, false) || (!size && (x->ndim > 1 || !(traits & FROM_ZERO))) ||
        (ndim > 1 && !is_in_c_order(x, true)) ||
        (!(traits & ANY_ORDER) && (sizes[1] > NUMPY_BUFFER || !folds_as_if_packed(x))))
        return false;
    ndx_slot_at(context, NDX_FUEL)->integer -= 64;
    bool ok =
        (x->ndim == 1 || (x = packed(x, &spare))) && ndx_strip_make(out, (ndx_dtype)x->dtype, ndim, axes);
    int64_t row = sizes[2] * itemsize;
    for (int64_t k = 0; ok && k < sizes[0]; k++)
        fold(loop_at(context, args + 2), out->data + k * row, x->data + k * sizes[1] * row, sizes[1],
             x->ndim == 1 ? x->axes[0].stride : row, sizes[2], itemsize, traits & FROM_ZERO);
    ndx_strip_clear(&spare);
    return ok;
}

/* result, array, whether it is the largest that is wanted, whether that is for each row of a matrix */
bool ndx_help_arg_extreme(void *context, const int32_t *args) {
    ndx_strip *out = ndx_strip_at(context, args[0]), spare = {0};
    const ndx_strip *x = ndx_strip_at(context, args[1]);
    int64_t size = ndx_strip_size(x), rows = args[3] ? x->axes[0].length : 1;
    if (!size || !ndx_loop_spends(context, (double)size, false) ||
        !ndx_strip_make(out, NDX_I64, args[3], x->axes) || !(x = packed(x, &spare)))
        return false;
    PyArray_Descr *descriptor = (PyArray_Descr *)ndx_dtype_to_python((ndx_dtype)x->dtype);
    const PyArray_ArrFuncs *functions = PyDataType_GetArrFuncs(descriptor);
    for (int64_t k = 0, length = size / rows; k < rows; k++)
        (args[2] ? functions->argmax
                 : functions->argmin)(x->data + k * length * ndx_itemsize((ndx_dtype)x->dtype), length,
                                      (npy_intp *)out->data + k, NULL);
    Py_DECREF(descriptor);
    ndx_strip_clear(&spare);
    return true;
}

/* ---- Products ---- */

static bool dot_of_vectors(ndx_strip *out, const ndx_strip *x, const ndx_strip *y, bool packs) {
    ndx_strip spares[2];
    spares[0].owner = spares[1].owner = NULL;
    if (packs && x->axes[0].stride <= 0) x = packed(x, &spares[0]);
    if (packs && y->axes[0].stride <= 0) y = packed(y, &spares[1]);
    if (x && y) {
        PyArray_Descr *descriptor = (PyArray_Descr *)ndx_dtype_to_python((ndx_dtype)x->dtype);
        PyDataType_GetArrFuncs(descriptor)
            ->dotfunc(x->data, x->axes[0].stride, y->data, y->axes[0].stride, out->data, x->axes[0].length,
                      NULL);
        Py_DECREF(descriptor);
    }
    ndx_strip_clear(&spares[0]), ndx_strip_clear(&spares[1]);
    return x && y;
}

/* result, two arrays of one or two axes, matmul, its loop, whether it is `dot` */
bool ndx_help_product(void *context, const int32_t *args) {
    ndx_strip *out = ndx_strip_at(context, args[0]);
    const ndx_strip *x = ndx_strip_at(context, args[1]), *y = ndx_strip_at(context, args[2]);
    const ndx_strip_axis none = {1, 0}, along = x->axes[x->ndim - 1], down = y->axes[0];
    const ndx_strip_axis rows = x->ndim > 1 ? x->axes[0] : none, columns = y->ndim > 1 ? y->axes[1] : none;
    bool is_dot = args[5], vectors = x->ndim + y->ndim == 2;
    double size = (double)rows.length * (double)columns.length;
    if (along.length != down.length || !ndx_loop_spends(context, size, false)) return false;
    if (ndx_is_large_product(x->ndim, y->ndim, size * (double)along.length))
        return ((ndx_loop_state *)context)->met_large_work = true, false;
    ndx_slot_at(context, NDX_FUEL)->integer -= 16 + (int64_t)size * along.length / 64;
    if (!ndx_strip_make(out, (ndx_dtype)x->dtype, x->ndim + y->ndim - 2,
                        x->ndim > 1 ? (const ndx_strip_axis[]){rows, columns} : &columns))
        return false;
    if (vectors && is_dot && along.length == 1 && ndx_dtype_is((ndx_dtype)x->dtype, NDX_INEXACT))
        return false; /* NumPy takes them for scalars */
    if (vectors) return dot_of_vectors(out, x, y, is_dot);
    /* Only then is `dot` sure to ask the same of BLAS as `matmul` does. */
    if (is_dot &&
        (!ndx_strip_is_contiguous(x) || !ndx_strip_is_contiguous(y) || x->data == y->data ||
         along.length < 2 || (x->ndim > 1 && rows.length < 2) || (y->ndim > 1 && columns.length < 2)))
        return false;
    npy_intp lengths[] = {1, rows.length, along.length, columns.length};
    npy_intp strides[] = {0,
                          0,
                          0,
                          rows.stride,
                          along.stride,
                          down.stride,
                          columns.stride,
                          x->ndim > 1 ? out->axes[0].stride : 0,
                          y->ndim > 1 ? out->axes[out->ndim - 1].stride : 0};
    inner_loop loop = loop_at(context, args + 3);
    loop.function((char *[]){x->data, y->data, out->data}, lengths, strides, loop.data);
    return has_no_error();
}
