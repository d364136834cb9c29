#include "python/fuse/region.h"

#include "base/host.h"
#include "base/memory.h"
#include "engine/engine.h"
#include "engine/run/deferred.h"
#include "engine/run/sharing.h"

_Thread_local bool ndx_region_busy;

/* Each is held here, and holds its owner as its `release_context`. */
static struct {
    ndx_storage **items;
    int64_t count, capacity;
} loans;

static void release_owner(void *owner) { Py_DECREF((PyObject *)owner); }

static bool make_room(void) {
    if (loans.count < loans.capacity) return true;
    int64_t capacity = 2 * loans.capacity + 16;
    void *items = PyMem_RawRealloc((void *)loans.items, (size_t)capacity * sizeof(ndx_storage *));
    if (!items) return ndx_refuse(NDX_ERR_MEMORY, "unable to allocate the table of borrowed arrays");
    loans.items = (ndx_storage **)items;
    loans.capacity = capacity;
    return true;
}

/* Memory that only the loan can reach will never be written, and is left to the engine as an orphan. */
static bool is_over(const ndx_storage *storage) {
    PyArrayObject *owner = storage->release_context;
    return storage->holders == 1 && ((ndx_list_empty(&storage->readers) && !storage->deferred) ||
                                     (Py_REFCNT(owner) == 1 && PyArray_CHKFLAGS(owner, NPY_ARRAY_OWNDATA)));
}

static void end_loans(void) {
    for (int64_t k = loans.count - 1; k >= 0; k--) {
        ndx_storage *storage = loans.items[k];
        if (!is_over(storage)) continue;
        loans.items[k] = loans.items[--loans.count];
        ndx_storage_release(storage);
    }
}

void ndx_region_sweep(void) {
    if (ndx_region_busy) return;
    end_loans();
    ndx_region_busy = true;
    ndx_after_death();
    ndx_region_busy = false;
}

ndx_call ndx_region_open(void) {
    ndx_region_busy = true;
    ndx_call call = ndx_call_open();
    ndx_call_charge(ndx_scope_root());
    return call;
}

bool ndx_region_close(ndx_call *call, bool ok) {
    ndx_tmp_end(call->tmp, true);
    end_loans();
    ok = ndx_call_status(call, ok) == 0;
    ndx_region_busy = false;
    return ok;
}

static ndx_span span_of(PyArrayObject *a) {
    return ndx_layout_span(PyArray_NDIM(a), (const int64_t *)PyArray_DIMS(a),
                           (const int64_t *)PyArray_STRIDES(a), (int)PyArray_ITEMSIZE(a));
}

static bool contains(const char *start, int64_t nbytes, PyArrayObject *a, ndx_span span) {
    intptr_t offset = (intptr_t)PyArray_BYTES(a) - (intptr_t)start;
    return offset + span.low >= 0 && offset + span.high <= nbytes;
}

ndx_storage *ndx_region_loan(PyArrayObject *a) {
    PyArrayObject *owner = a;
    while (PyArray_BASE(owner) && PyArray_CheckExact(PyArray_BASE(owner)))
        owner = (PyArrayObject *)PyArray_BASE(owner);
    ndx_span span = span_of(a);
    for (int64_t k = loans.count - 1; k >= 0; k--) {
        ndx_storage *storage = loans.items[k];
        if (storage->release_context == owner && contains(storage->data, storage->nbytes, a, span))
            return storage;
    }
    ndx_span whole = span_of(owner);
    if (!contains(PyArray_BYTES(owner) + whole.low, whole.high - whole.low, a, span)) owner = a, whole = span;
    if (!make_room()) return NULL;
    ndx_storage *storage = ndx_storage_foreign(PyArray_BYTES(owner) + whole.low, whole.high - whole.low,
                                               false, release_owner, owner);
    if (!storage) return NULL;
    Py_INCREF(owner);
    return loans.items[loans.count++] = storage;
}

/* Whether another loan has any of the same memory; or if `written`, one with a deferred write. */
static bool has_alias(const ndx_storage *storage, bool written) {
    for (int64_t k = 0; k < loans.count; k++) {
        const ndx_storage *other = loans.items[k];
        if (other != storage && (other->deferred || !written) &&
            ndx_spans_meet(storage->data, (ndx_span){0, storage->nbytes}, other->data,
                           (ndx_span){0, other->nbytes}))
            return true;
    }
    return false;
}

ndx_array *ndx_region_borrow(PyObject *ndarray, ndx_dtype dtype) {
    PyArrayObject *a = (PyArrayObject *)ndarray;
    ndx_storage *storage = ndx_region_loan(a);
    if (storage && ndx_region_defers && has_alias(storage, true) &&
        !(ndx_storage_hold(storage) && ndx_run_deferred()))
        return NULL;
    return storage ? ndx_array_over(storage, PyArray_BYTES(a) - storage->data, dtype, PyArray_NDIM(a),
                                    (const int64_t *)PyArray_DIMS(a), (const int64_t *)PyArray_STRIDES(a))
                   : NULL;
}

static bool is_read(const ndx_storage *storage, PyArrayObject *a, ndx_span span) {
    return !ndx_is_settled(storage) &&
           ndx_spans_meet(storage->data, (ndx_span){0, storage->nbytes}, PyArray_BYTES(a), span);
}

bool ndx_region_reads(PyObject *ndarray) {
    if (!loans.count) return false;
    ndx_span span = span_of((PyArrayObject *)ndarray);
    for (int64_t k = 0; k < loans.count; k++)
        if (is_read(loans.items[k], (PyArrayObject *)ndarray, span)) return true;
    return false;
}

bool ndx_region_settle(PyObject *ndarray, const ndx_storage *except) {
    ndx_tmp tmp = ndx_tmp_open();
    ndx_stack read = {0}; /* gathered first: other threads change the table while this one computes */
    ndx_span span = span_of((PyArrayObject *)ndarray);
    bool ok = true;
    for (int64_t k = 0; ok && k < loans.count; k++)
        if (is_read(loans.items[k], (PyArrayObject *)ndarray, span))
            ok = ndx_storage_hold(loans.items[k]) && ndx_stack_push(&read, loans.items[k]);
    for (int64_t k = 0; ok && k < read.count; k++) ok = ndx_settle(read.items[k], except);
    return ndx_tmp_end(tmp, ok);
}

/* ---- Deferred writes ---- */

bool ndx_region_defers;

bool ndx_region_try_deferring(ndx_array *target, ndx_array *value, bool *done) {
    *done = false;
    bool ok = has_alias(target->storage, false) || ndx_try_deferring(target, value, done);
    ndx_region_defers |= *done;
    return ok;
}

static bool is_written(PyArrayObject *a) {
    ndx_span span = span_of(a);
    for (int k = 0; k < ndx_deferred.count; k++) {
        const ndx_storage *storage = ndx_deferred.writes[k]->result;
        if (ndx_spans_meet(storage->data, (ndx_span){0, storage->nbytes}, PyArray_BYTES(a), span))
            return true;
    }
    return false;
}

static bool holds_written(PyObject *object, int *budget) {
    if (PyArray_Check(object)) return is_written((PyArrayObject *)object);
    if (--*budget < 0) return true;
    if (PySlice_Check(object)) {
        const PySliceObject *slice = (PySliceObject *)object;
        return holds_written(slice->start, budget) || holds_written(slice->stop, budget) ||
               holds_written(slice->step, budget);
    }
    if (!PyTuple_CheckExact(object) && !PyList_CheckExact(object)) return false;
    for (Py_ssize_t k = 0; k < PySequence_Fast_GET_SIZE(object); k++)
        if (holds_written(PySequence_Fast_GET_ITEM(object, k), budget)) return true;
    return false;
}

bool ndx_region_writes(PyObject *object) { return holds_written(object, &(int){64}); }

bool ndx_region_run_writes(void) {
    if (ndx_region_busy) return true;
    ndx_call call = ndx_region_open();
    bool ok = ndx_run_deferred();
    ndx_region_defers = !ok;
    return ndx_region_close(&call, ok);
}

bool ndx_region_finish_writes(void) {
    if (ndx_region_run_writes()) return true;
    PyObject *error[3];
    PyErr_Fetch(&error[0], &error[1], &error[2]);
    ndx_keeps_lock = true;
    if (!ndx_region_run_writes()) PyErr_Clear();
    ndx_keeps_lock = ndx_region_defers = false;
    for (int64_t k = 0; k < loans.count; k++) ndx_drop_deferred(loans.items[k]);
    ndx_region_sweep();
    PyErr_Restore(error[0], error[1], error[2]);
    return false;
}

/* ---- Results. Each has a memory handler of its own (NEP 49), which knows the size of its buffer. ---- */

enum { NUMPY_TRACEMALLOC_DOMAIN = 389047 };

typedef struct {
    PyDataMem_Handler handler;
    void *buffer; /* ndx's, until NumPy frees or resizes it; any other is malloc's */
    size_t nbytes;
} deed;

static void *deed_malloc(void *context, size_t nbytes) { return (void)context, malloc(nbytes); }
static void *deed_calloc(void *context, size_t count, size_t size) {
    return (void)context, calloc(count, size);
}

static void deed_free(void *context, void *block, size_t nbytes) {
    (void)nbytes;
    deed *d = context;
    if (block != d->buffer) {
        free(block);
        return;
    }
    ndx_free(block, d->nbytes + NDX_SLACK);
    d->buffer = NULL;
}

static void *deed_realloc(void *context, void *block, size_t nbytes) {
    deed *d = context;
    if (!block || block != d->buffer) return realloc(block, nbytes);
    void *moved = malloc(nbytes);
    if (!moved) return NULL;
    memcpy(moved, block, nbytes < d->nbytes ? nbytes : d->nbytes);
    deed_free(d, block, 0);
    return moved;
}

static void destroy_deed(PyObject *capsule) { PyMem_RawFree(PyCapsule_GetPointer(capsule, "mem_handler")); }

static PyObject *deed_for(const ndx_storage *storage) {
    deed *d = PyMem_RawMalloc(sizeof(deed));
    if (!d) return PyErr_NoMemory();
    *d = (deed){{"ndx", 1, {d, deed_malloc, deed_calloc, deed_realloc, deed_free}},
                storage->data,
                (size_t)storage->nbytes};
    PyObject *capsule = PyCapsule_New(d, "mem_handler", destroy_deed);
    if (!capsule) PyMem_RawFree(d);
    return capsule;
}

static PyObject *copy_of(const ndx_array *x) {
    PyObject *a = ndx_ndarray_at(x, NULL);
    if (!a) return NULL;
    PyArray_UpdateFlags((PyArrayObject *)a, NPY_ARRAY_UPDATE_ALL);
    memcpy(PyArray_DATA((PyArrayObject *)a), ndx_data(x), (size_t)ndx_nbytes(x));
    return a;
}

PyObject *ndx_region_hand_over(ndx_array *x) {
    ndx_storage *storage = x->storage;
    assert(storage->scope && !x->offset && storage->nbytes == ndx_nbytes(x));
    if (!make_room()) return NULL;
    PyObject *capsule = storage->embedded ? NULL : deed_for(storage);
    PyObject *a = storage->embedded ? copy_of(x) : capsule ? ndx_ndarray_at(x, storage->data) : NULL;
    if (!a) {
        Py_XDECREF(capsule);
        return ndx_python_failed();
    }
    if (storage->embedded) return a;
    ((PyArrayObject_fields *)a)->mem_handler = capsule;
    PyArray_ENABLEFLAGS((PyArrayObject *)a, NPY_ARRAY_OWNDATA);
    ndx_storage_give_away(storage, release_owner, Py_NewRef(a));
    PyTraceMalloc_Track(NUMPY_TRACEMALLOC_DOMAIN, (uintptr_t)storage->data, (size_t)storage->nbytes);
    loans.items[loans.count++] = ndx_storage_retain(storage);
    return a;
}
