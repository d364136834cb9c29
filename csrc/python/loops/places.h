/* Places: where a compiled loop finds Python's objects as it starts, and leaves them as it stops. Looking
 * in one runs no Python code. */
#ifndef NDX_PYTHON_LOOPS_PLACES_H
#define NDX_PYTHON_LOOPS_PLACES_H

#include "python/fuse/turns.h"

enum { NDX_MAX_PLACES = 256, NDX_MAX_LEVELS = 8 };

/* ndx/_fuse/loops/places.py has the same list. */
typedef enum {
    NDX_PLACE_LOCAL, /* of the frame, by index */
    NDX_PLACE_CELL,
    NDX_PLACE_NAME, /* of a module's or a cell's top level */
    NDX_PLACE_GLOBAL,
    NDX_PLACE_TURNS,     /* a field of the iterator of one of the nested loops */
    NDX_PLACE_ATTRIBUTE, /* from here on, of the object in the parent place */
    NDX_PLACE_METHOD,    /* an attribute, if it is bound to that same object */
    NDX_PLACE_ITEM,      /* of a dict by name, or else of a tuple by index */
    NDX_PLACE_FUNCTION,  /* the Python function that calling it would run */
    NDX_PLACE_SELF,      /* and what that is bound to */
    NDX_PLACE_CODE,      /* from here on, the parent is a function */
    NDX_PLACE_DEFAULT,   /* by its index from the end */
    NDX_PLACE_ITS_GLOBAL,
    NDX_PLACE_ITS_CELL,
} ndx_place_kind;

typedef struct {
    int32_t kind, parent, index;
    int32_t is_variable; /* the loop assigns to it */
    PyObject *name;
} ndx_place;

/* What the places of one loop hold, each looked up once. */
typedef struct {
    PyFrameObject *frame;
    ndx_turns **turns; /* by level */
    const ndx_place *places;
    int count;                     /* of those that were looked up */
    uint8_t order[NDX_MAX_PLACES]; /* their numbers */
    uint64_t known[NDX_MAX_PLACES / 64];
    PyObject *values[NDX_MAX_PLACES];
} ndx_scene;

void ndx_scene_open(ndx_scene *scene, PyFrameObject *frame, ndx_turns **turns, const ndx_place *places);
void ndx_scene_close(ndx_scene *scene);

/* A new reference. NULL, with no exception, if it is empty or only Python code could tell. */
PyObject *ndx_place_read(const ndx_scene *scene, const ndx_place *place, PyObject *parent);
/* The same, borrowed from the scene. */
PyObject *ndx_scene_get(ndx_scene *scene, int place);
bool ndx_scene_set(ndx_scene *scene, int place, PyObject *value);
/* Whether two places of one name are sure to be two. */
bool ndx_scene_keeps_apart(ndx_scene *scene, int place, int other);

#endif
