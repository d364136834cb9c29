/* ndx._core.products: products of arrays, and norms. */
#include "python/bind/primitive.h"

#include "ops/linalg/blas.h"
#include "ops/norm.h"
#include "sparse/sparse.h"

static ndx_array *matmul(const ndx_arg *a) { return ndx_sparse_matmul(a[0].array, a[1].array); }
static ndx_array *vecdot(const ndx_arg *a) {
    return ndx_vecdot(a[0].array, a[1].array, a[2].integer, a[3].flag);
}
static ndx_array *vector_norm(const ndx_arg *a) {
    return ndx_vector_norm(a[0].array, a[1].axes, a[2].flag, a[3].real);
}

static PyObject *blas_config(const ndx_arg *a) {
    (void)a;
    const char *config = ndx_blas_config();
    if (!config) return NULL;
    PyObject *text = PyUnicode_FromString(config);
    return text ? text : ndx_python_failed();
}

static const ndx_primitive primitives[] = {
    {"matmul", "AA", .array = matmul},
    {"vecdot", "aaib", .array = vecdot},
    {"vector_norm", "axbf", .array = vector_norm},
    {"blas_config", "", .object = blas_config},
};
NDX_FAMILY(products, primitives)
