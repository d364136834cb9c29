/* ndx._core.linalg: factorisations and what follows from them. */
#include "python/bind/primitive.h"

#include "ops/linalg.h"

static PyObject *wrap(ndx_results r) { return ndx_wrap_all(r.count, r.at); }

static ndx_array *det(const ndx_arg *a) { return ndx_det(a[0].array); }
static ndx_array *solve(const ndx_arg *a) { return ndx_solve(a[0].array, a[1].array); }
static ndx_array *inv(const ndx_arg *a) { return ndx_inv(a[0].array, a[1].flag); }
static ndx_array *cholesky(const ndx_arg *a) { return ndx_cholesky(a[0].array, a[1].flag); }
static PyObject *slogdet(const ndx_arg *a) { return wrap(ndx_slogdet(a[0].array)); }
static PyObject *eigh(const ndx_arg *a) { return wrap(ndx_eigh(a[0].array, a[1].flag, a[2].flag)); }
static PyObject *eig(const ndx_arg *a) { return wrap(ndx_eig(a[0].array, a[1].flag)); }
static PyObject *lstsq(const ndx_arg *a) { return wrap(ndx_lstsq(a[0].array, a[1].array, a[2].real)); }

static PyObject *qr(const ndx_arg *a) {
    static const char *const modes[] = {[NDX_FACTORS_NONE] = "r",
                                        [NDX_FACTORS_REDUCED] = "reduced",
                                        [NDX_FACTORS_COMPLETE] = "complete",
                                        [NDX_FACTORS_RAW] = "raw"};
    for (int mode = 0; mode < NDX_COUNT(modes); mode++)
        if (!strcmp(a[1].text, modes[mode])) return wrap(ndx_qr(a[0].array, (ndx_factors)mode));
    return ndx_fail(NDX_ERR_VALUE, "Unrecognized mode '%s': use 'reduced', 'complete', 'r' or 'raw'",
                    a[1].text);
}

static PyObject *svd(const ndx_arg *a) {
    ndx_factors factors = !a[1].flag  ? NDX_FACTORS_NONE
                          : a[2].flag ? NDX_FACTORS_COMPLETE
                                      : NDX_FACTORS_REDUCED;
    return wrap(ndx_svd(a[0].array, factors));
}

static const ndx_primitive primitives[] = {
    {"det", "a", .array = det},          {"solve", "aa", .array = solve},
    {"inv", "ab", .array = inv},         {"cholesky", "ab", .array = cholesky},
    {"slogdet", "a", .object = slogdet}, {"qr", "at", .object = qr},
    {"svd", "abb", .object = svd},       {"eigh", "abb", .object = eigh},
    {"eig", "ab", .object = eig},        {"lstsq", "aaf", .object = lstsq},
};
NDX_FAMILY(linalg, primitives)
