/* One page of the names in a namespace that are shown. Its token is its last name, so no name is
 * lost or repeated if others come and go between pages. */
#ifndef ICEPIN_SERVER_SHARED_CATALOG_PAGE_H
#define ICEPIN_SERVER_SHARED_CATALOG_PAGE_H

#include "server/shared/catalog/name.h"

/* The caller sets the first group. */
typedef struct NamePage {
    Name parent;
    const char *format; /* Of the tables or datasets to list, or NULL for namespaces. */
    const char *token;  /* That of the page before. It may be NULL. */
    const char *size;   /* The most names, as text, or NULL for all. */
    /* The item for a name, or NULL if memory runs out. */
    json_t *(*to_json)(Name name);

    json_t *items;          /* The caller's to take over after a success. */
    const char *next_token; /* NULL on the last page. */
} NamePage;

/* `text` is as the `size` of a NamePage. */
MUST_CHECK icepin_status page_read_size(HttpRequest *request, const char *text, size_t *out);

MUST_CHECK icepin_status page_list(HttpRequest *request, NamePage *page);

#endif
