#include "python/fuse/hand.h"

#include "python/fuse/alike.h"
#include "python/fuse/callees.h"
#include "python/fuse/known.h"
#include "python/fuse/moves.h"
#include "python/fuse/small.h"

typedef struct {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    PyObject *object;
    PyObject *self; /* for a method of a box, the box; else NULL */
    ndx_grip grip;
    ndx_site site;
} hand;

static PyObject *hand_vectorcall(PyObject *self, PyObject *const *args, size_t count, PyObject *names);

enum { SPARE_HANDS = 16 };
static hand *spare[SPARE_HANDS];
static int spare_count;

PyObject *ndx_hand_new(PyObject *object, ndx_grip grip, ndx_site site) {
    hand *h = spare_count ? spare[--spare_count] : PyObject_Malloc(sizeof(hand));
    if (!h) return PyErr_NoMemory();
    PyObject_Init((PyObject *)h, &ndx_hand_type);
    h->vectorcall = hand_vectorcall;
    h->object = Py_NewRef(object);
    h->self = NULL;
    h->grip = grip;
    h->site = site;
    ndx_fuse_savings--;
    return (PyObject *)h;
}

static void hand_dealloc(PyObject *self) {
    hand *h = (hand *)self;
    PyObject *object = h->object, *box = h->self;
    if (spare_count < SPARE_HANDS)
        spare[spare_count++] = h;
    else
        PyObject_Free(h);
    Py_DECREF(object);
    Py_XDECREF(box);
}

/* Puts a result in a hand. Takes its reference. */
static PyObject *pass_on(PyObject *result, ndx_grip grip, ndx_site site) {
    if (result) Py_SETREF(result, ndx_hand_new(result, grip, site));
    return result;
}

/* The engine's result, as this version of the code may have it. Takes its reference. */
static PyObject *for_site(PyObject *result, ndx_site site) {
    if (result && !site.weight && ndx_is_box(result))
        Py_SETREF(result, Py_XNewRef(ndx_real_object(result, "value needed")));
    return result;
}

/* Readies two objects for an operation that Python or NumPy does. */
NDX_INLINE bool make_ready(PyObject **pair) {
    return ndx_barrier_for(pair[0]) && ndx_barrier_for(pair[1]) &&
           ((!ndx_is_box(pair[0]) && !ndx_is_box(pair[1])) ||
            ndx_make_real(2, pair, (ndx_cause){"value needed", NULL}));
}

static PyObject *checked_as(const char *name, PyObject *result, PyObject **args, Py_ssize_t count) {
    PyObject *module = PyImport_ImportModule("operator");
    PyObject *function = module ? PyObject_GetAttrString(module, name) : NULL;
    if (function)
        result = ndx_checked(result, function, args, count, NULL);
    else
        Py_CLEAR(result);
    Py_XDECREF(function);
    Py_XDECREF(module);
    return result;
}

/* ---- Operators ---- */

typedef struct {
    const char *name; /* in the module `operator` */
    ndx_op op;        /* NDX_OP_COUNT for a matrix product */
    binaryfunc plain, in_place;
} operator_row;

static bool is_array(PyObject *object) { return PyArray_CheckExact(object) || ndx_is_box(object); }

static PyObject *map(const hand *h, ndx_op op, bool watched, PyObject **args) {
    /* A number is never changed in place. */
    bool in_place = h->grip == NDX_HAND_UPDATES && is_array(args[0]) && !ndx_observer_checks;
    ndx_mapping how = {op, h->site, !watched, in_place ? args[0] : NULL, 0};
    if (h->site.weight && !ndx_observer_checks && !ndx_region_defers) {
        how.dying = (Py_REFCNT(args[0]) == 1) | (h->site.last && Py_REFCNT(args[1]) == 1) << 1;
        bool defers = ndx_may_defer(args[0], h->site) || ndx_may_defer(args[1], h->site);
        PyObject *result = defers ? ndx_defer_alike(&how, args) : ndx_small_map(&how, args);
        if (result || PyErr_Occurred()) return result;
    }
    return ndx_work_map(&how, args);
}

static PyObject *try_engine(const hand *h, const operator_row *row, PyObject **args) {
    bool watched = (h->site.left && is_array(args[0])) || (h->site.right && is_array(args[1]));
    if (row->op != NDX_OP_COUNT) return map(h, row->op, watched, args);
    if (!watched || !ndx_before_read(args[0]) || !ndx_before_read(args[1])) return NULL;
    PyObject *result = ndx_small_dot(args[0], args[1], false);
    return result || PyErr_Occurred() ? result : ndx_work_product(args[0], args[1], false);
}

/* Only light code has a hand on the right. */
static PyObject *binary(PyObject *left, PyObject *right, const operator_row *row) {
    bool reflected = !Py_IS_TYPE(left, &ndx_hand_type);
    const hand *h = (hand *)(reflected ? right : left);
    bool updates = h->grip == NDX_HAND_UPDATES;
    PyObject *args[] = {reflected ? left : h->object, reflected ? h->object : right};
    if (is_array(args[0]) || is_array(args[1])) {
        PyObject *result = try_engine(h, row, args);
        if (result && NDX_UNLIKELY(ndx_observer_checks)) {
            result = checked_as(row->name, result, args, 2);
            if (updates) Py_CLEAR(result); /* it is exact, and NumPy does the writing */
        }
        if (result || PyErr_Occurred()) return for_site(result, h->site);
    } else {
        PyObject *result = ndx_small_scalars(row->op, args[0], args[1]);
        if (result) return result;
    }
    if (!make_ready(args)) return NULL;
    if (updates && PyArray_CheckExact(args[0]) && !ndx_before_write(args[0])) return NULL;
    /* NumPy may write its result over an operand that has one reference, as a box's ndarray has. */
    Py_INCREF(args[0]), Py_INCREF(args[1]);
    PyObject *result = (updates ? row->in_place : row->plain)(args[0], args[1]);
    Py_DECREF(args[0]), Py_DECREF(args[1]);
    return result;
}

static PyObject *power(PyObject *x, PyObject *y) { return PyNumber_Power(x, y, Py_None); }
static PyObject *power_in_place(PyObject *x, PyObject *y) { return PyNumber_InPlacePower(x, y, Py_None); }

#define OPERATOR(name, op, Name)                                                                             \
    static PyObject *hand_##name(PyObject *self, PyObject *other) {                                          \
        static const operator_row row = {"__" #name "__", op, PyNumber_##Name, PyNumber_InPlace##Name};      \
        return binary(self, other, &row);                                                                    \
    }

OPERATOR(add, NDX_OP_add, Add)
OPERATOR(sub, NDX_OP_subtract, Subtract)
OPERATOR(mul, NDX_OP_multiply, Multiply)
OPERATOR(truediv, NDX_OP_divide, TrueDivide)
OPERATOR(floordiv, NDX_OP_floor_divide, FloorDivide)
OPERATOR(mod, NDX_OP_remainder, Remainder)
OPERATOR(and, NDX_OP_bitwise_and, And)
OPERATOR(or, NDX_OP_bitwise_or, Or)
OPERATOR(xor, NDX_OP_bitwise_xor, Xor)
OPERATOR(lshift, NDX_OP_bitwise_left_shift, Lshift)
OPERATOR(rshift, NDX_OP_bitwise_right_shift, Rshift)
OPERATOR(matmul, NDX_OP_COUNT, MatrixMultiply)

static PyObject *hand_pow(PyObject *self, PyObject *other, PyObject *modulus) {
    (void)modulus;
    static const operator_row row = {"pow", NDX_OP_pow, power, power_in_place};
    return binary(self, other, &row);
}

/* The engine's result of an operator that is exact or left to NumPy, and has no form in place. */
static PyObject *try_exact(const hand *h, const char *name, ndx_op op, PyObject **args) {
    PyObject *result = map(h, op, false, args);
    return result && ndx_observer_checks ? checked_as(name, result, args, ndx_ops[op].arity) : result;
}

static PyObject *hand_compare(PyObject *self, PyObject *other, int how) {
    static const char *const names[] = {"lt", "le", "eq", "ne", "gt", "ge"};
    static const ndx_op ops[] = {NDX_OP_less,      NDX_OP_less_equal, NDX_OP_equal,
                                 NDX_OP_not_equal, NDX_OP_greater,    NDX_OP_greater_equal};
    PyObject *args[] = {((hand *)self)->object, other};
    if (is_array(args[0]) || is_array(args[1])) {
        PyObject *result = try_exact((hand *)self, names[how], ops[how], args);
        if (result || PyErr_Occurred()) return result;
    }
    return make_ready(args) ? PyObject_RichCompare(args[0], args[1], how) : NULL;
}

static PyObject *unary(PyObject *self, const char *name, ndx_op op, unaryfunc plain) {
    PyObject *args[] = {((hand *)self)->object, Py_None};
    if (is_array(args[0])) {
        PyObject *result = try_exact((hand *)self, name, op, args);
        if (result || PyErr_Occurred()) return result;
    }
    if (!make_ready(args)) return NULL;
    PyObject *result = plain(Py_NewRef(args[0])); /* as in binary */
    Py_DECREF(args[0]);
    return result;
}

static PyObject *hand_neg(PyObject *self) { return unary(self, "neg", NDX_OP_negative, PyNumber_Negative); }
static PyObject *hand_pos(PyObject *self) { return unary(self, "pos", NDX_OP_positive, PyNumber_Positive); }
static PyObject *hand_invert(PyObject *self) {
    return unary(self, "invert", NDX_OP_bitwise_invert, PyNumber_Invert);
}

/* ---- Subscripts ---- */

static bool is_container(PyObject *object) {
    return PyList_CheckExact(object) || PyTuple_CheckExact(object) || PyDict_CheckExact(object);
}

static PyObject *get_item(PyObject *object, PyObject *key, bool updates);

/* For a key of integers and then a large mask, as in f[i, solid]: the view that the integers pick. Otherwise
 * NULL, with no exception if NumPy is to index. */
static PyObject *view_before_mask(PyObject *array, PyObject *key) {
    Py_ssize_t count = PyTuple_CheckExact(key) ? PyTuple_GET_SIZE(key) - 1 : 0;
    PyObject *mask = count > 0 ? PyTuple_GET_ITEM(key, count) : Py_None;
    if (!PyArray_CheckExact(mask) || PyArray_TYPE((PyArrayObject *)mask) != NPY_BOOL ||
        !ndx_is_large(ndx_size_of(mask)))
        return NULL;
    for (Py_ssize_t k = 0; k < count; k++)
        if (!ndx_is_plain_integer(PyTuple_GET_ITEM(key, k))) return NULL;
    PyObject *integers = PyTuple_GetSlice(key, 0, count),
             *view = integers ? get_item(array, integers, false) : NULL;
    if (!view && PyErr_ExceptionMatches(PyExc_IndexError)) PyErr_Clear();
    Py_XDECREF(integers);
    return view;
}

static PyObject *last_item(PyObject *tuple) { return PyTuple_GET_ITEM(tuple, PyTuple_GET_SIZE(tuple) - 1); }

/* The engine's x[key], for an array or a tuple as the key. */
static PyObject *try_picking(PyObject *x, PyObject *key) {
    PyObject *result = ndx_work_gather(x, key);
    if (result || PyErr_Occurred()) return result;
    if (is_array(key)) return ndx_work_select(x, key);
    PyObject *view = view_before_mask(x, key);
    if (view) Py_SETREF(view, ndx_work_select(view, last_item(key)));
    return view;
}

static PyObject *get_item(PyObject *object, PyObject *key, bool updates) {
    if (!updates && ndx_boxed(object) && ndx_picks_view(key, ndx_boxed(object)->ndim)) {
        PyObject *stand_in = ndx_box_stand_in(object);
        return stand_in ? ndx_box_answer(object, stand_in, PyObject_GetItem(stand_in, key)) : NULL;
    }
    if (NDX_UNLIKELY(ndx_region_defers) && PyArray_CheckExact(ndx_current(object))) {
        object = ndx_current(object);
        if (ndx_picks_view(key, PyArray_NDIM((PyArrayObject *)object))) return PyObject_GetItem(object, key);
        if (!ndx_before_read(object) || !ndx_before_read(key)) return NULL;
    }
    PyObject *args[] = {object, key};
    if (PyArray_CheckExact(object)) {
        PyObject *result = is_array(key) ? ndx_basic_take(object, key) : ndx_basic_get(object, key);
        if (result || PyErr_Occurred()) return result;
    }
    if (is_array(object) && (is_array(key) || PyTuple_CheckExact(key))) {
        PyObject *result = try_picking(object, key);
        if (result && ndx_observer_checks) result = checked_as("getitem", result, args, 2);
        if (result || PyErr_Occurred()) return result;
    }
    if (is_container(object)) args[0] = Py_None; /* its items do not matter */
    return make_ready(args) ? PyObject_GetItem(is_container(object) ? object : args[0], args[1]) : NULL;
}

static PyObject *hand_get_item(PyObject *self, PyObject *key) {
    const hand *h = (hand *)self;
    PyObject *item = get_item(h->object, key, h->grip == NDX_HAND_UPDATES);
    return h->grip == NDX_HAND_UPDATES ? pass_on(item, h->grip, h->site) : item;
}

/* Whether `value` is the very part that `key` picks, as it is at the end of `a[key] += b`. */
static bool is_part(PyObject *ndarray, PyObject *key, PyObject *value) {
    PyArrayObject *x = (PyArrayObject *)value, *part = NULL;
    if (PyArray_CheckExact(value) && ndx_picks_view(key, PyArray_NDIM((PyArrayObject *)ndarray)) &&
        !(part = (PyArrayObject *)PyObject_GetItem(ndarray, key)))
        PyErr_Clear();
    bool same = part && ndx_is_freely_writable(part) && PyArray_DATA(part) == PyArray_DATA(x) &&
                PyArray_DESCR(part) == PyArray_DESCR(x) && PyArray_SAMESHAPE(part, x) &&
                PyArray_CompareLists(PyArray_STRIDES(part), PyArray_STRIDES(x), PyArray_NDIM(x));
    Py_XDECREF(part);
    return same;
}

/* 1 if the engine has written the ndarray, 0 if it declines, and -1 with an exception. */
static int try_writing(PyObject *ndarray, PyObject *key, PyObject *value, ndx_site site) {
    if (NDX_UNLIKELY(ndx_observer_checks)) return 0; /* a write cannot be repeated */
    if (ndx_region_defers && is_part(ndarray, key, value)) return 1;
    PyObject *done = NULL;
    if (is_array(key)) {
        done = ndx_work_fill(ndarray, key, value, site);
    } else if (ndx_boxed(value) && ndx_picks_view(key, PyArray_NDIM((PyArrayObject *)ndarray))) {
        PyObject *view = PyObject_GetItem(ndarray, key);
        done = view ? ndx_work_assign(view, value, site) : NULL;
        if (!view && !PyErr_ExceptionMatches(PyExc_MemoryError)) PyErr_Clear();
        Py_XDECREF(view);
    } else if ((done = view_before_mask(ndarray, key))) {
        Py_SETREF(done, ndx_work_fill(done, last_item(key), value, site));
    }
    Py_XDECREF(done);
    return done ? 1 : PyErr_Occurred() ? -1 : 0;
}

/* `value` is NULL to delete. */
static int hand_set_item(PyObject *self, PyObject *key, PyObject *value) {
    const hand *h = (hand *)self;
    PyObject *object = ndx_real_object(h->object, "write");
    if (object && value && PyArray_CheckExact(object) && !ndx_region_defers && !ndx_region_reads(object) &&
        ndx_basic_set(object, key, value))
        return 0;
    if (!object || !ndx_barrier_for(key)) return -1;
    if (PyArray_CheckExact(object) && value) {
        ndx_site site = h->site;
        site.last |= h->grip == NDX_HAND_UPDATES; /* the value is what the update has just given */
        int written = try_writing(object, key, value, site);
        if (written) return written < 0 ? -1 : 0;
        if (!ndx_barrier_for(object) || !ndx_barrier_for(value)) return -1;
    } else if (!is_container(object) || PySlice_Check(key)) {
        if (!ndx_barrier("unknown type", (PyObject *)Py_TYPE(object))) return -1;
    }
    PyObject *args[] = {key, value ? value : Py_None};
    if (!ndx_make_real(2, args, (ndx_cause){"stored", NULL})) return -1;
    if (PyArray_CheckExact(object) && !ndx_before_write(object)) return -1;
    return value ? PyObject_SetItem(object, args[0], args[1]) : PyObject_DelItem(object, args[0]);
}

/* ---- Attributes ---- */

static bool tells_of_layout(PyObject *name) {
    static const char *const names[] = {"shape", "T",    "dtype", "ndim",     "size",
                                        "real",  "imag", "mT",    "itemsize", "nbytes"};
    for (int k = 0; k < NDX_COUNT(names); k++)
        if (PyUnicode_CompareWithASCIIString(name, names[k]) == 0) return true;
    return false;
}

static PyObject *get_attribute(PyObject *object, PyObject *name, bool updates) {
    if (!updates && ndx_boxed(object) && tells_of_layout(name)) {
        PyObject *stand_in = ndx_box_stand_in(object);
        return stand_in ? ndx_box_answer(object, stand_in, PyObject_GetAttr(stand_in, name)) : NULL;
    }
    if (!(object = ndx_real_object(object, "value needed"))) return NULL;
    if (!ndx_nothing_waits() && !ndx_is_plain_attribute(object, name, false) &&
        !ndx_barrier("attribute", name))
        return NULL;
    return PyObject_GetAttr(object, name);
}

static PyObject *hand_get_attribute(PyObject *self, PyObject *name) {
    const hand *h = (hand *)self;
    if (h->grip == NDX_HAND_CALLS && ndx_boxed(h->object)) {
        PyObject *method = _PyType_Lookup(&PyArray_Type, name);
        if (method && Py_IS_TYPE(method, &PyMethodDescr_Type)) {
            hand *bound = (hand *)ndx_hand_new(method, NDX_HAND_USES, h->site);
            if (bound) bound->self = Py_NewRef(h->object);
            return (PyObject *)bound;
        }
    }
    PyObject *value = get_attribute(h->object, name, h->grip == NDX_HAND_UPDATES);
    if (h->grip == NDX_HAND_USES) return value;
    return pass_on(value, h->grip == NDX_HAND_CALLS ? NDX_HAND_USES : h->grip, h->site);
}

/* `value` is NULL to delete. */
static int hand_set_attribute(PyObject *self, PyObject *name, PyObject *value) {
    PyObject *args[] = {((hand *)self)->object, value ? value : Py_None};
    bool plain = ndx_nothing_waits() || (!ndx_is_box(args[0]) && ndx_is_plain_attribute(args[0], name, true));
    if ((!plain && !ndx_barrier("attribute", name)) || !ndx_make_real(2, args, (ndx_cause){"stored", NULL}))
        return -1;
    return PyObject_SetAttr(args[0], name, value ? args[1] : NULL);
}

/* Python describes a callable by this, in errors about `*` and `**`. */
static PyObject *hand_str(PyObject *self) { return PyObject_Str(((hand *)self)->object); }

/* ---- Python's sum of large arrays ---- */

static _Thread_local PyObject *summed; /* the frame of the generator that is giving a term */

bool ndx_is_being_summed(void) { return summed && summed == (PyObject *)PyEval_GetFrame(); }

static bool is_large_term(PyObject *term) { return ndx_is_box(term) || ndx_is_large(ndx_size_of(term)); }

static PyObject *next_term(PyObject *terms, PyObject *frame) {
    PyObject *outer = summed;
    summed = frame;
    PyObject *term = PyIter_Next(terms);
    summed = outer;
    return term;
}

/* The built-in function has its own arithmetic for numbers, and so it does the rest. */
static PyObject *sum_as_python(PyObject *sum, PyObject *first, PyObject *terms, PyObject *start) {
    PyObject *module = ndx_barrier("unknown call", sum) ? PyImport_ImportModule("itertools") : NULL;
    PyObject *all = module ? PyObject_CallMethod(module, "chain", "(O)O", first, terms) : NULL;
    PyObject *result = all ? PyObject_CallFunctionObjArgs(sum, all, start, NULL) : NULL;
    Py_XDECREF(all);
    Py_XDECREF(module);
    return result;
}

/* Takes the reference to `term`, the first. */
static PyObject *add_terms(PyObject *total, PyObject *term, PyObject *terms, PyObject *frame) {
    for (Py_INCREF(total); total && term; term = total ? next_term(terms, frame) : NULL) {
        PyObject *left = pass_on(total, NDX_HAND_USES, (ndx_site){.weight = 8});
        total = left ? hand_add(left, term) : NULL;
        Py_XDECREF(left);
        Py_DECREF(term);
    }
    if (PyErr_Occurred()) Py_CLEAR(total);
    if (total) Py_SETREF(total, Py_NewRef(ndx_current(total))); /* the last step may have had a barrier */
    return total;
}

/* NULL with no exception if this is not for a hand. A generator is, if the rewriter has made it. */
static PyObject *try_summing(PyObject *sum, PyObject *const *args, Py_ssize_t count, ndx_site site) {
    bool generates = site.parts && PyGen_CheckExact(args[0]);
    bool lists = (PyList_CheckExact(args[0]) || PyTuple_CheckExact(args[0])) &&
                 PySequence_Fast_GET_SIZE(args[0]) && is_large_term(PySequence_Fast_GET_ITEM(args[0], 0));
    if (!(generates || lists) ||
        (count == 2 && !is_array(args[1]) && !PyLong_CheckExact(args[1]) && !PyFloat_CheckExact(args[1])))
        return NULL;
    PyObject *start = count == 2 ? Py_NewRef(args[1]) : PyLong_FromLong(0), *result = NULL;
    if (!start) return NULL;
    PyObject *terms = PyObject_GetIter(args[0]);
    PyObject *frame = !terms      ? NULL
                      : generates ? PyObject_GetAttrString(terms, "gi_frame")
                                  : Py_NewRef(Py_None);
    PyObject *first = frame ? next_term(terms, frame) : NULL;
    if (!first) {
        result = PyErr_Occurred() ? NULL : Py_NewRef(start);
    } else if (is_large_term(first)) {
        result = add_terms(start, first, terms, frame);
    } else {
        PyObject *real = ndx_real_object(start, "value needed");
        result = real ? sum_as_python(sum, first, terms, real) : NULL;
        Py_DECREF(first);
    }
    Py_XDECREF(frame);
    Py_XDECREF(terms);
    Py_DECREF(start);
    return result;
}

/* ---- Calls ---- */

static PyObject *call(PyObject *callable, PyObject **args, Py_ssize_t count, PyObject *names, ndx_site site) {
    const ndx_known *known = ndx_known_for(callable);
    ndx_callee callee = {0};
    if (known && ndx_known_sums(known) && site.weight && !names && (count == 1 || count == 2)) {
        PyObject *result = try_summing(callable, args, count, site);
        if (result || PyErr_Occurred()) return result;
    }
    if (site.parts && !(known && ndx_known_takes_parts(known)) && !ndx_make_parts_real(count, args))
        return NULL;
    if (!known && !site.unfollowed && !ndx_find_callee(callable, false, &callee)) return NULL;
    if (!callee.twin) return for_site(ndx_call_unfollowed(known, callable, args, count, names, site), site);
    ndx_notice_arguments(args, count);
    PyObject *result = ndx_call_callee(&callee, args, count, names, site.weight);
    Py_DECREF(callee.twin);
    return result;
}

PyObject *ndx_hand_call(PyObject *callable, PyObject *self, PyObject *const *args, Py_ssize_t count,
                        PyObject *names, ndx_site site) {
    enum { FEW = 16 };
    PyObject *few[FEW];
    Py_ssize_t given = count + (names ? PyTuple_GET_SIZE(names) : 0);
    PyObject **scratch =
        given + 2 <= FEW ? few : (PyObject **)PyMem_Malloc((size_t)(given + 2) * sizeof(PyObject *));
    if (!scratch) return PyErr_NoMemory();
    scratch[1] = self;
    for (Py_ssize_t k = 0; k < given; k++) scratch[k + 2] = args[k];
    PyObject *result = call(callable, scratch + (self ? 1 : 2), count + (self != NULL), names, site);
    if (scratch != few) PyMem_Free((void *)scratch);
    return result;
}

static PyObject *hand_vectorcall(PyObject *self, PyObject *const *args, size_t count, PyObject *names) {
    const hand *h = (hand *)self;
    PyObject *callable = ndx_real_object(h->object, "value needed");
    return callable ? ndx_hand_call(callable, h->self, args, PyVectorcall_NARGS(count), names, h->site)
                    : NULL;
}

PyTypeObject ndx_hand_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "ndx._core.fuse.Hand",
    .tp_basicsize = sizeof(hand),
    .tp_dealloc = hand_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(hand, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_str = hand_str,
    .tp_getattro = hand_get_attribute,
    .tp_setattro = hand_set_attribute,
    .tp_richcompare = hand_compare,
    .tp_as_mapping = &(PyMappingMethods){.mp_subscript = hand_get_item, .mp_ass_subscript = hand_set_item},
    .tp_as_number =
        &(PyNumberMethods){
            .nb_add = hand_add,
            .nb_subtract = hand_sub,
            .nb_multiply = hand_mul,
            .nb_true_divide = hand_truediv,
            .nb_floor_divide = hand_floordiv,
            .nb_remainder = hand_mod,
            .nb_power = hand_pow,
            .nb_matrix_multiply = hand_matmul,
            .nb_and = hand_and,
            .nb_or = hand_or,
            .nb_xor = hand_xor,
            .nb_lshift = hand_lshift,
            .nb_rshift = hand_rshift,
            .nb_negative = hand_neg,
            .nb_positive = hand_pos,
            .nb_invert = hand_invert,
        },
};
