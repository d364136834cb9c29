/* The work that fused code gives to the engine. Operands are boxes, ndarrays and numbers.
 *
 * Each function returns a new reference: a box, or a NumPy scalar. NULL with no exception *declines*, having
 * changed nothing, and then NumPy must do the work. That is so for whatever is small, unusual or wrong.
 *
 * Work whose bits are NumPy's is *exact*, and may go either way for any reason. All other work goes to the
 * engine by its operands' shapes and dtypes alone, so that both versions of a function give the same bits. */
#ifndef NDX_PYTHON_FUSE_WORK_H
#define NDX_PYTHON_FUSE_WORK_H

#include "engine/table/op.h"
#include "python/fuse/errand.h"

typedef struct {
    ndx_op op;
    ndx_site site;
    bool exact_only; /* the light version leaves this to NumPy without looking */
    PyObject *out;   /* the array to write and return, or NULL */
    unsigned dying;  /* bit k: nothing else holds operand k, or will use it again */
} ndx_mapping;

/* Compares the engine with NumPy's own square of a complex vector, or its cast of floats to integers. Such
 * work depends on the processor and the compiler, and counts as exact only once it is found alike. */
void ndx_work_vouch(const ndx_array *x, const ndx_array *theirs);

PyObject *ndx_work_map(const ndx_mapping *how, PyObject *const *args);
PyObject *ndx_work_outer(ndx_op op, PyObject *x, PyObject *y, bool flatten, ndx_site site);
PyObject *ndx_work_clip(PyObject *x, PyObject *low, PyObject *high);
/* `dtype` may be NULL. `order` is 'C' or 'K'. */
PyObject *ndx_work_copy(PyObject *x, PyObject *dtype, char order, ndx_site site);

typedef enum {
    NDX_WORK_SUM,
    NDX_WORK_MEAN,
    NDX_WORK_VAR,
    NDX_WORK_STD,
    NDX_WORK_MAX,
    NDX_WORK_MIN,
    NDX_WORK_ARGMAX,
    NDX_WORK_ARGMIN,
    NDX_WORK_ANY,
    NDX_WORK_ALL,
    NDX_WORK_REDUCTIONS
} ndx_reduction;

extern const char *const ndx_reduction_names[NDX_WORK_REDUCTIONS];

/* The options may be NULL. */
PyObject *ndx_work_reduce(ndx_reduction kind, PyObject *x, PyObject *axis, PyObject *keepdims,
                          PyObject *ddof);
/* Whether the engine takes a product of so many multiplications. */
bool ndx_is_large_product(int x_ndim, int y_ndim, double volume);
PyObject *ndx_work_product(PyObject *x, PyObject *y, bool is_dot);
/* What a function of ndx/_fuse/substitutes.py makes of a vectorcall's arguments, which are plain or boxes. */
PyObject *ndx_work_substitute(PyObject *substitute, const char *name, int64_t size, PyObject *const *args,
                              Py_ssize_t count, PyObject *names);

/* target[...] = value, for an ndarray and a box. Returns None. */
PyObject *ndx_work_assign(PyObject *target, PyObject *value, ndx_site site);
/* x[mask], and target[mask] = a number or a vector. */
PyObject *ndx_work_select(PyObject *x, PyObject *mask);
PyObject *ndx_work_fill(PyObject *target, PyObject *mask, PyObject *given, ndx_site site);

#endif
