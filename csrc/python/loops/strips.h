/* Strips: the arrays of a compiled loop, which have no Python object. A strip fills some slots, from which
 * the code reads its address and axes. It is a view of an ndarray, or of a *block*: the memory of a result,
 * which comes from a free list, and becomes an ndarray only if a variable still has it when the loop stops.
 */
#ifndef NDX_PYTHON_LOOPS_STRIPS_H
#define NDX_PYTHON_LOOPS_STRIPS_H

#include "loops/code.h"
#include "python/fuse/plain.h"

enum { NDX_STRIP_AXES = 6 };

typedef struct {
    int64_t length, stride;
} ndx_strip_axis;

/* ndx/_fuse/loops/assembler.py knows this layout. */
typedef struct {
    struct ndx_strip_owner *owner; /* counted */
    char *data;
    int64_t identity; /* of the view that Python would have made; 0 for the owner itself */
    int32_t ndim, dtype;
    ndx_strip_axis axes[NDX_STRIP_AXES];
} ndx_strip;

NDX_INLINE int64_t ndx_strip_size(const ndx_strip *x) {
    int64_t size = 1;
    for (int axis = 0; axis < x->ndim; axis++) size *= x->axes[axis].length;
    return size;
}

/* It does not count its owner. */
NDX_INLINE ndx_strip ndx_strip_transposed(const ndx_strip *x) {
    ndx_strip turned = *x;
    for (int axis = 0; axis < x->ndim; axis++) turned.axes[axis] = x->axes[x->ndim - 1 - axis];
    return turned;
}

NDX_INLINE bool ndx_strip_is_contiguous(const ndx_strip *x) {
    int64_t stride = ndx_itemsize((ndx_dtype)x->dtype);
    for (int left = x->ndim; left > 0; left--) {
        const ndx_strip_axis *axis = &x->axes[left - 1];
        if (axis->length != 1 && axis->stride != stride) return false;
        stride *= axis->length;
    }
    return true;
}

bool ndx_strips_may_overlap(const ndx_strip *x, const ndx_strip *y);

/* These two are false for lack of memory, with no exception. */
/* Of an ndx array, no view may be taken. */
bool ndx_strip_borrow(ndx_strip *x, PyObject *array, char *data, ndx_dtype dtype, int ndim,
                      const int64_t *shape, const int64_t *strides);
/* A new result in C order, with the lengths of `axes`, which may be its own. It must be small. */
bool ndx_strip_make(ndx_strip *x, ndx_dtype dtype, int ndim, const ndx_strip_axis *axes);

/* Transposes a result that has just been made, which leaves it in Fortran's order. */
void ndx_strip_turn(ndx_strip *x);

/* Makes `x` the same array as `from`. */
void ndx_strip_hold(ndx_strip *x, const ndx_strip *from);
/* Makes `x` a new view of the owner of `from`, whose address and axes are for the caller to set. */
void ndx_strip_view(ndx_strip *x, const ndx_strip *from);
void ndx_strip_clear(ndx_strip *x);
/* Frees the blocks beyond a few. Until then, the memory of a block stays writable. */
void ndx_strips_trim(void);

NDX_INLINE bool ndx_strips_are_one(const ndx_strip *x, const ndx_strip *y) {
    return x->owner == y->owner && x->identity == y->identity;
}

/* Whether it is a whole result, which no other strip has. */
bool ndx_strip_is_alone(const ndx_strip *x);
/* A new ndarray with the elements of such a result. */
PyObject *ndx_strip_give_away(const ndx_strip *x);
/* The ndarray that Python would have had; a new reference. */
PyObject *ndx_strip_to_python(const ndx_strip *x);

#endif
