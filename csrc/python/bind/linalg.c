/* ndx._core.linalg: factorisations and what follows from them. */
#include "python/bind/primitive.h"

#include "ops/linalg.h"

NDX_FAMILY(linalg);

static PyObject *wrap(ndx_results r) { return ndx_wrap_all(r.count, r.at); }

NDX_PRIMITIVE(array, det, "a") { return ndx_det(a[0].array); }
NDX_PRIMITIVE(array, solve, "aa") { return ndx_solve(a[0].array, a[1].array); }
NDX_PRIMITIVE(array, inv, "ab") { return ndx_inv(a[0].array, a[1].flag); }
NDX_PRIMITIVE(array, cholesky, "ab") { return ndx_cholesky(a[0].array, a[1].flag); }
NDX_PRIMITIVE(object, slogdet, "a") { return wrap(ndx_slogdet(a[0].array)); }
NDX_PRIMITIVE(object, eigh, "abb") { return wrap(ndx_eigh(a[0].array, a[1].flag, a[2].flag)); }
NDX_PRIMITIVE(object, eig, "ab") { return wrap(ndx_eig(a[0].array, a[1].flag)); }
NDX_PRIMITIVE(object, lstsq, "aaf") { return wrap(ndx_lstsq(a[0].array, a[1].array, a[2].real)); }

NDX_PRIMITIVE(object, qr, "at") {
    static const char *const modes[] = {[NDX_FACTORS_NONE] = "r",
                                        [NDX_FACTORS_REDUCED] = "reduced",
                                        [NDX_FACTORS_COMPLETE] = "complete",
                                        [NDX_FACTORS_RAW] = "raw"};
    for (int mode = 0; mode < NDX_COUNT(modes); mode++)
        if (!strcmp(a[1].text, modes[mode])) return wrap(ndx_qr(a[0].array, (ndx_factors)mode));
    return ndx_fail(NDX_ERR_VALUE, "Unrecognized mode '%s': use 'reduced', 'complete', 'r' or 'raw'",
                    a[1].text);
}

NDX_PRIMITIVE(object, svd, "abb") {
    ndx_factors factors = !a[1].flag  ? NDX_FACTORS_NONE
                          : a[2].flag ? NDX_FACTORS_COMPLETE
                                      : NDX_FACTORS_REDUCED;
    return wrap(ndx_svd(a[0].array, factors));
}
