#include "python/fuse/small.h"

#include "engine/table/tuning.h"
#include "python/interop/gate.h"

int64_t ndx_fuse_savings;

enum { MAP_SAVING = 16, SCALAR_SAVING = 1 };

/* The host's lock guards these: two operands, the result, and whether its elements are finite. */
static _Alignas(64) char rooms[4][NDX_DIRECT_SIZE * sizeof(double) + NDX_SLACK];

static bool is_small(int64_t size) {
    return size > 0 && size < ndx_min(2 * ndx_fuse_threshold, NDX_DIRECT_SIZE);
}

/* False with an exception, too. */
NDX_INLINE bool is_quiet(void) { return ndx_gate_is_quiet() || ndx_gate_inspect(NULL, 0) == NDX_ADMITTED; }

/* The dtype of an aligned ndarray of one or two axes, if there are short cuts for it. */
NDX_INLINE ndx_dtype small_dtype(PyObject *object) {
    PyArrayObject *a = (PyArrayObject *)object;
    if (PyArray_NDIM(a) < 1 || PyArray_NDIM(a) > 2 || !PyArray_ISALIGNED(a)) return NDX_NO_DTYPE;
    ndx_dtype dtype = ndx_fusable_dtype(PyArray_DESCR(a));
    return dtype == NDX_F64 || dtype == NDX_F32 || dtype == NDX_I64 || dtype == NDX_I32 ? dtype
                                                                                        : NDX_NO_DTYPE;
}

static bool has_short_cut(ndx_op op, bool floats) {
    switch (op) {
    case NDX_OP_add:
    case NDX_OP_subtract:
    case NDX_OP_multiply:
    case NDX_OP_negative:
    case NDX_OP_square:
    case NDX_OP_abs: return true;
    case NDX_OP_divide:
    case NDX_OP_sqrt: return floats;
    default: return ndx_ops[op].rule == NDX_COMPARE;
    }
}

/* A number that leaves the arrays' dtype as it is, and fits it. */
static bool read_number(PyObject *object, ndx_dtype dtype, char *room) {
    union {
        double f64;
        float f32;
        int64_t i64;
        int32_t i32;
    } item;
    PyTypeObject *type = Py_TYPE(object);
    bool floats = dtype == NDX_F64 || dtype == NDX_F32;
    int overflow = 0;
    if (type == &PyLong_Type) {
        item.i64 = PyLong_AsLongLongAndOverflow(object, &overflow);
        if (overflow || item.i64 != (int32_t)item.i64) return false;
        if (dtype == NDX_I32) item.i32 = (int32_t)item.i64;
        if (floats) item.f64 = (double)item.i64;
    } else if ((type == &PyFloat_Type && floats) || (type == &PyDoubleArrType_Type && dtype == NDX_F64)) {
        item.f64 = PyFloat_AS_DOUBLE(object);
    } else if (type == &PyFloatArrType_Type && floats) {
        item.f64 = PyArrayScalar_VAL(object, Float);
    } else {
        return false;
    }
    if (dtype == NDX_F32 && !isfinite(item.f32 = (float)item.f64)) return false;
    ndx_splat_item(room, &item, ndx_itemsize(dtype));
    return true;
}

typedef struct {
    int ndim;
    npy_intp dims[2]; /* a vector is one row */
} extent;

/* Broadcasts the extent with an array's. */
static bool widen(extent *e, PyArrayObject *a) {
    int ndim = PyArray_NDIM(a);
    for (int axis = 0; axis < ndim; axis++) {
        npy_intp length = PyArray_DIM(a, axis), *own = &e->dims[2 - ndim + axis];
        if (*own == 1) *own = length;
        if (length != 1 && length != *own) return false;
    }
    e->ndim = (int)ndx_max(e->ndim, ndim);
    return true;
}

static ndx_grid grid_of(PyArrayObject *a) {
    int last = PyArray_NDIM(a) - 1;
    return (ndx_grid){PyArray_BYTES(a), last && PyArray_DIM(a, 0) > 1 ? PyArray_STRIDE(a, 0) : 0,
                      PyArray_DIM(a, last) > 1 ? PyArray_STRIDE(a, last) : 0};
}

static void copy(ndx_grid to, ndx_grid from, const extent *e, int itemsize) {
    if (e->dims[0] == 1 && to.column_stride == itemsize && from.column_stride == itemsize)
        memcpy(to.data, from.data, (size_t)(e->dims[1] * itemsize));
    else
        ndx_copy_grid(to, from, e->dims[0], e->dims[1], itemsize);
}

static ndx_grid packed(char *data, const extent *e, int itemsize) {
    return (ndx_grid){data, e->dims[1] * itemsize, itemsize};
}

static bool has_extent(PyArrayObject *a, const extent *e) {
    return PyArray_NDIM(a) == e->ndim && PyArray_DIM(a, e->ndim - 1) == e->dims[1] &&
           (e->ndim == 1 || PyArray_DIM(a, 0) == e->dims[0]);
}

/* Whether no two of its elements share memory. */
static bool is_spread(ndx_grid g, const extent *e) {
    int64_t down = ndx_magnitude(g.row_stride), across = ndx_magnitude(g.column_stride);
    if (e->dims[0] == 1 || e->dims[1] == 1) return down || across || e->dims[0] == e->dims[1];
    return down && across && (down >= across * e->dims[1] || across >= down * e->dims[0]);
}

/* An operand that has died, kept to be the next result of its kind. */
static PyObject *spare;

static void keep_as_spare(PyObject *object) {
    PyArrayObject *a = (PyArrayObject *)object;
    if (PyArray_CheckExact(object) && PyArray_CHKFLAGS(a, NPY_ARRAY_OWNDATA | NPY_ARRAY_CARRAY) &&
        !PyArray_BASE(a) && !((PyArrayObject_fields *)a)->weakreflist)
        Py_XSETREF(spare, Py_NewRef(object));
}

static PyObject *new_result(ndx_dtype dtype, const extent *e) {
    PyObject *result = spare;
    if (result && Py_REFCNT(result) == 1 && has_extent((PyArrayObject *)result, e) &&
        small_dtype(result) == dtype) {
        spare = NULL;
        return result;
    }
    return PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)ndx_dtype_to_python(dtype), e->ndim,
                                (npy_intp *)e->dims + 2 - e->ndim, NULL, NULL, 0, NULL);
}

/* The operands of a kernel, each a run of elements or a splat. Those in the rooms have slack after them. */
typedef struct {
    ndx_map_kernel *kernel;
    ndx_dtype dtype, made;
    const void *in[2];
    unsigned splat;
} task;

static bool run_whole(const task *t, char *out, int64_t n) {
    t->kernel(out, t->in, t->splat, n);
    if (t->made != NDX_F64 && t->made != NDX_F32) return true;
    ndx_op_kernels[NDX_OP_isfinite][t->made](rooms[3], (const void *[]){out}, 0, n);
    return !memchr(rooms[3], 0, (size_t)n);
}

/* False unless every result is finite. NumPy's memory has no slack, so the last elements go through the
 * rooms. */
static bool run(task *t, int arity, char *out, int64_t n) {
    int64_t whole = n < 4 * NDX_WHOLE ? 0 : n / NDX_WHOLE * NDX_WHOLE, rest = n - whole;
    int64_t itemsize = ndx_itemsize(t->dtype), made = ndx_itemsize(t->made);
    if (whole && !run_whole(t, out, whole)) return false;
    if (!rest) return true;
    for (int k = 0; k < arity; k++) {
        if (t->splat >> k & 1) continue;
        const char *from = (const char *)t->in[k] + whole * itemsize;
        t->in[k] = t->in[k] == rooms[k] ? from : memcpy(rooms[k], from, (size_t)(rest * itemsize));
    }
    char *last = rooms[2] + whole * made;
    if (!run_whole(t, last, rest)) return false;
    if (out != rooms[2]) memcpy(out + whole * made, last, (size_t)(rest * made));
    return true;
}

static bool gather(task *t, int k, PyObject *object, const extent *e, bool sets_layout) {
    t->in[k] = rooms[k];
    if (!PyArray_CheckExact(object)) return t->splat |= 1U << k, read_number(object, t->dtype, rooms[k]);
    PyArrayObject *a = (PyArrayObject *)object;
    ndx_grid from = grid_of(a);
    /* NumPy would lay the result out by columns. */
    if (sets_layout && from.row_stride && ndx_magnitude(from.row_stride) < ndx_magnitude(from.column_stride))
        return false;
    if (PyArray_IS_C_CONTIGUOUS(a) && ndx_ndarray_size(object) == e->dims[0] * e->dims[1])
        t->in[k] = from.data;
    else
        copy(packed(rooms[k], e, ndx_itemsize(t->dtype)), from, e, ndx_itemsize(t->dtype));
    return true;
}

static bool can_write(PyObject *out, ndx_dtype dtype, const extent *e) {
    PyArrayObject *a = (PyArrayObject *)out;
    return PyArray_CheckExact(out) && small_dtype(out) == dtype && ndx_is_freely_writable(a) &&
           has_extent(a, e) && is_spread(grid_of(a), e) && !ndx_region_reads(out);
}

PyObject *ndx_small_map(const ndx_mapping *how, PyObject *const *args) {
    ndx_op op = how->op == NDX_OP_pow && ndx_is_two(args[1]) ? NDX_OP_square : how->op;
    int arity = ndx_ops[op].arity;
    ndx_dtype dtype = NDX_NO_DTYPE;
    extent e = {0, {1, 1}};
    for (int k = 0; k < arity; k++) {
        if (!PyArray_CheckExact(args[k])) continue;
        ndx_dtype own = small_dtype(args[k]);
        if (own == NDX_NO_DTYPE || (e.ndim && own != dtype) || !widen(&e, (PyArrayObject *)args[k]))
            return NULL;
        dtype = own;
    }
    bool floats = dtype == NDX_F64 || dtype == NDX_F32;
    if (dtype == NDX_NO_DTYPE || !is_small(e.dims[0]) || !is_small(e.dims[1]) ||
        !is_small(e.dims[0] * e.dims[1]) || !has_short_cut(op, floats) || !is_quiet())
        return NULL;
    task t = {ndx_op_kernels[op][dtype], dtype, ndx_op_result_dtype(op, dtype), {0}, 0};
    assert(t.made != NDX_NO_DTYPE);
    if (how->out && !can_write(how->out, t.made, &e)) return NULL;

    PyObject *result = how->out ? Py_NewRef(how->out) : new_result(t.made, &e);
    bool ok = result;
    for (int k = 0; ok && k < arity; k++) ok = gather(&t, k, args[k], &e, !how->out);
    if (!ok || !run(&t, arity, how->out ? rooms[2] : PyArray_BYTES((PyArrayObject *)result),
                    e.dims[0] * e.dims[1])) {
        Py_XDECREF(result);
        return NULL;
    }
    int itemsize = ndx_itemsize(t.made);
    if (how->out) copy(grid_of((PyArrayObject *)result), packed(rooms[2], &e, itemsize), &e, itemsize);
    for (int k = 0; k < arity; k++)
        if (how->dying >> k & 1 && args[k] != result) keep_as_spare(args[k]);
    ndx_fuse_savings += MAP_SAVING;
    return result;
}

PyObject *ndx_small_scalars(ndx_op op, PyObject *x, PyObject *y) {
    bool first = Py_IS_TYPE(x, &PyDoubleArrType_Type), second = Py_IS_TYPE(y, &PyDoubleArrType_Type);
    if (!(first ? second || PyFloat_CheckExact(y) : second && PyFloat_CheckExact(x))) return NULL;
    double a = PyFloat_AS_DOUBLE(x), b = PyFloat_AS_DOUBLE(y), result;
    switch (op) {
    case NDX_OP_add: result = a + b; break;
    case NDX_OP_subtract: result = a - b; break;
    case NDX_OP_multiply: result = a * b; break;
    case NDX_OP_divide: result = a / b; break;
    default: return NULL;
    }
    ndx_fuse_savings += SCALAR_SAVING;
    PyObject *scalar =
        isnormal(result) ? ndx_numpy_double(result) : NULL; /* of which no errstate asks to hear */
    if (!scalar) PyErr_Clear();
    return scalar;
}

PyObject *ndx_small_dot(PyObject *x, PyObject *y, bool packs) {
    PyArrayObject *both[] = {(PyArrayObject *)x, (PyArrayObject *)y};
    if (!PyArray_CheckExact(x) || !PyArray_CheckExact(y) || PyArray_NDIM(both[0]) != 1 ||
        PyArray_NDIM(both[1]) != 1)
        return NULL;
    ndx_dtype dtype = small_dtype(x);
    extent e = {1, {1, PyArray_DIM(both[0], 0)}};
    if ((dtype != NDX_F64 && dtype != NDX_F32) || small_dtype(y) != dtype || !has_extent(both[1], &e) ||
        (packs && e.dims[1] < 2) || !is_small(e.dims[1] + 1) || !is_quiet())
        return NULL;
    int itemsize = ndx_itemsize(dtype);
    ndx_grid grids[] = {grid_of(both[0]), grid_of(both[1])};
    for (int k = 0; packs && k < 2; k++) {
        if (grids[k].column_stride > 0) continue;
        copy(packed(rooms[k], &e, itemsize), grids[k], &e, itemsize);
        grids[k] = packed(rooms[k], &e, itemsize);
    }
    union {
        double f64;
        float f32;
    } sum;
    PyArray_Descr *descriptor = PyArray_DESCR(both[0]);
    PyDataType_GetArrFuncs(descriptor)
        ->dotfunc(grids[0].data, grids[0].column_stride, grids[1].data, grids[1].column_stride, &sum,
                  e.dims[1], NULL);
    return isfinite(dtype == NDX_F64 ? sum.f64 : sum.f32) ? ndx_numpy_scalar((char *)&sum, descriptor) : NULL;
}
