/* Calls from light code.
 *
 * A function is *inert* if it has no loop, and nothing whose bits the engine could change but calls of global
 * names. Its note (box.h) then has its gauge and those names. While they mean the function itself or built-in
 * functions that compute nothing, its light version is the original, which is quicker without the marks. */
#ifndef NDX_PYTHON_FUSE_LIGHT_H
#define NDX_PYTHON_FUSE_LIGHT_H

#include "python/binding.h"

/* What the light version is to call in place of `callable`: that itself, a twin, or a hand. */
PyObject *ndx_light_callee(PyObject *callable);

#endif
