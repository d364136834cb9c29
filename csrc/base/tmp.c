#include "base/tmp.h"

#include "base/error.h"
#include "base/memory.h"

typedef struct {
    void *object;
    void (*release)(void *);
} entry;

/* The heap part is freed whenever the stack empties, so a thread that exits leaves nothing behind. */
enum { INLINE_ENTRIES = 32 };
typedef struct {
    int64_t capacity;
    entry *heap, first[INLINE_ENTRIES];
} entries;

static _Thread_local entries deferred;
_Thread_local int64_t ndx_tmp_depth;

static entry *entry_at(entries *stack, int64_t depth) {
    return depth < INLINE_ENTRIES ? &stack->first[depth] : &stack->heap[depth - INLINE_ENTRIES];
}

static bool grow(entries *stack) {
    int64_t capacity = ndx_max(2 * stack->capacity, 256);
    entry *heap = ndx_alloc((size_t)capacity * sizeof(entry));
    if (!heap) return false;
    if (stack->heap) memcpy(heap, stack->heap, (size_t)stack->capacity * sizeof(entry));
    ndx_free(stack->heap, (size_t)stack->capacity * sizeof(entry));
    stack->heap = heap;
    stack->capacity = capacity;
    return true;
}

bool ndx_tmp_end(ndx_tmp tmp, bool ok) {
    entries *stack = &deferred;
    while (ndx_tmp_depth > tmp.depth) {
        entry last = *entry_at(stack, --ndx_tmp_depth);
        last.release(last.object);
    }
    if (NDX_UNLIKELY(stack->heap) && ndx_tmp_depth == 0) {
        ndx_free(stack->heap, (size_t)stack->capacity * sizeof(entry));
        stack->heap = NULL;
        stack->capacity = 0;
    }
    return ok;
}

bool ndx_tmp_end_after(ndx_tmp tmp, const void *object) {
    if (ndx_tmp_depth == tmp.depth || entry_at(&deferred, tmp.depth)->object != object) return false;
    tmp.depth++;
    return ndx_tmp_depth == tmp.depth || ndx_tmp_end(tmp, true);
}

void *ndx_tmp_defer(void *object, void (*release)(void *)) {
    entries *stack = &deferred;
    if (!object) return NULL;
    if (ndx_fault_due() ||
        (NDX_UNLIKELY(ndx_tmp_depth == INLINE_ENTRIES + stack->capacity) && !grow(stack))) {
        release(object);
        return ndx_fail(NDX_ERR_MEMORY, "unable to allocate a list of temporaries");
    }
    *entry_at(stack, ndx_tmp_depth++) = (entry){object, release};
    return object;
}

/* A scratch block begins with its own size. */
static void free_scratch(void *block) { ndx_free(block, *(size_t *)block); }

void *ndx_tmp_alloc(int64_t count, size_t item_nbytes) {
    size_t nbytes;
    if (count < 0 || __builtin_mul_overflow((size_t)count, item_nbytes, &nbytes) || nbytes > SIZE_MAX / 4)
        return ndx_fail(NDX_ERR_MEMORY, "unable to allocate %lld items of %zu bytes", (long long)count,
                        item_nbytes);
    nbytes += 64 + NDX_SLACK;
    char *block = ndx_alloc(nbytes);
    if (!block) return NULL;
    memcpy(block, &nbytes, sizeof nbytes);
    return ndx_tmp_defer(block, free_scratch) ? block + 64 - (uintptr_t)block % 64 : NULL;
}

bool ndx_stack_push(ndx_stack *stack, void *item) {
    if (stack->count == stack->capacity) {
        int64_t capacity = ndx_max(4 * stack->capacity, 32);
        void **items = (void **)ndx_tmp_alloc(capacity, sizeof(void *));
        if (!items) return false;
        for (int64_t i = 0; i < stack->count; i++) items[i] = stack->items[i];
        stack->items = items;
        stack->capacity = capacity;
    }
    stack->items[stack->count++] = item;
    return true;
}
