#include "python/fuse/grids.h"

#include "ops/elementwise.h"
#include "ops/ranges.h"
#include "ops/view.h"

#include <math.h>

enum { MAX_VECTORS = 3 };

#define LONGEST 0x1p40

/* A float, or an integer that is one exactly. A float clears `whole`. NULL leaves `value` as it is. */
static bool read_real(PyObject *object, double *value, bool *whole) {
    if (!object) return true;
    if (PyFloat_CheckExact(object) || Py_IS_TYPE(object, &PyDoubleArrType_Type)) {
        *whole = false;
        *value = PyFloat_AS_DOUBLE(object);
        return isfinite(*value);
    }
    int64_t integer;
    if (!ndx_read_integer(object, &integer)) return false;
    *value = (double)integer;
    return fabs(*value) < 0x1p51;
}

static bool is_worth_making(double size, ndx_site site) {
    return size > 2 && size < LONGEST && ndx_pays((int64_t)size, site);
}

/* Whether NumPy's arithmetic in this dtype is exact on the integers up to a magnitude. */
static bool counts_exactly(ndx_dtype dtype, double magnitude) {
    return dtype == NDX_I64 || dtype == NDX_F64 || (dtype == NDX_I32 && magnitude < 0x1p30) ||
           (dtype == NDX_F32 && magnitude < 0x1p23);
}

static ndx_array *float_range(double start, double step, int64_t count) {
    ndx_array *seed = ndx_empty(NDX_F64, 1, &(int64_t){2});
    if (seed) memcpy(ndx_data(seed), (double[]){start, start + step}, 2 * sizeof(double));
    return ndx_progression(seed, count);
}

PyObject *ndx_work_arange(PyObject *const *given, ndx_site site) {
    double start = 0, stop = 0, step = 1;
    bool whole = true;
    if (!read_real(given[0], given[1] ? &start : &stop, &whole) || !read_real(given[1], &stop, &whole) ||
        !read_real(given[2], &step, &whole) || step == 0)
        return NULL;
    double count = ceil((stop - start) / step);
    if (!is_worth_making(count, site)) return NULL;
    ndx_dtype dtype = given[3] ? ndx_read_dtype(given[3]) : whole ? NDX_I64 : NDX_F64;
    /* NumPy's compiler may have made one instruction of start + i * step, which tells unless start is 0. */
    bool exact =
        whole ? counts_exactly(dtype, fmax(fabs(start), fabs(stop))) : dtype == NDX_F64 && start == 0;
    ndx_errand e;
    if (!exact || !ndx_errand_begin(&e, "arange", (int64_t)count)) return NULL;
    return ndx_errand_finish(
        &e, whole ? ndx_astype(ndx_integer_range((int64_t)start, (int64_t)step, e.size), dtype)
                  : float_range(start, step, e.size));
}

/* NumPy gives a view of the whole of another array. */
PyObject *ndx_work_linspace(PyObject *const *given, ndx_site site) {
    double start = 0, stop = 0;
    bool whole;
    int64_t count;
    ndx_errand e;
    if (!ndx_read_integer(given[2], &count) || !is_worth_making((double)count, site) ||
        !read_real(given[0], &start, &whole) || !read_real(given[1], &stop, &whole) ||
        !isfinite(stop - start) || (given[3] && !PyBool_Check(given[3])) ||
        !ndx_errand_begin(&e, "linspace", count))
        return NULL;
    ndx_array *first = ndx_scalar(NDX_F64, &start), *last = ndx_scalar(NDX_F64, &stop);
    PyObject *box = ndx_errand_finish(&e, ndx_linspace(first, last, count, given[3] != Py_False, NDX_F64, 0));
    if (!box) return NULL;
    PyObject *stand_in = ndx_box_stand_in(box);
    Py_SETREF(box, stand_in
                       ? ndx_box_answer(box, stand_in, PyArray_View((PyArrayObject *)stand_in, NULL, NULL))
                       : NULL);
    return box;
}

static bool is_text(PyObject *object, const char *text) {
    return PyUnicode_CheckExact(object) && PyUnicode_CompareWithASCIIString(object, text) == 0;
}

/* A new array in C order, with a vector's elements along one axis. */
static ndx_array *spread(ndx_array *vector, int axis, int ndim, const int64_t *shape) {
    if (!vector || vector->ndim != 1) return NULL;
    for (int k = axis + 1; k < ndim; k++) vector = ndx_expand_dims(vector, -1);
    return vector ? ndx_copy_as(ndx_broadcast_to(vector, ndim, shape), vector->dtype, 'C') : NULL;
}

PyObject *ndx_work_meshgrid(PyObject *const *given, ndx_site site) {
    PyObject *indexing = given[MAX_VECTORS];
    bool swaps = !indexing || is_text(indexing, "xy");
    int ndim = given[2] ? 3 : 2;
    const int axes[MAX_VECTORS] = {swaps, !swaps, 2};
    int64_t shape[MAX_VECTORS];
    double size = 1;
    for (int k = 0; k < ndim; k++) {
        shape[axes[k]] = ndx_size_of(given[k]);
        size *= (double)ndx_max(shape[axes[k]], 0);
    }
    ndx_errand e;
    if ((!swaps && !is_text(indexing, "ij")) || !is_worth_making(size, site) ||
        !ndx_errand_begin(&e, "meshgrid", (int64_t)size))
        return NULL;
    PyObject *grids = PyTuple_New(ndim);
    for (int k = 0; grids && k < ndim; k++) {
        ndx_array *grid = spread(ndx_errand_operand(given[k]), axes[k], ndim, shape);
        grids = ndx_set_item(grids, k, ndx_errand_result(&e, grid));
    }
    grids = ndx_errand_end(&e, grids);
    if (grids && (!site.unpacked || ndx_observer_checks) && !ndx_make_parts_real(1, &grids)) Py_CLEAR(grids);
    return grids;
}
