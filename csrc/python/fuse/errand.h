/* An errand: one visit of fused code to the engine, from Python's operands to a box or a scalar. */
#ifndef NDX_PYTHON_FUSE_ERRAND_H
#define NDX_PYTHON_FUSE_ERRAND_H

#include "python/fuse/box.h"

/* The elements from which work is large. */
extern int64_t ndx_fuse_threshold;
/* Counts the times that large work was met. */
extern uint64_t ndx_fuse_activity;
/* The operations that the engine has taken. */
extern uint64_t ndx_fuse_work;

/* What the rewriter knows of a place in the code. */
typedef struct {
    int weight;      /* operations in its statement; 0 in the light version, where nothing may stay pending */
    bool last;       /* the value on the right is a temporary */
    bool unfollowed; /* the light version makes this call without looking */
    bool left, right; /* it looks at this operand of a power or a product */
    bool parts;       /* an argument of this call is a new list or tuple, which may hold boxes */
    bool defers;      /* this write may wait, since its function runs those that do as it ends */
    bool unpacked;    /* the result of this call goes straight into variables, so its tuple may hold boxes */
} ndx_site;

/* The elements of an ndarray or a box, and -1 for anything else. */
NDX_INLINE int64_t ndx_size_of(PyObject *object) {
    if (ndx_boxed(object)) return ndx_boxed(object)->size;
    return PyArray_CheckExact(ndx_current(object)) ? ndx_ndarray_size(ndx_current(object)) : -1;
}

NDX_INLINE bool ndx_is_large(int64_t size) { return size > 0 && size >= ndx_fuse_threshold; }

/* What NumPy does in one quick sweep, or ndx by way of Python, must be larger still. */
NDX_INLINE bool ndx_is_very_large(int64_t size) { return size > 0 && size >= 4 * ndx_fuse_threshold; }

/* A pass costs about a microsecond, and saves the memory between operations. One alone gains only by threads.
 */
NDX_INLINE bool ndx_pays(int64_t size, ndx_site site) {
    return ndx_is_large(size) && site.weight &&
           (size >= 16 * ndx_fuse_threshold || size * (site.weight - 1) >= 2 * ndx_fuse_threshold);
}

/* A result that could never be stored is for NumPy to refuse, at its own line. */
bool ndx_could_be_stored(const ndx_array *x);
/* A Python integer that fits, or NumPy's int64. */
bool ndx_read_integer(PyObject *object, int64_t *value);
/* NDX_NO_DTYPE unless NumPy reads it with no warning and no code of the user's, and it is fusable. */
ndx_dtype ndx_read_dtype(PyObject *object);
/* False if NumPy might order the axes of a copy in its own way, as for an array with gaps or repeats. */
bool ndx_has_plain_order(const ndx_array *x);

typedef struct {
    ndx_call call;
    const char *name;
    int64_t size;
    ndx_cause cause; /* if the work is computed here */
    double start;
} ndx_errand;

/* False to decline, or with an exception. */
bool ndx_errand_begin(ndx_errand *e, const char *name, int64_t size);
/* A box, an ndarray or a number as the engine's array. */
ndx_array *ndx_errand_operand(PyObject *object);
/* The same, but an ndarray may also hold halves, which a product sums in float32 as NumPy does. */
ndx_array *ndx_errand_factor(PyObject *object);
/* Records a refusal, and returns NULL. */
void *ndx_errand_decline(void);
/* Takes the reference to `result`. What the engine refuses, NumPy is to do again. */
PyObject *ndx_errand_end(ndx_errand *e, PyObject *result);
/* The box or the scalar for a new array. NULL passes through. */
PyObject *ndx_errand_result(ndx_errand *e, ndx_array *x);
NDX_INLINE PyObject *ndx_errand_finish(ndx_errand *e, ndx_array *x) {
    return ndx_errand_end(e, ndx_errand_result(e, x));
}

#endif
