#include "python/loops/places.h"

#include "python/fuse/callees.h"
#include "python/loops/frames.h"

#include <structmember.h>

void ndx_scene_open(ndx_scene *scene, PyFrameObject *frame, ndx_turns **turns, const ndx_place *places) {
    scene->frame = frame;
    scene->turns = turns;
    scene->places = places;
    scene->count = 0;
    memset(scene->known, 0, sizeof scene->known);
}

void ndx_scene_close(ndx_scene *scene) {
    while (scene->count) Py_XDECREF(scene->values[scene->order[--scene->count]]);
    memset(scene->known, 0, sizeof scene->known);
}

/* The dictionary that a name is stored in; borrowed, as the frame holds it. */
static PyObject *names_of(const ndx_scene *scene, const ndx_place *place) {
    PyObject *names = (place->kind == NDX_PLACE_NAME ? PyFrame_GetLocals : PyFrame_GetGlobals)(scene->frame);
    Py_XDECREF(names);
    return names;
}

static PyObject *look_up(PyObject *name, int count, PyObject *const *dictionaries) {
    PyObject *found = NULL;
    for (int k = 0; k < count && !found; k++) {
        if (!dictionaries[k] || !PyDict_CheckExact(dictionaries[k])) return NULL;
        found = PyDict_GetItem(dictionaries[k], name);
    }
    return Py_XNewRef(found);
}

static PyObject *read_name(const ndx_scene *scene, const ndx_place *place) {
    PyObject *globals = PyFrame_GetGlobals(scene->frame), *builtins = PyFrame_GetBuiltins(scene->frame);
    PyObject *found = look_up(place->name, 3, (PyObject *[]){names_of(scene, place), globals, builtins});
    Py_DECREF(globals);
    Py_DECREF(builtins);
    return found;
}

static PyObject *read_cell(PyObject *cell) {
    return cell && PyCell_Check(cell) ? Py_XNewRef(PyCell_GET(cell)) : NULL;
}

/* Whether any object can be stored there, so that it makes no difference when. */
static bool takes_anything(PyObject *parent, PyObject *name) {
    if (!ndx_is_plain_attribute(parent, name, true)) return false;
    PyObject *found = _PyType_Lookup(Py_TYPE(parent), name);
    if (!found || !Py_IS_TYPE(found, &PyMemberDescr_Type)) return Py_TYPE(parent)->tp_dictoffset;
    const PyMemberDef *member = ((PyMemberDescrObject *)found)->d_member;
    return member->type == T_OBJECT_EX && !(member->flags & READONLY);
}

static PyObject *read_attribute(const ndx_place *place, PyObject *parent) {
    bool plain = ndx_is_plain_attribute(parent, place->name, false) &&
                 (!place->is_variable || takes_anything(parent, place->name));
    if (!plain && Py_TYPE(parent)->tp_getattro == PyObject_GenericGetAttr && !place->is_variable) {
        PyObject *member = _PyType_Lookup(Py_TYPE(parent), place->name);
        plain = member && Py_IS_TYPE(member, ndx_fused_type);
    }
    return plain ? PyObject_GetAttr(parent, place->name) : NULL;
}

static PyObject *read_method(const ndx_place *place, PyObject *parent) {
    PyObject *method = read_attribute(place, parent);
    if (method && !(PyMethod_Check(method) && PyMethod_GET_SELF(method) == parent)) Py_CLEAR(method);
    return method;
}

static PyObject *read_function(PyObject *callable) {
    if (PyMethod_Check(callable)) callable = PyMethod_GET_FUNCTION(callable);
    if (Py_IS_TYPE(callable, ndx_fused_type)) callable = ((ndx_fused *)callable)->target;
    return PyFunction_Check(callable) ? Py_NewRef(callable) : NULL;
}

static PyObject *item_of(PyObject *tuple, Py_ssize_t index) {
    Py_ssize_t count = tuple ? PyTuple_GET_SIZE(tuple) : 0;
    return index >= -count && index < count ? PyTuple_GET_ITEM(tuple, index < 0 ? index + count : index)
                                            : NULL;
}

static PyObject *read_place(const ndx_scene *scene, const ndx_place *place, PyObject *parent) {
    const PyFunctionObject *f = (PyFunctionObject *)parent;
    if (place->kind >= NDX_PLACE_ATTRIBUTE && !parent) return NULL;
    switch ((ndx_place_kind)place->kind) {
    case NDX_PLACE_LOCAL: return Py_XNewRef(ndx_frame_get(scene->frame, place->index));
    case NDX_PLACE_CELL: return read_cell(ndx_frame_get(scene->frame, place->index));
    case NDX_PLACE_NAME:
    case NDX_PLACE_GLOBAL: return read_name(scene, place);
    case NDX_PLACE_TURNS:
        return ndx_turns_get(scene->turns[place->index / NDX_TURNS_FIELDS], place->index % NDX_TURNS_FIELDS);
    case NDX_PLACE_ATTRIBUTE: return read_attribute(place, parent);
    case NDX_PLACE_METHOD: return read_method(place, parent);
    case NDX_PLACE_ITEM:
        if (place->name != Py_None) return look_up(place->name, 1, &parent);
        return PyTuple_CheckExact(parent) ? Py_XNewRef(item_of(parent, place->index)) : NULL;
    case NDX_PLACE_FUNCTION: return read_function(parent);
    case NDX_PLACE_SELF: return PyMethod_Check(parent) ? Py_NewRef(PyMethod_GET_SELF(parent)) : NULL;
    case NDX_PLACE_CODE: return Py_NewRef(f->func_code);
    case NDX_PLACE_DEFAULT: return Py_XNewRef(item_of(f->func_defaults, place->index));
    case NDX_PLACE_ITS_GLOBAL:
        return look_up(place->name, 2, (PyObject *[]){f->func_globals, f->func_builtins});
    case NDX_PLACE_ITS_CELL: return read_cell(item_of(f->func_closure, place->index));
    }
    return NULL;
}

PyObject *ndx_place_read(const ndx_scene *scene, const ndx_place *place, PyObject *parent) {
    PyObject *value = read_place(scene, place, parent);
    if (!value) PyErr_Clear();
    return value;
}

PyObject *ndx_scene_get(ndx_scene *scene, int place) {
    uint64_t bit = UINT64_C(1) << place % 64;
    if (scene->known[place / 64] & bit) return scene->values[place];
    const ndx_place *p = &scene->places[place];
    PyObject *value = ndx_place_read(scene, p, p->parent < 0 ? NULL : ndx_scene_get(scene, p->parent));
    scene->known[place / 64] |= bit;
    scene->order[scene->count++] = (uint8_t)place;
    return scene->values[place] = value;
}

static bool set_turns(ndx_turns **turns, int field, PyObject *value) {
    if (!*turns || (*turns)->iterator) Py_XSETREF(*turns, ndx_turns_new(NULL, false));
    if (*turns) ndx_turns_set(*turns, field, value);
    return *turns;
}

bool ndx_scene_set(ndx_scene *scene, int place, PyObject *value) {
    const ndx_place *p = &scene->places[place];
    switch ((ndx_place_kind)p->kind) {
    case NDX_PLACE_LOCAL: return ndx_frame_set(scene->frame, p->index, value), true;
    case NDX_PLACE_CELL: return PyCell_Set(ndx_frame_get(scene->frame, p->index), value) == 0;
    case NDX_PLACE_TURNS:
        return set_turns(&scene->turns[p->index / NDX_TURNS_FIELDS], p->index % NDX_TURNS_FIELDS, value);
    case NDX_PLACE_ATTRIBUTE: return PyObject_SetAttr(ndx_scene_get(scene, p->parent), p->name, value) == 0;
    default: return PyObject_SetItem(names_of(scene, p), p->name, value) == 0;
    }
}

/* What holds a place's value, or NULL if that is a cell or unknown. */
static PyObject *holder_of(ndx_scene *scene, const ndx_place *place) {
    if (place->kind == NDX_PLACE_NAME || place->kind == NDX_PLACE_GLOBAL) return names_of(scene, place);
    PyObject *parent = place->parent < 0 ? NULL : ndx_scene_get(scene, place->parent);
    if (!parent || place->kind == NDX_PLACE_ITS_CELL) return NULL;
    if (place->kind == NDX_PLACE_ITEM) return parent;
    if (place->kind == NDX_PLACE_ITS_GLOBAL) return PyFunction_GET_GLOBALS(parent);
    PyObject *members = PyObject_GenericGetDict(parent, NULL); /* which the parent keeps */
    if (!members) return PyErr_Clear(), parent;
    Py_DECREF(members);
    return members;
}

bool ndx_scene_keeps_apart(ndx_scene *scene, int place, int other) {
    return holder_of(scene, &scene->places[place]) != holder_of(scene, &scene->places[other]);
}
