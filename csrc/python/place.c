/* Names, and places in the user's source, which messages quote. Both are plain strings, since releasing a
 * frame or a code object could run Python code in the middle of the core. */
#include "python/scopes.h"

static PyObject *own_directory;

void ndx_place_skip(PyObject *directory) { Py_XSETREF(own_directory, Py_NewRef(directory)); }

/* Finding a line means reading a function's line table from its start, too slow for each scope of a loop. */
static int line_of(PyFrameObject *frame, PyCodeObject *code) {
    static struct {
        PyObject *table; /* held, so that its address stays its own; bytes, so releasing it runs nothing */
        int first_line, offset, line;
    } cache[32];
    int offset = PyFrame_GetLasti(frame);
    size_t slot = ((uintptr_t)code->co_linetable / 16 + (size_t)offset / 2) % NDX_COUNT(cache);
    if (cache[slot].table != code->co_linetable || cache[slot].first_line != code->co_firstlineno ||
        cache[slot].offset != offset) {
        if (!PyBytes_CheckExact(code->co_linetable)) return PyFrame_GetLineNumber(frame);
        Py_XSETREF(cache[slot].table, Py_NewRef(code->co_linetable));
        cache[slot].first_line = code->co_firstlineno;
        cache[slot].offset = offset;
        cache[slot].line = PyFrame_GetLineNumber(frame);
    }
    return cache[slot].line;
}

/* The innermost frame outside ndx's own files, borrowed from the running stack; NULL if there is none. Frame
 * objects are made on demand, and that must not start the garbage collector, whose destructors could close
 * what the caller is reading. */
static PyFrameObject *users_frame(void) {
    int collecting = PyGC_Disable();
    PyFrameObject *frame = PyEval_GetFrame();
    while (frame) {
        PyCodeObject *code = PyFrame_GetCode(frame);
        PyObject *file = code->co_filename;
        Py_DECREF(code);
        if (PyUnicode_CheckExact(file) &&
            !(own_directory && PyUnicode_Tailmatch(file, own_directory, 0, PY_SSIZE_T_MAX, -1) == 1))
            break;
        frame = PyFrame_GetBack(frame);
        if (!frame) PyErr_Clear();
        Py_XDECREF(frame);
    }
    if (collecting) PyGC_Enable();
    return frame;
}

int ndx_users_stack_level(void) {
    const PyFrameObject *users = users_frame(); /* which has made the frames between */
    int level = 1;
    for (PyFrameObject *frame = PyEval_GetFrame(); users && frame && frame != users; level++)
        Py_XDECREF(frame = PyFrame_GetBack(frame));
    return level;
}

ndx_place ndx_place_here(void) {
    PyFrameObject *frame = users_frame();
    if (!frame) return (ndx_place){0};
    PyCodeObject *code = PyFrame_GetCode(frame);
    ndx_place place = {Py_NewRef(code->co_filename), line_of(frame, code)};
    Py_DECREF(code);
    return place;
}

ndx_instruction ndx_instruction_now(void) {
    PyFrameObject *frame = users_frame();
    return (ndx_instruction){frame, frame ? PyFrame_GetLasti(frame) : 0};
}

/* At most `room` characters of a str from `start`, in UTF-8. It makes no object, since the tree calls it. */
static ndx_label excerpt(PyObject *text, Py_ssize_t start, size_t room) {
    ndx_label label = {""};
    unsigned char *out = (unsigned char *)label.text;
    size_t used = 0;
    for (Py_ssize_t i = start; i < PyUnicode_GET_LENGTH(text) && room-- && used + 5 <= sizeof label; i++) {
        Py_UCS4 c = PyUnicode_READ_CHAR(text, i);
        if (c < ' ' || Py_UNICODE_IS_SURROGATE(c)) c = '?';
        int tail = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
        out[used++] = (unsigned char)(tail ? (0xFF80 >> tail) | (c >> 6 * tail) : c);
        while (tail--) out[used++] = 0x80 | ((c >> 6 * tail) & 0x3F);
    }
    return label;
}

enum { NAME_ROOM = 60, FILE_ROOM = 100 };

ndx_label ndx_place_label(ndx_place place, const char *before, const char *after) {
    if (!place.file) return (ndx_label){""};
    Py_ssize_t start = ndx_max(0, PyUnicode_GET_LENGTH(place.file) - FILE_ROOM);
    return ndx_label_format("%s%s%s:%d%s", before, start ? "..." : "",
                            excerpt(place.file, start, FILE_ROOM).text, place.line, after);
}

ndx_label ndx_name_label(PyObject *name) {
    if (!name) return (ndx_label){""};
    return ndx_label_format(" '%s%s'", excerpt(name, 0, NAME_ROOM).text,
                            PyUnicode_GET_LENGTH(name) > NAME_ROOM ? "..." : "");
}

int ndx_name_set(PyObject **name, PyObject *value) {
    PyObject *text = NULL;
    if (value && value != Py_None) {
        if (!PyUnicode_Check(value)) {
            PyErr_Format(PyExc_TypeError, "a name is a str or None, not %s", Py_TYPE(value)->tp_name);
            return -1;
        }
        if (!(text = PyUnicode_FromObject(value))) return -1;
    }
    Py_XSETREF(*name, text);
    return 0;
}
