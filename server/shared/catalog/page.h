/* One page of the names in a namespace that are shown. Its token is its last name, so no name is
 * lost or repeated if others come and go between pages. */
#ifndef ICEPIN_SERVER_SHARED_CATALOG_PAGE_H
#define ICEPIN_SERVER_SHARED_CATALOG_PAGE_H

#include "server/shared/catalog/name.h"

/* The caller sets the first group. */
typedef struct Page {
    Name parent;
    const char *format; /* Of the tables or datasets to list, or NULL for namespaces. */
    const char *token;  /* That of the page before. It may be NULL. */
    const char *size;   /* The most names, as text, or NULL for all. */
    /* The item for a name, or NULL if memory runs out. */
    json_t *(*spell)(Name name);

    json_t *items;          /* The caller's to take over after a success. */
    const char *next_token; /* NULL on the last page. */
} Page;

/* `text` is as the `size` of a Page. */
MUST_CHECK icepin_status page_read_size(Request *request, const char *text, size_t *out);

MUST_CHECK icepin_status page_list(Request *request, Page *page);

/* Answers a listing of Iceberg's protocol, whose items stand under `member`. */
MUST_CHECK icepin_status page_reply(Request *request, Page page, const char *member);

#endif
