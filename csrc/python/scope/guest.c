/* Guests: the objects given to scope.add(). Unlike an array, a guest is held until its scope closes, and
 * its close() is Python code, which must wait until the tree is at rest. */
#include "python/scopes.h"

typedef struct {
    ndx_resource resource; /* once out of the tree, its link serves in a queue */
    PyObject *object, *key;
} guest;

/* From an object's address to that of its guest, for those in the tree or in a queue. */
static PyObject *guests;
/* Those that the tree has just released. */
static ndx_link released = NDX_LIST_INIT(released);

static void enqueue(ndx_resource *resource, ndx_link *queue) {
    ndx_resource_leave(resource);
    ndx_list_append(queue, &resource->link);
}

static void release(ndx_resource *resource) { enqueue(resource, &released); }

static const ndx_resource_kind guest_kind = {.release = release};

static guest *guest_of(PyObject *object) {
    if (!guests || PyDict_GET_SIZE(guests) == 0) return NULL;
    PyObject *key = PyLong_FromVoidPtr(object), *address;
    if (key) {
        address = PyDict_GetItem(guests, key);
        Py_DECREF(key);
        return address ? PyLong_AsVoidPtr(address) : NULL;
    }
    PyErr_Clear(); /* a search needs no memory */
    for (Py_ssize_t position = 0; PyDict_Next(guests, &position, &key, &address);)
        if (PyLong_AsVoidPtr(key) == object) return PyLong_AsVoidPtr(address);
    return NULL;
}

/* Frees a guest, and returns its reference to the object. */
static PyObject *dismiss(guest *self) {
    PyObject *object = self->object;
    ndx_link_remove(&self->resource.link);
    ndx_resource_leave(&self->resource);
    if (PyDict_DelItem(guests, self->key) < 0) PyErr_Clear();
    Py_DECREF(self->key);
    PyMem_Free(self);
    return object;
}

ndx_scope *ndx_guest_scope(PyObject *object) {
    const guest *self = guest_of(object);
    return self ? self->resource.scope : NULL;
}

int ndx_guest_add(PyObject *object, ndx_scope *scope) {
    if (!guests && !(guests = PyDict_New())) return -1;
    if (!ndx_scope_check_open(scope)) return ndx_raise(), -1;
    guest *self = guest_of(object);
    if (self && self->resource.scope == scope) return 0;
    if (!scope->parent) {
        if (self) Py_DECREF(dismiss(self));
        return 0;
    }
    if (self) {
        ndx_link_remove(&self->resource.link);
        ndx_resource_leave(&self->resource);
        ndx_resource_join(&self->resource, &guest_kind, scope);
        return 0;
    }
    if (!(self = PyMem_Calloc(1, sizeof *self))) return PyErr_NoMemory(), -1;
    self->key = PyLong_FromVoidPtr(object);
    PyObject *address = self->key ? PyLong_FromVoidPtr(self) : NULL;
    int status = address ? PyDict_SetItem(guests, self->key, address) : -1;
    Py_XDECREF(address);
    if (status < 0) {
        Py_XDECREF(self->key);
        PyMem_Free(self);
        return -1;
    }
    self->object = Py_NewRef(object);
    ndx_resource_join(&self->resource, &guest_kind, scope);
    return 0;
}

/* ---- Closing ---- */

/* Takes the exception that is set, if any, into *last, with the one that was there as its context. */
static void gather_error(PyObject **last) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    if (!type) return;
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback) PyException_SetTraceback(error, traceback);
    Py_DECREF(type);
    Py_XDECREF(traceback);
    if (*last && *last != error)
        PyException_SetContext(error, *last);
    else
        Py_XDECREF(*last);
    *last = error;
}

static void close_queue(ndx_link *queue, PyObject **error) {
    while (!ndx_list_empty(queue)) {
        PyObject *object = dismiss(NDX_CONTAINER(queue->next, guest, resource.link));
        Py_XDECREF(PyObject_CallMethod(object, "close", NULL));
        gather_error(error);
        Py_DECREF(object);
    }
}

/* Queues the guests of `top` and its descendants, in the order that the tree releases resources. */
static void queue_guests(ndx_scope *top, ndx_link *queue) {
    for (ndx_scope *scope = ndx_scope_first(top); scope; scope = ndx_scope_next(scope, top)) {
        for (ndx_link *link = scope->resources.prev, *older; link != &scope->resources; link = older) {
            older = link->prev;
            if (NDX_CONTAINER(link, ndx_resource, link)->kind != &guest_kind) continue;
            ndx_link_remove(link);
            ndx_list_append(queue, link);
        }
    }
    /* Only now, since a scope may go with its last guest. */
    NDX_EACH (link, queue) {
        ndx_resource *resource = NDX_CONTAINER(link, ndx_resource, link);
        ndx_scope_release(resource->scope);
        resource->scope = NULL;
    }
}

int ndx_guests_close(ndx_scope *top, int (*close_rest)(ndx_scope *)) {
    if (!guests || PyDict_GET_SIZE(guests) == 0) return close_rest(top);
    PyObject *error = NULL;
    ndx_link queue = NDX_LIST_INIT(queue);
    /* Guests go first, so that their close() can still use the scope's arrays. */
    queue_guests(top, &queue);
    close_queue(&queue, &error);
    close_rest(top);
    gather_error(&error);
    close_queue(&released, &error); /* any that were added meanwhile */
    if (!error) return 0;
    PyErr_Restore(Py_NewRef(Py_TYPE(error)), error, PyException_GetTraceback(error));
    return -1;
}
