/* Turns: the iterator of a `for` loop in fused code. It puts a barrier before each step of an iterator that
 * may run any code.
 *
 * For a compiled loop it is *taken apart*, if nothing else can see the iterators inside it. It is then a few
 * *leaves* that advance together: counters, each of which may index a sequence. Its *form* says how an item
 * is made of them. "r" is a counter, "s" a sequence's item, and brackets make a tuple, so
 * `enumerate(zip(a, b))` has the form "(r(ss))". */
#ifndef NDX_PYTHON_FUSE_TURNS_H
#define NDX_PYTHON_FUSE_TURNS_H

#include "python/fuse/box.h"

enum { NDX_MAX_LEAVES = 4 };

/* The fields by number: the form, the turns left, and then a position, a step and a sequence for each leaf.
 */
enum { NDX_TURNS_FORM, NDX_TURNS_LEFT, NDX_TURNS_LEAVES, NDX_TURNS_FIELDS = 2 + 3 * NDX_MAX_LEAVES };

typedef struct ndx_turns {
    PyObject_HEAD
    PyObject *iterator; /* until it is taken apart */
    bool guards, stays_whole;
    unsigned long thread;
    PyObject *site;            /* which keeps `latest` alive */
    struct ndx_turns **latest; /* where each step leaves this, or NULL */
    PyObject *form;
    int64_t left;
    struct {
        int64_t position, step;
        PyObject *sequence;
    } leaves[NDX_MAX_LEAVES];
} ndx_turns;

extern PyTypeObject ndx_turns_type;

/* Whether iterating it runs no code but Python's and NumPy's own. */
bool ndx_iterates_plainly(PyObject *iterable);
/* `iterable` may be a box. With NULL, it is yet to be given its fields. */
ndx_turns *ndx_turns_new(PyObject *iterable, bool guards);
/* What to iterate where no compiled loop will take over: turns, unless they would do nothing. */
PyObject *ndx_iterable_for(PyObject *iterable, bool guards);
/* If it can be. False with an exception. */
bool ndx_turns_take_apart(ndx_turns *turns);

/* A new reference, or NULL if it has no such field, or with an exception. */
PyObject *ndx_turns_get(const ndx_turns *turns, int field);
void ndx_turns_set(ndx_turns *turns, int field, PyObject *value);

#endif
