/* The region: the NumPy memory that pending work of fused code reads.
 *
 * An array's owner is borrowed once, when the engine first meets it, so that all views of it are views of
 * one storage. The engine takes that storage for memory that nobody else writes. Fused code makes that true:
 * its own writes settle by address here, and it computes everything before unknown code runs (box.h).
 * A loan ends when no pending work reads it. The loans of all threads are in one table. */
#ifndef NDX_PYTHON_FUSE_REGION_H
#define NDX_PYTHON_FUSE_REGION_H

#include "python/fuse/plain.h"

/* Whether this thread is inside the engine on behalf of fused code. What runs meanwhile, such as a signal's
 * handler, is left to NumPy. */
extern _Thread_local bool ndx_region_busy;

/* A call (binding.h) that charges no scope, since NumPy's arrays belong to none. */
ndx_call ndx_region_open(void);
/* Ends the call and the loans that are over. False with an exception if not `ok`. */
bool ndx_region_close(ndx_call *call, bool ok);
/* Ends the loans that are over, outside a call. */
void ndx_region_sweep(void);

/* Whether pending work may read any memory of this ndarray. It needs no call. */
bool ndx_region_reads(PyObject *ndarray);

/* ---- Deferred writes (engine/run/deferred.h). NumPy must not meet a target until they have run. ---- */

/* Whether there may be any to a loan. */
extern bool ndx_region_defers;

/* Whether an object is or may contain an ndarray with one. */
bool ndx_region_writes(PyObject *object);
/* Runs them. False with an exception, and then some may be left. */
bool ndx_region_run_writes(void);
/* The same, but none is left: Ctrl-C waits for them, and those that lack memory are dropped. */
bool ndx_region_finish_writes(void);

/* ---- Only inside a call ---- */

/* ndx_try_deferring (engine/engine.h), for a target that is borrowed. */
bool ndx_region_try_deferring(ndx_array *target, ndx_array *value, bool *done);

ndx_array *ndx_region_borrow(PyObject *ndarray, ndx_dtype dtype);
/* Its storage alone, which is good until the next call ends. */
ndx_storage *ndx_region_loan(PyArrayObject *a);
/* Computes the pending work that reads the memory of `ndarray`, but not by way of `except`. */
bool ndx_region_settle(PyObject *ndarray, const ndx_storage *except);
/* A new ndarray that owns the numbers of `x`, a computed array that fills its storage. The storage becomes a
 * loan from that ndarray. */
PyObject *ndx_region_hand_over(ndx_array *x);

#endif
