#include "python/fuse/known.h"

#include "python/fuse/callees.h"
#include "python/fuse/moves.h"
#include "python/fuse/small.h"

typedef enum {
    MAP,
    REDUCE,
    MATMUL,
    DOT,
    OUTER,
    UFUNC_OUTER,
    CLIP,
    SUBSTITUTE,
    COPY, /* in the order that the detail names */
    ASTYPE,
    MOVE,    /* one of moves.h */
    DRAW,    /* a method of one of NumPy's generators, which may have a substitute */
    ASARRAY, /* from here on, the engine computes nothing */
    VIEW,    /* gives a view of its first argument without reading it */
    RESHAPE, /* likewise, if that is contiguous */
    LAYOUT,  /* uses only the layout of its first argument */
    PURE,
    KEEPS, /* pure, whatever its arguments are */
    KIND_COUNT
} known_kind;

enum { AXIS, KEEPDIMS, DDOF, DTYPE, OUT, OPTION_COUNT };

static const char *const option_names[OPTION_COUNT] = {"axis", "keepdims", "ddof", "dtype", "out"};

static const struct {
    const char *name;
    int operands; /* positional; a mapping has its arity */
    int second;   /* the option that may follow them by position, or -1 */
    int options;  /* by name, as bits */
} kinds[KIND_COUNT] = {
    [MAP] = {"map", 0, OUT, 1 << OUT}, [REDUCE] = {"reduce", 1, AXIS, 1 << AXIS | 1 << KEEPDIMS | 1 << DDOF},
    [MATMUL] = {"matmul", 2, -1, 0},   [DOT] = {"dot", 2, -1, 0},
    [OUTER] = {"outer", 2, -1, 0},     [UFUNC_OUTER] = {"ufunc.outer", 2, -1, 0},
    [CLIP] = {"clip", 3, -1, 0},       [SUBSTITUTE] = {"substitute", 0, -1, 0},
    [COPY] = {"copy", 1, -1, 0},       [ASTYPE] = {"astype", 2, -1, 0},
    [MOVE] = {"move", 0, -1, 0},       [ASARRAY] = {"asarray", 1, DTYPE, 1 << DTYPE},
    [VIEW] = {"view", 1, -1, 0},       [RESHAPE] = {"reshape", 1, -1, 0},
    [LAYOUT] = {"layout", 1, -1, 0},   [PURE] = {"pure", 0, -1, 0},
    [KEEPS] = {"keeps", 0, -1, 0},     [DRAW] = {"draw", 0, -1, 0},
};

struct ndx_known {
    const void *key;
    PyObject *function;
    known_kind kind;
    int detail, positional;
    bool is_method, is_ufunc;
    PyObject *substitute, *name;
};

enum { TABLE_SIZE = 2048 };
static ndx_known table[TABLE_SIZE];
static int table_count;

static ndx_known *slot_for(PyObject *function) {
    const void *key = PyCFunction_CheckExact(function) ? (void *)((PyCFunctionObject *)function)->m_ml
                      : Py_IS_TYPE(function, &PyMethodDescr_Type)
                          ? (void *)((PyMethodDescrObject *)function)->d_method
                          : (void *)function;
    size_t k = (size_t)(((uint64_t)(uintptr_t)key * 0x9E3779B97F4A7C15U) >> 53);
    while (table[k].key && table[k].key != key) k = (k + 1) % TABLE_SIZE;
    return &table[k];
}

static bool is_of_static_type(PyObject *object) {
    return !PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_HEAPTYPE);
}

const ndx_known *ndx_known_for(PyObject *function) {
    if (PyMethod_Check(function)) {
        const ndx_known *method =
            is_of_static_type(PyMethod_GET_SELF(function)) ? slot_for(PyMethod_GET_FUNCTION(function)) : NULL;
        return method && method->kind == DRAW ? method : NULL;
    }
    const ndx_known *known = slot_for(function);
    return known->key ? known : NULL;
}

bool ndx_known_computes(const ndx_known *known) { return known->kind < COPY; }

bool ndx_known_sums(const ndx_known *known) { return known->kind == PURE && known->detail == '+'; }

bool ndx_known_takes_parts(const ndx_known *known) { return known->kind == MOVE && !ndx_observer_checks; }

static int find_detail(known_kind kind, const char *detail) {
    if (kind == MOVE) return ndx_move_named(detail);
    for (int op = 0; kind == MAP && op < NDX_OP_COUNT; op++)
        if (strcmp(ndx_ops[op].name, detail) == 0) return op;
    for (int k = 0; kind == REDUCE && k < NDX_WORK_REDUCTIONS; k++)
        if (strcmp(ndx_reduction_names[k], detail) == 0) return k;
    return kind == MAP || kind == REDUCE ? -1 : detail[0];
}

bool ndx_know(PyObject *function, const char *kind, const char *detail, int positional) {
    known_kind k = 0;
    while (k < KIND_COUNT && strcmp(kinds[k].name, kind) != 0) k++;
    int found = k < KIND_COUNT ? find_detail(k, detail) : -1;
    if (found < 0 || table_count == TABLE_SIZE / 2) {
        PyErr_Format(PyExc_ValueError, "cannot know %R as %s %s", function, kind, detail);
        return false;
    }
    ndx_known *slot = slot_for(function);
    if (slot->key) return true;
    bool is_method = Py_IS_TYPE(function, &PyMethodDescr_Type);
    const void *key = is_method                          ? (void *)((PyMethodDescrObject *)function)->d_method
                      : PyCFunction_CheckExact(function) ? (void *)((PyCFunctionObject *)function)->m_ml
                                                         : (void *)function;
    *slot = (ndx_known){key,
                        Py_NewRef(function),
                        k,
                        found,
                        positional,
                        is_method,
                        strcmp(Py_TYPE(function)->tp_name, "numpy.ufunc") == 0,
                        NULL,
                        NULL};
    table_count++;
    return true;
}

bool ndx_know_substitute(PyObject *function, const char *kind, PyObject *substitute, int positional) {
    PyObject *name = PyObject_GetAttrString(function, "__name__");
    bool ok = name && PyUnicode_AsUTF8(name) && ndx_know(function, kind, "", positional);
    if (ok) {
        Py_XSETREF(slot_for(function)->substitute, Py_NewRef(substitute));
        Py_XSETREF(slot_for(function)->name, Py_NewRef(name));
    }
    Py_XDECREF(name);
    return ok;
}

/* ---- The engine's answer. NULL with no exception declines. ---- */

static int option_named(PyObject *name) {
    int option = 0;
    while (option < OPTION_COUNT && PyUnicode_CompareWithASCIIString(name, option_names[option]) != 0)
        option++;
    return option;
}

static bool read_options(const ndx_known *known, PyObject *const *args, Py_ssize_t count, PyObject *names,
                         PyObject **options) {
    int operands = known->kind == MAP ? ndx_ops[known->detail].arity : kinds[known->kind].operands;
    int second = kinds[known->kind].second;
    if (count < operands || count > operands + (second >= 0)) return false;
    if (count > operands) options[second] = args[operands];
    for (Py_ssize_t k = 0; names && k < PyTuple_GET_SIZE(names); k++) {
        int option = option_named(PyTuple_GET_ITEM(names, k));
        if (!(kinds[known->kind].options >> option & 1) || options[option]) return false;
        options[option] = args[count + k];
    }
    if (options[DDOF] && known->detail != NDX_WORK_VAR && known->detail != NDX_WORK_STD) return false;
    return !options[OUT] || (known->is_ufunc && !ndx_observer_checks);
}

static PyObject *as_array(PyObject *x, PyObject *dtype) {
    if (!ndx_boxed(x)) return NULL;
    PyObject *own = ndx_dtype_to_python(ndx_boxed(x)->dtype);
    bool same = !dtype || dtype == Py_None || dtype == own ||
                dtype == (PyObject *)((PyArray_Descr *)own)->typeobj ||
                (dtype == (PyObject *)&PyFloat_Type && ndx_boxed(x)->dtype == NDX_F64);
    Py_DECREF(own);
    return same ? Py_NewRef(x) : NULL;
}

/* Whether the product of the arguments' sizes is so small that nothing need be read. */
static bool is_tiny(PyObject *const *args, Py_ssize_t count) {
    double bound = 1;
    for (Py_ssize_t k = 0; k < count; k++) {
        if (ndx_is_box(args[k])) return false;
        if (PyArray_CheckExact(args[k])) bound *= (double)ndx_ndarray_size(args[k]);
    }
    return bound < (double)ndx_fuse_threshold;
}

static PyObject *short_cut(const ndx_known *known, PyObject *const *args, Py_ssize_t count, ndx_site site) {
    if (known->kind == MAP && site.weight && count == ndx_ops[known->detail].arity && !ndx_observer_checks)
        return ndx_small_map(&(ndx_mapping){.op = known->detail}, args);
    bool is_product = (known->kind == DOT || known->kind == MATMUL) && count == 2;
    return is_product ? ndx_small_dot(args[0], args[1], known->kind == DOT) : NULL;
}

static PyObject *compute(const ndx_known *known, PyObject *const *args, Py_ssize_t count, PyObject *names,
                         ndx_site site) {
    if (known->kind == MOVE) return ndx_work_move(known->detail, args, count, names, site);
    PyObject *options[OPTION_COUNT + 1] = {0}, *quick = names || ndx_region_defers
                                                            ? NULL
                                                            : short_cut(known, args, count, site);
    if (quick || PyErr_Occurred()) return quick;
    if (is_tiny(args, count) || !read_options(known, args, count, names, options)) return NULL;
    switch (known->kind) {
    case MAP:
        if (!known->is_ufunc && ndx_size_of(args[0]) < 0) return NULL;
        return ndx_work_map(&(ndx_mapping){known->detail, {.weight = site.weight}, false, options[OUT], 0},
                            args);
    case REDUCE:
        return ndx_work_reduce(known->detail, args[0], options[AXIS], options[KEEPDIMS], options[DDOF]);
    case MATMUL: return ndx_work_product(args[0], args[1], false);
    case DOT: return ndx_work_product(args[0], args[1], true);
    case OUTER: return ndx_work_outer(NDX_OP_multiply, args[0], args[1], true, site);
    case CLIP: return ndx_work_clip(args[0], args[1], args[2]);
    case COPY: return ndx_work_copy(args[0], NULL, (char)known->detail, site);
    case ASTYPE: return ndx_work_copy(args[0], args[1], 'K', site);
    case ASARRAY: return as_array(args[0], options[DTYPE]);
    default: return NULL;
    }
}

static PyObject *ufunc_outer(PyObject *const *args, Py_ssize_t count, PyObject *names, ndx_site site) {
    const ndx_known *ufunc = count == 3 && !names ? ndx_known_for(args[0]) : NULL;
    return ufunc && ufunc->kind == MAP ? ndx_work_outer(ufunc->detail, args[1], args[2], false, site) : NULL;
}

/* ---- NumPy's answer ---- */

static Py_ssize_t total(Py_ssize_t count, PyObject *names) {
    return count + (names ? PyTuple_GET_SIZE(names) : 0);
}

static bool writes(PyObject *name) {
    return PyUnicode_CompareWithASCIIString(name, "out") == 0 ||
           PyUnicode_CompareWithASCIIString(name, "overwrite_input") == 0;
}

static bool is_pure(const ndx_known *known, PyObject *const *args, Py_ssize_t count, PyObject *names) {
    if (known->kind == KEEPS) return true;
    if (count > known->positional) return false;
    if (known->kind == DRAW && (!count || !is_of_static_type(args[0]))) return false;
    for (Py_ssize_t k = known->kind == UFUNC_OUTER || known->kind == DRAW; k < total(count, names); k++) {
        bool only_named = known->kind == LAYOUT && PyType_CheckExact(args[k]); /* as to isinstance */
        if (!ndx_is_box(args[k]) && !only_named && !ndx_is_plain(args[k])) return false;
        if (k >= count && writes(PyTuple_GET_ITEM(names, k - count))) return false;
    }
    return true;
}

/* The product of the positive integers among the arguments and in their tuples, which bounds a draw's size.
 */
static double size_bound(PyObject *const *args, Py_ssize_t count, bool outermost) {
    double bound = 1;
    for (Py_ssize_t k = 0; k < count; k++) {
        int64_t value;
        if (ndx_read_integer(args[k], &value))
            bound *= (double)ndx_max(value, 1);
        else if (outermost && (PyTuple_CheckExact(args[k]) || PyList_CheckExact(args[k])))
            bound *= size_bound(PySequence_Fast_ITEMS(args[k]), PySequence_Fast_GET_SIZE(args[k]), false);
    }
    return bound;
}

static PyObject *substitute(const ndx_known *known, PyObject *const *args, Py_ssize_t count,
                            PyObject *names) {
    int64_t size = 0;
    if (known->kind != DRAW)
        for (Py_ssize_t k = 0; k < total(count, names); k++) size = ndx_max(size, ndx_size_of(args[k]));
    else if (!ndx_observer_checks) /* a draw cannot be repeated */
        size = (int64_t)fmin(size_bound(args, total(count, names), true), 0x1p60);
    if (size < 4 * ndx_fuse_threshold || !known->substitute || !is_pure(known, args, count, names))
        return NULL;
    return ndx_work_substitute(known->substitute, PyUnicode_AsUTF8(known->name), size, args, count, names);
}

static bool suits_stand_in(const ndx_known *known, PyObject *const *args, Py_ssize_t count, PyObject *names) {
    if (known->kind < VIEW || known->kind > LAYOUT || !count || !ndx_boxed(args[0])) return false;
    for (Py_ssize_t k = 1; k < total(count, names); k++)
        if (ndx_is_box(args[k])) return false;
    return known->kind != RESHAPE || (!names && ndx_boxed(args[0])->flags & NDX_CONTIGUOUS);
}

static PyObject *on_stand_in(PyObject *function, PyObject **args, Py_ssize_t count, PyObject *names) {
    PyObject *box = args[0], *stand_in = ndx_box_stand_in(box);
    if (!stand_in) return NULL;
    args[0] = stand_in;
    PyObject *answer =
        ndx_box_answer(box, stand_in, PyObject_Vectorcall(function, args, (size_t)count, names));
    args[0] = box;
    /* The traceback could lead to the stand-in, so NumPy raises again with the real array. */
    if (!answer && PyErr_ExceptionMatches(PyExc_Exception) && !PyErr_ExceptionMatches(PyExc_MemoryError))
        PyErr_Clear();
    return answer;
}

PyObject *ndx_checked(PyObject *result, PyObject *function, PyObject **args, Py_ssize_t count,
                      PyObject *names) {
    PyObject *real = ndx_real_object(result, "value needed");
    bool ok = real && ndx_make_real(total(count, names), args, (ndx_cause){"value needed", NULL}) &&
              ndx_observe_check(function, args, count, names, real);
    Py_SETREF(result, ok ? Py_NewRef(real) : NULL);
    return result;
}

NDX_INLINE bool before_reads(PyObject *const *args, Py_ssize_t count) {
    for (Py_ssize_t k = 0; ndx_region_defers && k < count; k++)
        if (!ndx_before_read(args[k])) return false;
    return true;
}

PyObject *ndx_call_unfollowed(const ndx_known *known, PyObject *function, PyObject **args, Py_ssize_t count,
                              PyObject *names, ndx_site site) {
    bool pure = false;
    if (known) {
        /* A bound method's object counts as its first argument. */
        bool bound = known->is_method ? PyCFunction_CheckExact(function) : PyMethod_Check(function);
        PyObject **all = args - bound;
        if (bound) all[0] = known->is_method ? PyCFunction_GET_SELF(function) : PyMethod_GET_SELF(function);
        if (known->kind != MAP && !before_reads(all, total(count + bound, names))) return NULL;
        PyObject *result = site.unfollowed && ndx_known_computes(known) ? NULL
                           : known->kind == UFUNC_OUTER ? ufunc_outer(all, count + bound, names, site)
                           : known->kind == SUBSTITUTE || known->kind == DRAW
                               ? substitute(known, all, count + bound, names)
                           : known->kind <= ASARRAY ? compute(known, all, count + bound, names, site)
                                                    : NULL;
        if (result && NDX_UNLIKELY(ndx_observer_checks))
            return ndx_checked(result, function, args, count, names);
        if (result || PyErr_Occurred() || (site.parts && !ndx_make_parts_real(count, args))) return result;
        if (known->kind == MAP && !before_reads(all, total(count + bound, names))) return NULL;
        pure = ndx_nothing_waits() || is_pure(known, all, count + bound, names);
        if (pure && !bound && suits_stand_in(known, args, count, names) &&
            ((result = on_stand_in(function, args, count, names)) || PyErr_Occurred()))
            return result;
    }
    if ((!pure && !ndx_barrier("unknown call", function)) ||
        !ndx_make_real(total(count, names), args, (ndx_cause){"NumPy call", function}))
        return NULL;
    if (site.unfollowed) return ndx_call_as_python_would(function, args, count, names);
    return PyObject_Vectorcall(function, args, (size_t)count | PY_VECTORCALL_ARGUMENTS_OFFSET, names);
}
