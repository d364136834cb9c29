/* Intrusive circular lists. A list's head is a link too; a link in no list points to itself. */
#ifndef NDX_BASE_LIST_H
#define NDX_BASE_LIST_H

#include "base/common.h"

typedef struct ndx_link {
    struct ndx_link *prev, *next;
} ndx_link;

#define NDX_LIST_INIT(head) {&(head), &(head)}
/* The body must not unlink `link`. */
#define NDX_EACH(link, head) for (ndx_link * (link) = (head)->next; (link) != (head); (link) = (link)->next)

NDX_INLINE void ndx_link_init(ndx_link *link) { link->prev = link->next = link; }
NDX_INLINE bool ndx_list_empty(const ndx_link *head) { return head->next == head; }

NDX_INLINE void ndx_list_append(ndx_link *head, ndx_link *link) {
    *link = (ndx_link){head->prev, head};
    head->prev->next = link;
    head->prev = link;
}

/* Harmless on a link that is in no list. */
NDX_INLINE void ndx_link_remove(ndx_link *link) {
    link->prev->next = link->next;
    link->next->prev = link->prev;
    ndx_link_init(link);
}

#endif
