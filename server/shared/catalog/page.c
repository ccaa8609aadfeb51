#include "server/shared/catalog/page.h"

#include <stdlib.h>

#include "server/shared/service.h"

typedef struct Lister {
    Request *request;
    Page *page;
    size_t size;
    const char *last;
} Lister;

static icepin_status add_name(void *state, const char *level, icepin_error *error) {
    Lister *lister = state;
    Page *page = lister->page;
    Request *request = lister->request;
    char *kept;
    Name name;
    if (page->next_token || (page->token && strcmp(level, page->token) <= 0))
        return ICEPIN_OK;
    TRY(request_copy(request, level, &kept));
    TRY(name_child(request, page->parent, kept, &name));
    if (!name_is_shown(&request->server->options, name, page->format ? NAME_TABLE : NAME_NAMESPACE))
        return ICEPIN_OK;
    if (json_array_size(page->items) == lister->size) {
        page->next_token = lister->last;
        return ICEPIN_OK;
    }
    lister->last = kept;
    return json_array_append_new(page->items, page->spell(name)) == 0 ? ICEPIN_OK
                                                                      : OUT_OF_MEMORY(error);
}

static icepin_status add_entry(void *state, const icepin_entry *entry, icepin_error *error) {
    const Lister *lister = state;
    return strcmp(entry->format, lister->page->format) == 0 ? add_name(state, entry->name, error)
                                                            : ICEPIN_OK;
}

icepin_status page_read_size(Request *request, const char *text, size_t *out) {
    *out = text ? strtoull(text, NULL, 10) : SIZE_MAX;
    if (text && (*out == 0 || text[strspn(text, "0123456789")]))
        return BAD_REQUEST(request, "the size of a page is a number from 1, and not '%s'", text);
    return ICEPIN_OK;
}

icepin_status page_list(Request *request, Page *page) {
    icepin_catalog *catalog = request->server->catalog;
    Lister lister = {request, page};
    TRY(page_read_size(request, page->size, &lister.size));
    TRY(name_check_shown(request, page->parent, NAME_NAMESPACE));
    if (!(page->items = json_array()))
        return OUT_OF_MEMORY(&request->error);
    const char *parent = page->parent.text;
    icepin_status status =
        page->format
            ? icepin_catalog_list_tables(catalog, parent, add_entry, &lister, &request->error)
            : icepin_namespace_list(catalog, parent, add_name, &lister, &request->error);
    if (status != ICEPIN_OK)
        json_decref(page->items);
    return name_discreetly(request, page->parent, NAME_NAMESPACE, status);
}

/* A client that sends no token, not even an empty one, does not know of pages. */
icepin_status page_reply(Request *request, Page page, const char *member) {
    page.token = request_parameter(request, "pageToken");
    page.size = page.token ? request_parameter(request, "pageSize") : NULL;
    TRY(page_list(request, &page));
    return reply_json(request,
                      json_pack("{soss?}", member, page.items, "next-page-token", page.next_token));
}
