/* The words that errors and reports use for scopes, resources and sizes. */
#include "scope/tree.h"

#include <stdarg.h>
#include <stdio.h>

ndx_label ndx_label_format(const char *format, ...) {
    ndx_label label;
    va_list args;
    va_start(args, format);
    int length = vsnprintf(label.text, sizeof label.text, format, args);
    va_end(args);
    if (length >= (int)sizeof label.text) {
        size_t end = sizeof label.text - sizeof "...";
        while (end > 0 && (label.text[end] & 0xC0) == 0x80) end--; /* not inside a UTF-8 character */
        memcpy(label.text + end, "...", sizeof "...");
    }
    return label;
}

ndx_label ndx_bytes_label(int64_t nbytes) {
    static const char *const units[] = {"kB", "MB", "GB", "TB", "PB", "EB"};
    if (nbytes < 10000) return ndx_label_format("%lld byte%s", (long long)nbytes, nbytes == 1 ? "" : "s");
    double value = (double)nbytes / 1000;
    int unit = 0;
    for (; value >= 999.95; unit++) value /= 1000;
    return ndx_label_format("%.4g %s", value, units[unit]);
}

ndx_label ndx_scope_label(const ndx_scope *scope) {
    return scope->parent ? scope->kind->describe(scope) : (ndx_label){"the root scope"};
}

static void rank(ndx_largest *largest, int wanted, const ndx_resource *resource) {
    ndx_footprint footprint = resource->kind->footprint(resource);
    if (footprint.nbytes == 0) return;
    int place = 0;
    for (; place < largest->count && largest->items[place].footprint.nbytes >= footprint.nbytes; place++)
        if (largest->items[place].footprint.address == footprint.address) return;
    if (place == wanted) return;
    if (largest->count < wanted) largest->count++;
    for (int i = largest->count - 1; i > place; i--) largest->items[i] = largest->items[i - 1];
    largest->items[place].resource = resource;
    largest->items[place].footprint = footprint;
}

void ndx_scope_rank(const ndx_scope *scope, int wanted, ndx_largest *largest) {
    assert(wanted >= 0 && wanted <= NDX_MAX_LARGEST);
    NDX_EACH (link, &scope->resources) {
        const ndx_resource *resource = NDX_CONTAINER(link, ndx_resource, link);
        if (resource->kind->footprint) rank(largest, wanted, resource);
    }
}
