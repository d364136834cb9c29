/* An export as a Python object: what a buffer's `obj` and a NumPy view's `base` name. It lasts until the last
 * of those has gone, whatever becomes of the handle. NumPy releases a buffer at once and keeps only its
 * `obj`, so the export cannot end at the release. */
#ifndef NDX_PYTHON_EXPORT_H
#define NDX_PYTHON_EXPORT_H

#include "python/handle.h"

typedef struct ndx_export {
    PyObject_HEAD
    ndx_array *array;
    char *first; /* the first element */
    bool writable;
    struct ndx_export *next;                  /* among those that last as long as a handle */
    _Alignas(16) char item[NDX_MAX_ITEMSIZE]; /* a scalar lends this copy, and never its own memory */
} ndx_export;

extern PyTypeObject *ndx_export_type;

/* Whether outside code may write the array's own memory. */
NDX_INLINE bool ndx_lends_writable(const ndx_array *x) { return !(x->flags & (NDX_READONLY | NDX_SCALAR)); }

/* A new export of `x`, writable unless `x` is read-only. Only inside a call. NULL passes through. */
ndx_export *ndx_export_new(ndx_array *x);
/* An export for a user that keeps nothing but the handle, and so lasts as long as that does. Borrowed. */
ndx_export *ndx_export_for_life(ndx_handle *handle, ndx_array *x);
/* A NumPy array over the export's memory, which holds it (numpy.c). NULL passes through. */
PyObject *ndx_export_to_numpy(ndx_export *export);

int ndx_export_install(void);

#endif
