/* Primitives: the core's operations as positional Python functions, which the typed face in ndx/ calls.
 *
 * A family is a table in its own bind_<family>.c. It becomes the module ndx._core.<family>, with a stub in
 * ndx/_core/<family>.pyi:
 *
 *     static ndx_array *take(const ndx_arg *a) { return ndx_take(a[0].array, a[1].array, a[2].axis); }
 *     static const ndx_primitive primitives[] = {{"take", "aak", .array = take}};
 *     NDX_FAMILY(indexing, primitives)
 *
 * The signature has a letter for each argument, which is converted, checked and held before the call.
 * Only three take sparse arrays. A is as a, but of any format. L is as l, but gives their values. And e is as
 * a, for the first argument of an elementwise function, which is run on the values if it maps 0 to 0. */
#ifndef NDX_PYTHON_PRIMITIVE_H
#define NDX_PYTHON_PRIMITIVE_H

#include "python/binding.h"

typedef struct {
    int64_t count;
    ndx_array **items;
} ndx_arrays;

typedef union {
    ndx_array *array;  /* a: an array, never weak.  w: Python numbers stay weak.  n: as w, None is NULL */
    ndx_arrays arrays; /* l: a sequence of arrays, in which Python numbers stay weak */
    int64_t integer;   /* i */
    double real;       /* f */
    bool flag;         /* b */
    const char *text;  /* t */
    ndx_dtype dtype;   /* d: None is NDX_NO_DTYPE */
    const ndx_shape *shape; /* s: an integer or a sequence of them.  S: None is NULL */
    int axis;               /* k: an axis of the first argument, made non-negative */
    ndx_axes axes;          /* x: an axis of the first argument, several, or None for all */
    PyObject *object;       /* o: as it is */
} ndx_arg;

enum { NDX_MAX_ARGS = 10 };

/* Exactly one of the functions is set. */
typedef struct {
    const char *name, *signature;
    ndx_array *(*array)(const ndx_arg *);
    bool (*effect)(const ndx_arg *);      /* returns None */
    PyObject *(*object)(const ndx_arg *); /* a new reference, such as ndx_wrap_all gives */
} ndx_primitive;

typedef struct ndx_family {
    const char *name;
    const ndx_primitive *primitives;
    int count;
    struct ndx_family *next;
} ndx_family;

void ndx_family_register(ndx_family *family);
/* Adds a submodule for each registered family. */
int ndx_families_install(PyObject *module);

#define NDX_FAMILY(name, table)                                                                              \
    static ndx_family family = {#name, table, NDX_COUNT(table), NULL};                                       \
    __attribute__((constructor)) static void register_family(void) { ndx_family_register(&family); }

#endif
