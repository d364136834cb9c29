/* Shortcuts: the common forms of a call, which the gate gives straight to a primitive, past the function that
 * is written in Python. ndx/_array/shortcuts.py declares them, and says when one applies. */
#ifndef NDX_PYTHON_SHORTCUT_H
#define NDX_PYTHON_SHORTCUT_H

#include "python/binding.h"

/* A function's shortcuts, in the order that they are tried. NULL is none. */
typedef struct ndx_shortcut ndx_shortcut;

/* Appends the one that a tuple describes. Returns 0, or raises and gives -1. */
int ndx_shortcut_add(ndx_shortcut **list, PyObject *description);
void ndx_shortcuts_free(ndx_shortcut *list);
/* Whether one applied to a vectorcall's arguments. If so, `result` is the call's, or NULL if it has raised.
 */
bool ndx_shortcut_take(const ndx_shortcut *list, PyObject *const *args, Py_ssize_t count, PyObject *names,
                       PyObject **result);

#endif
