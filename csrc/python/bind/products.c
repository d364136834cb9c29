/* ndx._core.products: products of arrays, and norms. */
#include "python/bind/primitive.h"

#include "ops/linalg/blas.h"
#include "ops/matmul.h"
#include "ops/norm.h"
#include "sparse/sparse.h"

NDX_FAMILY(products);

NDX_PRIMITIVE(array, matmul, "AA") { return ndx_sparse_matmul(a[0].array, a[1].array); }
NDX_PRIMITIVE(array, contract, "aaii") {
    return ndx_contract(a[0].array, a[1].array, a[2].integer, a[3].integer);
}
NDX_PRIMITIVE(array, cast_compactly, "ad") {
    return ndx_cast_compactly(a[0].array, ndx_dtype_or(a[1].dtype, a[0].array->dtype));
}
NDX_PRIMITIVE(array, vecdot, "aaib") { return ndx_vecdot(a[0].array, a[1].array, a[2].integer, a[3].flag); }
NDX_PRIMITIVE(array, vector_norm, "axbf") {
    return ndx_vector_norm(a[0].array, a[1].axes, a[2].flag, a[3].real);
}

NDX_PRIMITIVE(object, blas_config, "") {
    const char *config = ndx_blas_config();
    if (!config) return NULL;
    PyObject *text = PyUnicode_FromString(config);
    return text ? text : ndx_python_failed();
}
