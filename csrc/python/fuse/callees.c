#include "python/fuse/callees.h"

#if PY_VERSION_HEX < 0x030C0000
#define PyUnstable_Eval_RequestCodeExtraIndex _PyEval_RequestCodeExtraIndex
#define PyUnstable_Code_GetExtra _PyCode_GetExtra
#define PyUnstable_Code_SetExtra _PyCode_SetExtra
#endif

PyTypeObject *ndx_fused_type;

static PyObject *rewriter, *init_name, *call_name, *no_arguments;

/* ---- Rewritten code. A code object keeps the rewriter's answer: the rewritten code,
 * None if there is none, or the `epoch` in which it was not to be followed. ---- */

static Py_ssize_t extra_index = -1;
static PyObject *epoch;

static void release_answer(void *answer) { Py_XDECREF((PyObject *)answer); }

void ndx_callees_reconsider(void) {
    PyObject *next = PyList_New(0);
    if (next) Py_XSETREF(epoch, next);
}

static __attribute__((noinline)) PyObject *ask_rewriter(PyObject *function, PyObject *code, bool decorated) {
    Py_INCREF(code);
    PyObject *answer = PyObject_CallFunctionObjArgs(rewriter, function, decorated ? Py_True : Py_False, NULL);
    if (answer == Py_False) Py_SETREF(answer, Py_NewRef(epoch));
    if (answer && PyUnstable_Code_SetExtra(code, extra_index, answer) < 0) Py_CLEAR(answer);
    if (answer && PyFunction_GET_CODE(function) != code) answer = Py_None;
    Py_DECREF(code);
    /* With the stack nearly full, or Python's modules being torn down, it is the user's call that must fail,
     * if any. */
    if (!answer && (!Py_IsInitialized() || PyErr_ExceptionMatches(PyExc_RecursionError) ||
                    PyErr_ExceptionMatches(PyExc_MemoryError))) {
        PyErr_Clear();
        return Py_None;
    }
    return answer;
}

/* Borrowed; NULL with an exception. */
static PyObject *answer_for(PyObject *function, bool decorated) {
    PyObject *code = PyFunction_GET_CODE(function);
    void *known = NULL;
    if (PyUnstable_Code_GetExtra(code, extra_index, &known) < 0) return NULL;
    bool stands = known && (!PyList_CheckExact((PyObject *)known) || (known == epoch && !decorated));
    return stands ? known : ask_rewriter(function, code, decorated);
}

/* ---- Twins, in a cache by the function's address. An entry goes when its function does. ---- */

enum { CACHE_SIZE = 1024 };

typedef struct {
    PyObject *function; /* borrowed */
    PyObject *code, *weakref, *twin;
    PyObject *inert; /* borrowed from the twin's note, or NULL */
} entry;

static entry cache[CACHE_SIZE];

static size_t place_of(PyObject *function) {
    return ((uint64_t)(uintptr_t)function * 0x9E3779B97F4A7C15U) >> 54;
}

static void replace(entry *place, entry with) {
    entry old = *place;
    *place = with;
    Py_XDECREF(old.weakref);
    Py_XDECREF(old.twin);
    Py_XDECREF(old.code);
}

static bool has_closures;

void ndx_callees_forget(bool all) {
    if (!all && !has_closures) return;
    has_closures = false;
    for (int k = 0; k < CACHE_SIZE; k++)
        if (cache[k].twin && (all || PyFunction_GET_CLOSURE(cache[k].twin))) replace(&cache[k], (entry){0});
}

static PyObject *function_died(PyObject *place, PyObject *weakref) {
    entry *e = &cache[PyLong_AsSize_t(place)];
    if (e->weakref == weakref) replace(e, (entry){0});
    Py_RETURN_NONE;
}

static PyObject *watch(PyObject *function) {
    static PyMethodDef definition = {"function_died", function_died, METH_O, NULL};
    PyObject *place = PyLong_FromSize_t(place_of(function));
    PyObject *callback = place ? PyCFunction_New(&definition, place) : NULL;
    PyObject *weakref = callback ? PyWeakref_NewRef(function, callback) : NULL;
    Py_XDECREF(callback);
    Py_XDECREF(place);
    return weakref;
}

static PyObject *or_none(PyObject *object) { return object ? object : Py_None; }

static __attribute__((noinline)) PyObject *make_twin(PyObject *function, PyObject *rewritten) {
    PyFunctionObject *f = (PyFunctionObject *)function;
    PyObject *code = Py_NewRef(f->func_code);
    PyObject *twin = PyFunction_NewWithQualName(rewritten, f->func_globals, f->func_qualname),
             *weakref = NULL;
    if (!twin || (f->func_closure && PyFunction_SetClosure(twin, f->func_closure) < 0) ||
        (f->func_defaults && PyFunction_SetDefaults(twin, or_none(f->func_defaults)) < 0) ||
        (f->func_kwdefaults && PyFunction_SetKwDefaults(twin, f->func_kwdefaults) < 0) ||
        !(weakref = watch(function))) {
        Py_XDECREF(twin);
        Py_DECREF(code);
        return NULL;
    }
    Py_SETREF(((PyFunctionObject *)twin)->func_name, Py_NewRef(f->func_name));
    Py_SETREF(((PyFunctionObject *)twin)->func_builtins, Py_NewRef(f->func_builtins));
    has_closures |= f->func_closure != NULL;
    PyObject *inert = PyTuple_GET_ITEM(ndx_rewritten_note((PyCodeObject *)rewritten), 3);
    replace(&cache[place_of(function)],
            (entry){function, code, weakref, Py_NewRef(twin), inert == Py_None ? NULL : inert});
    return twin;
}

NDX_INLINE bool find_twin(PyObject *function, bool decorated, PyObject **twin) {
    const entry *e = &cache[place_of(function)];
    PyFunctionObject *f = (PyFunctionObject *)function, *t = (PyFunctionObject *)e->twin;
    if (e->function == function && e->code == f->func_code && t->func_defaults == f->func_defaults &&
        t->func_kwdefaults == f->func_kwdefaults && t->func_qualname == f->func_qualname)
        return *twin = Py_NewRef(t), true;
    PyObject *answer = answer_for(function, decorated);
    return answer && (!PyCode_Check(answer) || (*twin = make_twin(function, answer)));
}

bool ndx_callees_install(PyObject *function) {
    if (extra_index < 0) {
        ndx_callees_reconsider();
        if (!epoch || !(init_name = PyUnicode_InternFromString("__init__")) ||
            !(call_name = PyUnicode_InternFromString("__call__")) || !(no_arguments = PyTuple_New(0)))
            return false;
        if ((extra_index = PyUnstable_Eval_RequestCodeExtraIndex(release_answer)) < 0)
            return PyErr_SetString(PyExc_RuntimeError, "code objects have no room for fuse's notes"), false;
    }
    Py_XSETREF(rewriter, Py_NewRef(function));
    return true;
}

/* ---- Callees ---- */

static vectorcallfunc plain_vectorcall;

NDX_INLINE bool follow(PyObject *function, bool decorated, ndx_callee *callee) {
    if (!find_twin(function, decorated, &callee->twin)) return false;
    const entry *e = &cache[place_of(function)];
    bool meets_hook = PY_VERSION_HEX >= 0x030C0000 && plain_vectorcall &&
                      ((PyFunctionObject *)function)->vectorcall != plain_vectorcall;
    if (e->twin == callee->twin && !decorated && !meets_hook) callee->inert = e->inert;
    callee->function = function;
    return true;
}

bool ndx_find_callee(PyObject *callable, bool decorated, ndx_callee *callee) {
    *callee = (ndx_callee){0};
    if (PyFunction_Check(callable)) return follow(callable, decorated, callee);
    PyTypeObject *type = Py_TYPE(callable);
    PyObject *function = NULL;
    if (type == ndx_fused_type) return ndx_find_callee(((ndx_fused *)callable)->target, true, callee);
    if (type == &PyMethod_Type) {
        callee->self = PyMethod_GET_SELF(callable);
        function = PyMethod_GET_FUNCTION(callable);
    } else if (PyType_Check(callable)) {
        PyTypeObject *made = (PyTypeObject *)callable;
        if (type->tp_call != PyType_Type.tp_call || made->tp_new != PyBaseObject_Type.tp_new) return true;
        *callee = (ndx_callee){.self = callable, .constructs = true};
        function = _PyType_Lookup(made, init_name);
    } else if (type->tp_flags & Py_TPFLAGS_HEAPTYPE) {
        callee->self = callable;
        function = _PyType_Lookup(type, call_name);
    }
    if (function && Py_IS_TYPE(function, ndx_fused_type))
        function = ((ndx_fused *)function)->target, decorated = true;
    if (!function || !PyFunction_Check(function)) return true;
    Py_INCREF(function); /* the rewriter lets other threads run */
    bool ok = follow(function, decorated, callee);
    if (Py_REFCNT(function) == 1) callee->inert = NULL;
    Py_DECREF(function);
    return ok;
}

/* ---- Hooks ---- */

enum { DEEP = 64 }; /* calls on the C stack */

static PyObject *resting; /* the globals of the functions whose hooks do nothing */

void ndx_rest_hooks(PyObject *globals) { Py_XSETREF(resting, Py_NewRef(globals)); }

static void set_vectorcall(PyObject *function, vectorcallfunc call) {
#if PY_VERSION_HEX >= 0x030C0000
    PyFunction_SetVectorcall((PyFunctionObject *)function, call);
#else
    ((PyFunctionObject *)function)->vectorcall = call;
#endif
}

void ndx_notice_arguments(PyObject *const *args, Py_ssize_t count) {
    for (Py_ssize_t k = 0; k < count; k++) ndx_fuse_activity += ndx_is_large(ndx_size_of(args[k]));
}

static PyObject *hooked_vectorcall(PyObject *function, PyObject *const *args, size_t flags, PyObject *names) {
    PyObject *twin = NULL;
    bool rests = ndx_is_traced() || PyFunction_GET_GLOBALS(function) == resting;
    if (!rests && !find_twin(function, false, &twin)) return NULL;
    ndx_notice_arguments(args, PyVectorcall_NARGS(flags));
    /* A hook turns a call of Python's own into one on the C stack, so in a deep recursion it steps aside. */
    static _Thread_local int depth;
    bool steps_aside = ++depth > DEEP;
    if (steps_aside) set_vectorcall(function, plain_vectorcall);
    PyObject *result = plain_vectorcall(twin ? twin : function, args, flags, names);
    if (steps_aside) set_vectorcall(function, hooked_vectorcall);
    depth--;
    Py_XDECREF(twin);
    return result;
}

PyObject *ndx_hook(PyObject *function) {
    if (!PyFunction_Check(function)) return function;
    if (!plain_vectorcall) plain_vectorcall = ((PyFunctionObject *)function)->vectorcall;
    if (((PyFunctionObject *)function)->vectorcall == plain_vectorcall)
        set_vectorcall(function, hooked_vectorcall);
    return function;
}

PyObject *ndx_call_as_python_would(PyObject *callable, PyObject **args, Py_ssize_t count, PyObject *names) {
#if PY_VERSION_HEX < 0x030C0000
    PyObject *function = PyMethod_Check(callable) ? PyMethod_GET_FUNCTION(callable) : callable;
    if (PyFunction_Check(function) && ((PyFunctionObject *)function)->vectorcall == hooked_vectorcall) {
        if (function != callable) *--args = PyMethod_GET_SELF(callable), count++;
        return plain_vectorcall(function, args, (size_t)count, names);
    }
#endif
    return PyObject_Vectorcall(callable, args, (size_t)count | PY_VECTORCALL_ARGUMENTS_OFFSET, names);
}

/* ---- Calls from a hand ---- */

static _Thread_local struct {
    PyFrameObject *receiver; /* the frame that made the innermost call, if it takes a box; never followed */
    int depth;
} calls;

bool ndx_calls_are_deep(void) { return calls.depth > DEEP; }

bool ndx_caller_takes_box(void) {
    PyFrameObject *frame = calls.receiver ? PyEval_GetFrame() : NULL,
                  *back = frame ? PyFrame_GetBack(frame) : NULL;
    Py_XDECREF(back);
    return back && back == calls.receiver;
}

/* Leaves boxes only for the parameters that are plain variables. */
static bool admit(PyObject *twin, PyObject **args, Py_ssize_t count, PyObject *names) {
    PyObject *note = NULL;
    for (Py_ssize_t k = 0; k < count + (names ? PyTuple_GET_SIZE(names) : 0); k++) {
        if (!ndx_is_box(args[k] = ndx_current(args[k]))) continue;
        if (!note) note = ndx_rewritten_note((PyCodeObject *)PyFunction_GET_CODE(twin));
        int takes = k < count
                        ? k < 62 && PyLong_AsLongLong(PyTuple_GET_ITEM(note, 1)) >> k & 1
                        : PySequence_Contains(PyTuple_GET_ITEM(note, 2), PyTuple_GET_ITEM(names, k - count));
        if (takes < 0) return false;
        /* This may make the others real too, so it starts again. */
        if (!takes) return (args[k] = ndx_real_object(args[k], "stored")) && admit(twin, args, count, names);
    }
    return true;
}

PyObject *ndx_call_callee(const ndx_callee *callee, PyObject **args, Py_ssize_t count, PyObject *names,
                          bool takes_box) {
    PyObject *made = NULL;
    if (callee->constructs &&
        !(made = PyBaseObject_Type.tp_new((PyTypeObject *)callee->self, no_arguments, NULL)))
        return NULL;
    if (callee->self) *--args = made ? made : callee->self, count++;
    PyObject *result = NULL;
    if (admit(callee->twin, args, count, names)) {
        PyFrameObject *outer = calls.receiver;
        calls.receiver = takes_box && !made ? PyEval_GetFrame() : NULL;
        calls.depth++;
        result = PyObject_Vectorcall(callee->twin, args, (size_t)count, names);
        calls.depth--;
        calls.receiver = outer;
    }
    if (made && result == Py_None) {
        Py_DECREF(result);
        return made;
    }
    if (made && result) {
        PyErr_Format(PyExc_TypeError, "__init__() should return None, not '%.200s'",
                     Py_TYPE(result)->tp_name);
        Py_CLEAR(result);
    }
    Py_XDECREF(made);
    if (result && ndx_is_box(result)) Py_SETREF(result, Py_NewRef(ndx_current(result)));
    return result;
}
