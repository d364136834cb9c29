#include "python/fuse/moves.h"

#include "ops/elementwise.h"
#include "ops/formulas.h"
#include "ops/index/gather.h"
#include "ops/index/take.h"
#include "ops/join.h"
#include "ops/pad.h"
#include "ops/rearrange.h"
#include "ops/view.h"
#include "python/fuse/grids.h"

enum { MAX_PARAMETERS = 4, MAX_PARTS = 32 };

typedef struct move_row {
    const char *name;
    /* It gets the arguments in the order of the parameters, with NULL for those not given. */
    PyObject *(*code)(const struct move_row *row, PyObject *const *given, ndx_site site);
    int required, positional;
    const char *parameters[MAX_PARAMETERS]; /* those with no name come by position */
    /* Gives a part the axes that a join wants, and may say along which of them it goes. */
    ndx_array *(*shape)(ndx_array *part, int64_t *axis);
} move_row;

static bool is_sequence(PyObject *object) { return PyTuple_CheckExact(object) || PyList_CheckExact(object); }

static bool is_worthwhile(PyObject *x, ndx_site site) {
    return ndx_box_is_pending(x) || ndx_is_large(ndx_size_of(x)) || ndx_pays(ndx_size_of(x), site);
}

/* An integer, or a sequence of them that is not empty. */
static bool read_integers(PyObject *object, ndx_shape *list) {
    bool several = is_sequence(object);
    if (several && PySequence_Fast_GET_SIZE(object) > NDX_MAX_NDIM) return false;
    list->ndim = several ? (int)PySequence_Fast_GET_SIZE(object) : 1;
    for (int k = 0; k < list->ndim; k++)
        if (!ndx_read_integer(several ? PySequence_Fast_GET_ITEM(object, k) : object, &list->dims[k]))
            return false;
    return list->ndim > 0;
}

/* ---- roll ---- */

static ndx_array *roll_along(ndx_array *x, const ndx_shape *shifts, const ndx_shape *axes) {
    int64_t totals[NDX_MAX_NDIM] = {0};
    if (!x || !ndx_has_plain_order(x) || (shifts->ndim != axes->ndim && shifts->ndim > 1 && axes->ndim > 1))
        return NULL;
    for (int k = 0; k < ndx_max(shifts->ndim, axes->ndim); k++) {
        int axis = ndx_axis_check(axes->dims[k % axes->ndim], x->ndim);
        if (axis < 0) return NULL;
        totals[axis] += shifts->dims[k % shifts->ndim] % x->shape[axis];
    }
    return ndx_roll(x, totals);
}

/* With no axis, NumPy gives a view of the flat result. */
static PyObject *roll(const move_row *row, PyObject *const *given, ndx_site site) {
    ndx_shape shifts, axes = {1, {0}}, shape;
    bool flat = !given[2] || given[2] == Py_None;
    ndx_errand e;
    if (!is_worthwhile(given[0], site) || !read_integers(given[1], &shifts) ||
        (!flat && !read_integers(given[2], &axes)) || !ndx_errand_begin(&e, row->name, ndx_size_of(given[0])))
        return NULL;
    ndx_array *x = ndx_errand_operand(given[0]);
    if (x) shape = ndx_shape_of(x);
    PyObject *box =
        ndx_errand_finish(&e, x && x->ndim ? roll_along(flat ? ndx_ravel(x) : x, &shifts, &axes) : NULL);
    if (!box || !flat) return box;
    PyArray_Dims dims = {(npy_intp *)shape.dims, shape.ndim};
    PyObject *stand_in = ndx_box_stand_in(box);
    Py_SETREF(box, stand_in ? ndx_box_answer(box, stand_in,
                                             PyArray_Newshape((PyArrayObject *)stand_in, &dims, NPY_CORDER))
                            : NULL);
    return box;
}

/* ---- pad ---- */

static bool read_widths(PyObject *object, int ndim, int64_t *before, int64_t *after) {
    ndx_shape pair;
    bool shared = read_integers(object, &pair);
    Py_ssize_t rows = is_sequence(object) ? PySequence_Fast_GET_SIZE(object) : 0;
    if (!shared && rows != 1 && rows != ndim) return false;
    for (int axis = 0; axis < ndim; axis++) {
        PyObject *row = shared ? NULL : PySequence_Fast_GET_ITEM(object, axis % rows);
        if (shared ? pair.ndim > 2 : !read_integers(row, &pair) || pair.ndim != 2) return false;
        before[axis] = pair.dims[0], after[axis] = pair.dims[pair.ndim - 1];
    }
    return true;
}

/* A number that NumPy would store as the engine does, and in silence. */
static ndx_array *filling(PyObject *number, ndx_array *x) {
    if (!number) return ndx_int(0);
    ndx_array *value = ndx_size_of(number) < 0 ? ndx_errand_operand(number) : NULL;
    if (!value || value->dtype == x->dtype) return value;
    bool rounds_once = value->dtype != NDX_I64 || ndx_weak_fits(value, NDX_I32);
    bool keeps_kind = ndx_result_dtype(2, (ndx_array *[]){value, x}) == x->dtype;
    return value->flags & NDX_WEAK && rounds_once && keeps_kind && ndx_weak_check(value, x->dtype) ? value
                                                                                                   : NULL;
}

static PyObject *pad(const move_row *row, PyObject *const *given, ndx_site site) {
    int mode = given[2] ? 0 : NDX_PAD_CONSTANT;
    if (!is_worthwhile(given[0], site) || (given[2] && !PyUnicode_CheckExact(given[2]))) return NULL;
    while (given[2] && mode < NDX_PAD_MODES &&
           PyUnicode_CompareWithASCIIString(given[2], ndx_pad_names[mode]) != 0)
        mode++;
    ndx_errand e;
    if (mode == NDX_PAD_MODES || (given[3] && mode != NDX_PAD_CONSTANT) ||
        !ndx_errand_begin(&e, row->name, ndx_size_of(given[0])))
        return NULL;
    int64_t before[NDX_MAX_NDIM], after[NDX_MAX_NDIM];
    ndx_array *x = ndx_errand_operand(given[0]), *value = x ? filling(given[3], x) : NULL;
    bool fits = value && x->ndim && read_widths(given[1], x->ndim, before, after);
    return ndx_errand_finish(&e, fits ? ndx_pad(x, before, after, (ndx_pad_mode)mode, value) : NULL);
}

/* ---- Joins ---- */

/* Begins the errand for a sequence of arrays, and returns how many `parts` it has. -1 declines, and 0 does so
 * once it has begun. */
static int begin_join(ndx_errand *e, PyObject *sequence, const char *name, ndx_site site, ndx_array **parts) {
    if (!is_sequence(sequence) || PySequence_Fast_GET_SIZE(sequence) > MAX_PARTS) return -1;
    int count = (int)PySequence_Fast_GET_SIZE(sequence);
    int64_t size = 0;
    bool pending = false;
    for (int k = 0; k < count; k++) {
        PyObject *item = PySequence_Fast_GET_ITEM(sequence, k);
        if (ndx_size_of(item) <= 0 || ndx_size_of(item) > INT64_MAX / 1024) return -1;
        size += ndx_size_of(item);
        pending |= ndx_box_is_pending(item);
    }
    if (!(pending || ndx_is_large(size) || ndx_pays(size, site)) || !ndx_errand_begin(e, name, size))
        return -1;
    if (count != PySequence_Fast_GET_SIZE(sequence)) return 0; /* an observer has changed it */
    for (int k = 0; k < count; k++)
        if (!(parts[k] = ndx_errand_operand(PySequence_Fast_GET_ITEM(sequence, k))) || !parts[k]->ndim)
            return 0;
    return count;
}

static ndx_array *as_it_is(ndx_array *x, int64_t *axis) { return (void)axis, x; }
static ndx_array *as_layer(ndx_array *x, int64_t *axis) { return ndx_expand_dims(x, *axis); }
static ndx_array *sideways(ndx_array *x, int64_t *axis) { return *axis = x->ndim > 1, x; }
static ndx_array *as_rows(ndx_array *x, int64_t *axis) { return x->ndim == 1 ? as_layer(x, axis) : x; }
static ndx_array *as_columns(ndx_array *x, int64_t *axis) { return *axis = 1, as_rows(x, axis); }
static ndx_array *in_depth(ndx_array *x, int64_t *axis) {
    *axis = 2;
    if (x->ndim == 1) x = ndx_expand_dims(x, 0);
    return x && x->ndim == 2 ? as_layer(x, axis) : x;
}

static PyObject *join(const move_row *row, PyObject *const *given, ndx_site site) {
    int64_t axis = 0;
    ndx_array *parts[MAX_PARTS];
    ndx_errand e;
    int count = !given[1] || ndx_read_integer(given[1], &axis)
                    ? begin_join(&e, given[0], row->name, site, parts)
                    : -1;
    if (count < 0) return NULL;
    for (int k = 0; k < count; k++)
        if (!(parts[k] = row->shape(parts[k], &axis))) count = 0;
    return ndx_errand_finish(&e, count ? ndx_concat(count, parts, axis, NDX_NO_DTYPE) : NULL);
}

/* A copy, or a stack in C order. */
static PyObject *array(const move_row *row, PyObject *const *given, ndx_site site) {
    if (!is_sequence(given[0])) return ndx_work_copy(given[0], NULL, 'K', site);
    ndx_array *parts[MAX_PARTS];
    int order[NDX_MAX_NDIM];
    ndx_errand e;
    int count = begin_join(&e, given[0], row->name, site, parts);
    if (count < 0) return NULL;
    for (int k = 0; k < NDX_MAX_NDIM; k++) order[k] = k;
    for (int k = 0; k < count; k++) /* NumPy promotes in pairs here, which can differ for three dtypes */
        if (!(parts[k] = ndx_expand_dims(parts[k], 0)) || (k > 1 && parts[k]->dtype != parts[1]->dtype))
            count = 0;
    return ndx_errand_finish(&e, count ? ndx_concat_in_order(count, parts, 0, order) : NULL);
}

/* ---- diff ---- */

/* What is joined to an end of `x`: an array, or a number for each line. */
static ndx_array *end_piece(PyObject *object, const ndx_array *x, int axis) {
    ndx_array *piece = ndx_strong(ndx_errand_operand(object));
    ndx_shape shape = ndx_shape_of(x);
    shape.dims[axis] = 1;
    return !piece || piece->ndim ? piece : ndx_broadcast_to(piece, shape.ndim, shape.dims);
}

static ndx_array *differences(ndx_array *x, int64_t given_axis, PyObject *front, PyObject *back) {
    int axis = x ? ndx_axis_check(given_axis, x->ndim) : -1, count = 0;
    if (axis < 0) return NULL;
    ndx_array *parts[3];
    if (front) parts[count++] = end_piece(front, x, axis);
    parts[count++] = x;
    if (back) parts[count++] = end_piece(back, x, axis);
    if (count > 1 && (!parts[0] || !parts[count - 1] || !(x = ndx_concat(count, parts, axis, NDX_NO_DTYPE))))
        return NULL;
    int64_t length = x->shape[axis] - 1;
    if (!length || x->dtype == NDX_BOOL) return NULL;
    return ndx_subtract(ndx_slice(x, axis, 1, length, 1), ndx_slice(x, axis, 0, length, 1));
}

static PyObject *diff(const move_row *row, PyObject *const *given, ndx_site site) {
    int64_t axis = -1;
    ndx_errand e;
    if (!is_worthwhile(given[0], site) || (given[1] && !ndx_read_integer(given[1], &axis)) ||
        !ndx_errand_begin(&e, row->name, ndx_size_of(given[0])))
        return NULL;
    return ndx_errand_finish(&e, differences(ndx_errand_operand(given[0]), axis, given[2], given[3]));
}

/* ---- Gathers ---- */

static bool has_positions(PyObject *object) {
    if (ndx_size_of(object) <= 0) return false;
    ndx_dtype dtype = ndx_boxed(object)
                          ? ndx_boxed(object)->dtype
                          : ndx_fusable_dtype(PyArray_DESCR((PyArrayObject *)ndx_current(object)));
    return dtype != NDX_NO_DTYPE && dtype != NDX_U64 && ndx_dtype_is(dtype, NDX_INTEGER);
}

static PyObject *finish_gather(ndx_errand *e, ndx_array *result) {
    if (result && !ndx_is_pending(result)) e->cause.reason = "value needed";
    return ndx_errand_finish(e, result);
}

/* NumPy lays the result out as the operands lie, so those must be in C order. */
PyObject *ndx_work_gather(PyObject *x, PyObject *key) {
    bool several = PyTuple_CheckExact(key);
    Py_ssize_t count = several ? PyTuple_GET_SIZE(key) : 1;
    PyObject *const *items = several ? PySequence_Fast_ITEMS(key) : &key;
    int64_t size = 0;
    for (Py_ssize_t k = 0; k < count; k++) {
        if (!has_positions(items[k])) return NULL;
        size = ndx_max(size, ndx_size_of(items[k]));
    }
    ndx_errand e;
    if (!ndx_is_large(size) || !ndx_errand_begin(&e, "take", size)) return NULL;
    ndx_array *table = ndx_errand_operand(x), *positions[NDX_MAX_NDIM];
    bool fits = table && count <= table->ndim && (count == table->ndim || table->flags & NDX_CONTIGUOUS);
    for (int k = 0; fits && k < count; k++)
        fits = (positions[k] = ndx_errand_operand(items[k])) && positions[k]->ndim &&
               (positions[k]->ndim == 1 || positions[k]->flags & NDX_CONTIGUOUS);
    return finish_gather(&e, fits ? ndx_gather(table, &(ndx_picks){0, (int)count, positions, NULL}) : NULL);
}

static bool is_mode(PyObject *given, const char *mode) {
    return given && PyUnicode_CheckExact(given) && PyUnicode_CompareWithASCIIString(given, mode) == 0;
}

static PyObject *take(const move_row *row, PyObject *const *given, ndx_site site) {
    (void)site;
    bool flat = !given[2] || given[2] == Py_None, wraps = is_mode(given[3], "wrap"),
         clips = is_mode(given[3], "clip");
    int64_t given_axis = 0;
    ndx_errand e;
    if (!has_positions(given[1]) || !ndx_is_large(ndx_size_of(given[1])) || ndx_size_of(given[0]) <= 0 ||
        (!flat && !ndx_read_integer(given[2], &given_axis)) ||
        (given[3] && !wraps && !clips && !is_mode(given[3], "raise")) ||
        !ndx_errand_begin(&e, row->name, ndx_size_of(given[1])))
        return NULL;
    ndx_array *x = ndx_errand_operand(given[0]), *positions = ndx_errand_operand(given[1]);
    int axis = positions && x && (!flat || (x = ndx_ravel(x))) ? ndx_axis_check(given_axis, x->ndim) : -1;
    if (axis < 0) return ndx_errand_end(&e, NULL);
    if (wraps || clips) positions = ndx_astype(positions, NDX_I64);
    if (wraps) positions = ndx_remainder(positions, ndx_int(x->shape[axis]));
    if (clips)
        positions =
            ndx_clip(positions, NDX_CLIP_LOW | NDX_CLIP_HIGH, ndx_int(0), ndx_int(x->shape[axis] - 1));
    return finish_gather(&e, positions ? ndx_take(x, positions, axis) : NULL);
}

/* ---- The table ---- */

#define GRID(name)                                                                                           \
    static PyObject *name(const move_row *row, PyObject *const *given, ndx_site site) {                      \
        return (void)row, ndx_work_##name(given, site);                                                      \
    }

GRID(arange)
GRID(linspace)
GRID(meshgrid)

static const move_row moves[] = {
    {"roll", roll, 2, 3, {"", "shift", "axis"}, NULL},
    {"pad", pad, 2, 3, {"", "pad_width", "mode", "constant_values"}, NULL},
    {"diff", diff, 1, 1, {"", "axis", "prepend", "append"}, NULL},
    {"take", take, 2, 3, {"", "indices", "axis", "mode"}, NULL},
    {"array", array, 1, 1, {""}, NULL},
    {"concatenate", join, 1, 2, {"", "axis"}, as_it_is},
    {"stack", join, 1, 2, {"", "axis"}, as_layer},
    {"hstack", join, 1, 1, {""}, sideways},
    {"vstack", join, 1, 1, {""}, as_rows},
    {"column_stack", join, 1, 1, {""}, as_columns},
    {"dstack", join, 1, 1, {""}, in_depth},
    {"arange", arange, 1, 4, {"", "stop", "step", "dtype"}, NULL},
    {"linspace", linspace, 3, 4, {"", "stop", "num", "endpoint"}, NULL},
    {"meshgrid", meshgrid, 2, 3, {"", "", "", "indexing"}, NULL},
};

int ndx_move_named(const char *name) {
    for (int k = 0; k < NDX_COUNT(moves); k++)
        if (strcmp(moves[k].name, name) == 0) return k;
    return -1;
}

PyObject *ndx_work_move(int move, PyObject *const *args, Py_ssize_t count, PyObject *names, ndx_site site) {
    PyObject *given[MAX_PARAMETERS] = {0};
    const char *const *parameters = moves[move].parameters;
    if (count > moves[move].positional) return NULL;
    for (Py_ssize_t k = 0; k < count; k++) given[k] = args[k];
    for (Py_ssize_t k = 0; names && k < PyTuple_GET_SIZE(names); k++) {
        int place = 1;
        while (place < MAX_PARAMETERS && parameters[place] &&
               PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(names, k), parameters[place]) != 0)
            place++;
        if (place == MAX_PARAMETERS || !parameters[place] || !*parameters[place] || given[place]) return NULL;
        given[place] = args[count + k];
    }
    for (int k = 0; k < moves[move].required; k++)
        if (!given[k]) return NULL;
    return moves[move].code(&moves[move], given, site);
}
