/* The buffer protocol, outwards. A view holds the array and an export of its memory. */
#include "base/memory.h"
#include "engine/export.h"
#include "python/handle.h"

/* np.ndarray(buffer=x) and torch.frombuffer ask for raw bytes, release the view and go on using the memory.
 * They do keep the handle, so such a request leaves an export that lasts as long as the handle. */
typedef struct ndx_raw_export {
    struct ndx_raw_export *next;
    ndx_storage *storage;
    bool writable;
} ndx_raw_export;

static bool export_for_life(ndx_handle *handle, ndx_array *x, bool writable) {
    for (const ndx_raw_export *raw = handle->raw_exports; raw; raw = raw->next)
        if (raw->storage == x->storage && raw->writable == writable) return true;
    ndx_raw_export *raw = ndx_alloc(sizeof *raw);
    if (!raw || !ndx_export_begin(x, writable)) {
        ndx_free(raw, sizeof *raw);
        return false;
    }
    *raw = (ndx_raw_export){handle->raw_exports, x->storage, writable};
    handle->raw_exports = raw;
    return true;
}

void ndx_handle_end_raw_exports(ndx_handle *handle) {
    for (ndx_raw_export *raw; (raw = handle->raw_exports);) {
        handle->raw_exports = raw->next;
        ndx_export_end(raw->storage, raw->writable);
        ndx_free(raw, sizeof *raw);
    }
}

static bool asks(int flags, int request) { return (flags & request) == request; }

static bool can_serve(const ndx_array *x, int flags) {
    bool c_order = x->flags & NDX_CONTIGUOUS;
    if (asks(flags, PyBUF_WRITABLE) && x->flags & NDX_READONLY)
        return ndx_refuse(NDX_ERR_BUFFER, "the array is read-only");
    if (!c_order && (asks(flags, PyBUF_C_CONTIGUOUS) || !asks(flags, PyBUF_STRIDES)))
        return ndx_refuse(NDX_ERR_BUFFER, "the array is not C-contiguous");
    if ((asks(flags, PyBUF_F_CONTIGUOUS) || (asks(flags, PyBUF_ANY_CONTIGUOUS) && !c_order)) &&
        !ndx_is_fortran(x))
        return ndx_refuse(NDX_ERR_BUFFER, "the array is not contiguous in the order asked for");
    return true;
}

static bool fill(PyObject *self, ndx_array *x, Py_buffer *view, int flags) {
    static const char *const formats[NDX_DTYPE_COUNT] = {"?", "b", "B", "h", "H", "i",  "I",
                                                         "l", "L", "e", "f", "d", "Zf", "Zd"};
    _Static_assert(sizeof(long) == 8 && sizeof(Py_ssize_t) == 8, "ndx needs a 64-bit platform");
    bool writable = !(x->flags & NDX_READONLY), typed = asks(flags, PyBUF_FORMAT),
         shaped = asks(flags, PyBUF_ND);
    if (!can_serve(x, flags) || (!typed && !export_for_life((ndx_handle *)self, x, writable))) return false;
    if (!ndx_export_begin(x, writable)) return false;
    *view = (Py_buffer){
        .buf = ndx_data(x),
        .obj = Py_NewRef(self),
        .len = ndx_nbytes(x),
        .itemsize = ndx_itemsize(x->dtype),
        .readonly = !writable,
        .ndim = shaped ? x->ndim : 1,
        .format = typed ? (char *)formats[x->dtype] : NULL,
        .shape = shaped && x->ndim ? (Py_ssize_t *)x->shape : NULL,
        .strides = asks(flags, PyBUF_STRIDES) && x->ndim ? (Py_ssize_t *)x->strides : NULL,
        .internal = ndx_array_retain(x),
    };
    return true;
}

int ndx_handle_get_buffer(PyObject *self, Py_buffer *view, int flags) {
    ndx_call call = ndx_call_open();
    ndx_array *x = ndx_handle_array(self);
    view->obj = NULL;
    bool filled = x && fill(self, x, view, flags);
    if (ndx_call_status(&call, filled) == 0) return 0;
    if (filled) PyBuffer_Release(view);
    return -1;
}

void ndx_handle_release_buffer(PyObject *self, Py_buffer *view) {
    (void)self;
    ndx_array *x = view->internal;
    ndx_export_end(x->storage, !view->readonly);
    ndx_array_release(x);
    ndx_storage_run_hooks();
}
