#include "server/shared/catalog/page.h"

#include <stdlib.h>

typedef struct PageFiller {
    HttpRequest *request;
    NamePage *page;
    size_t size;
    const char *last;
} PageFiller;

static icepin_status add_name(void *state, const char *level, icepin_error *error) {
    PageFiller *filler = state;
    NamePage *page = filler->page;
    HttpRequest *request = filler->request;
    char *kept;
    Name name;
    if (page->next_token || (page->token && strcmp(level, page->token) <= 0))
        return ICEPIN_OK;
    TRY(request_copy(request, level, &kept));
    TRY(name_child(request, page->parent, kept, &name));
    if (!name_is_shown(request->options, name, page->format ? NAME_TABLE : NAME_NAMESPACE))
        return ICEPIN_OK;
    if (json_array_size(page->items) == filler->size) {
        page->next_token = filler->last;
        return ICEPIN_OK;
    }
    filler->last = kept;
    return json_append(page->items, page->to_json(name), error);
}

static icepin_status add_entry(void *state, const icepin_entry *entry, icepin_error *error) {
    const PageFiller *filler = state;
    return strcmp(entry->format, filler->page->format) == 0 ? add_name(state, entry->name, error)
                                                            : ICEPIN_OK;
}

icepin_status page_read_size(HttpRequest *request, const char *text, size_t *out) {
    *out = text ? strtoull(text, NULL, 10) : SIZE_MAX;
    if (text && (*out == 0 || text[strspn(text, "0123456789")]))
        return BAD_REQUEST(request, "the size of a page is a number from 1, and not '%s'", text);
    return ICEPIN_OK;
}

icepin_status page_list(HttpRequest *request, NamePage *page) {
    icepin_catalog *catalog = catalog_of(request);
    PageFiller filler = {request, page};
    TRY(page_read_size(request, page->size, &filler.size));
    TRY(name_check_shown(request, page->parent, NAME_NAMESPACE));
    if (!(page->items = json_array()))
        return OUT_OF_MEMORY(&request->error);
    const char *parent = page->parent.text;
    icepin_status status =
        page->format
            ? icepin_catalog_list_tables(catalog, parent, add_entry, &filler, &request->error)
            : icepin_namespace_list(catalog, parent, add_name, &filler, &request->error);
    if (status != ICEPIN_OK)
        json_decref(page->items);
    return name_redact(request, page->parent, NAME_NAMESPACE, status);
}
