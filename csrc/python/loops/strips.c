#include "python/loops/strips.h"

typedef struct ndx_strip_owner {
    int64_t refs;
    struct ndx_strip_owner *next; /* in a free list */
    PyObject *ndarray;            /* a block has none until it is asked for */
    int size_class;               /* 0 for an owner with no block */
    bool is_turned;               /* a block in Fortran's order */
    ndx_strip whole;              /* of a block */
    _Alignas(16) char block[];
} owner;

enum { LEAST_CLASS = 6, CLASS_COUNT = 64, KEPT_BYTES = 1 << 20 };

/* The host's lock guards these. */
static owner *free_lists[CLASS_COUNT];
static int64_t block_bytes, views;

static owner *take(int size_class) {
    owner *o = free_lists[size_class];
    if (o) {
        free_lists[size_class] = o->next;
    } else {
        size_t nbytes = size_class ? ((size_t)1 << size_class) + NDX_SLACK : 0;
        if (!(o = PyMem_RawMalloc(sizeof(owner) + nbytes))) return NULL;
        block_bytes += (int64_t)1 << size_class;
        o->size_class = size_class;
        o->ndarray = NULL;
    }
    o->refs = 1;
    return o;
}

/* No ndarray dies here while a loop runs, since its places and lists hold them. */
void ndx_strip_clear(ndx_strip *x) {
    owner *o = x->owner;
    x->owner = NULL;
    if (!o || --o->refs) return;
    Py_CLEAR(o->ndarray);
    o->next = free_lists[o->size_class];
    free_lists[o->size_class] = o;
}

void ndx_strips_trim(void) {
    for (int size_class = CLASS_COUNT - 1; block_bytes > KEPT_BYTES && size_class >= LEAST_CLASS;
         size_class--)
        for (owner *o; block_bytes > KEPT_BYTES && (o = free_lists[size_class]);) {
            free_lists[size_class] = o->next;
            block_bytes -= (int64_t)1 << size_class;
            PyMem_RawFree(o);
        }
}

bool ndx_strip_borrow(ndx_strip *x, PyObject *array, char *data, ndx_dtype dtype, int ndim,
                      const int64_t *shape, const int64_t *strides) {
    ndx_strip_clear(x);
    if (!(x->owner = take(0))) return false;
    x->owner->ndarray = Py_NewRef(array);
    x->data = data;
    x->identity = 0;
    x->ndim = ndim;
    x->dtype = dtype;
    for (int axis = 0; axis < ndim; axis++) x->axes[axis] = (ndx_strip_axis){shape[axis], strides[axis]};
    return true;
}

bool ndx_strip_make(ndx_strip *x, ndx_dtype dtype, int ndim, const ndx_strip_axis *axes) {
    int64_t nbytes = ndx_itemsize(dtype);
    for (int axis = ndim - 1; axis >= 0; axis--) {
        x->axes[axis] = (ndx_strip_axis){axes[axis].length, nbytes};
        nbytes *= axes[axis].length;
    }
    int size_class = nbytes <= 1 << LEAST_CLASS ? LEAST_CLASS : 64 - __builtin_clzll((uint64_t)nbytes - 1);
    owner *o = x->owner;
    if (!o || o->refs > 1 || o->size_class != size_class) {
        ndx_strip_clear(x);
        if (!(x->owner = o = take(size_class))) return false;
    }
    x->data = o->block;
    o->is_turned = false;
    x->identity = 0;
    o->whole.ndim = x->ndim = ndim;
    o->whole.dtype = x->dtype = dtype;
    for (int axis = 0; axis < ndim; axis++) o->whole.axes[axis] = x->axes[axis];
    return true;
}

void ndx_strip_turn(ndx_strip *x) {
    *x = ndx_strip_transposed(x);
    x->owner->whole = ndx_strip_transposed(&x->owner->whole);
    x->owner->is_turned = true;
}

static void share_owner(ndx_strip *x, const ndx_strip *from) {
    owner *o = from->owner;
    if (x->owner == o) return;
    o->refs++;
    ndx_strip_clear(x);
    x->owner = o;
}

void ndx_strip_hold(ndx_strip *x, const ndx_strip *from) {
    share_owner(x, from);
    *x = *from;
}

void ndx_strip_view(ndx_strip *x, const ndx_strip *from) {
    share_owner(x, from);
    x->identity = ++views;
    x->dtype = from->dtype;
}

static ndx_span span_of(const ndx_strip *x) {
    ndx_span span = {0, ndx_itemsize((ndx_dtype)x->dtype)};
    for (int axis = 0; axis < x->ndim; axis++) {
        int64_t reach = (x->axes[axis].length - 1) * x->axes[axis].stride;
        *(reach < 0 ? &span.low : &span.high) += reach;
    }
    return span;
}

bool ndx_strips_may_overlap(const ndx_strip *x, const ndx_strip *y) {
    return ndx_spans_meet(x->data, span_of(x), y->data, span_of(y));
}

static PyObject *ndarray_like(const ndx_strip *x, char *data, int flags) {
    npy_intp shape[NDX_STRIP_AXES], strides[NDX_STRIP_AXES];
    for (int axis = 0; axis < x->ndim; axis++)
        shape[axis] = x->axes[axis].length, strides[axis] = x->axes[axis].stride;
    return PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)ndx_dtype_to_python((ndx_dtype)x->dtype),
                                x->ndim, shape, data ? strides : NULL, data, flags, NULL);
}

bool ndx_strip_is_alone(const ndx_strip *x) {
    return x->owner->size_class && x->owner->refs == 1 && !x->identity;
}

PyObject *ndx_strip_give_away(const ndx_strip *x) {
    const owner *o = x->owner;
    PyObject *made = ndarray_like(&o->whole, NULL, o->is_turned ? NPY_ARRAY_F_CONTIGUOUS : 0);
    if (made)
        memcpy(PyArray_DATA((PyArrayObject *)made), o->block,
               (size_t)(ndx_strip_size(&o->whole) * ndx_itemsize((ndx_dtype)o->whole.dtype)));
    return made;
}

PyObject *ndx_strip_to_python(const ndx_strip *x) {
    owner *o = x->owner;
    if (!o->ndarray && !(o->ndarray = ndx_strip_give_away(x))) return NULL;
    if (!x->identity) return Py_NewRef(o->ndarray);
    PyArrayObject *parent = (PyArrayObject *)o->ndarray;
    char *data = o->size_class ? PyArray_BYTES(parent) + (x->data - o->block) : x->data;
    PyObject *view = ndarray_like(x, data, PyArray_FLAGS(parent) & ~NPY_ARRAY_OWNDATA);
    if (view && PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef(parent)) < 0) Py_CLEAR(view);
    return view;
}
