#include "server/protocols/lance/dataset.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/hash.h"
#include "server/protocols/lance/protocol.h"
#include "server/shared/admission.h"
#include "server/shared/catalog/namespace.h"
#include "server/shared/service.h"

enum { LONGEST_STEM = 128 };

typedef struct DatasetLoad {
    HttpRequest *request;
    icepin_entry_callback callback;
} DatasetLoad;

static icepin_status pass_dataset(void *state, const icepin_entry *entry, icepin_error *error) {
    const DatasetLoad *load = state;
    if (strcmp(entry->format, LANCE_FORMAT) != 0)
        return ICEPIN_NO_SUCH_TABLE;
    return load->callback ? load->callback(load->request, entry, error) : ICEPIN_OK;
}

/* Only for an Iceberg table is a file read, so one that cannot be read is no dataset's. */
icepin_status lance_load_dataset(HttpRequest *request, Name name, icepin_entry_callback callback) {
    TRY(name_check_shown(request, name, NAME_TABLE));
    icepin_status status =
        icepin_catalog_load_table(catalog_of(request), name.text, pass_dataset,
                                  &(DatasetLoad){request, callback}, &request->error);
    bool is_unreadable =
        status == ICEPIN_NOT_FOUND || status == ICEPIN_CORRUPT || status == ICEPIN_UNSUPPORTED;
    return name_redact(request, name, NAME_TABLE, is_unreadable ? ICEPIN_NO_SUCH_TABLE : status);
}

icepin_status lance_drop_dataset(HttpRequest *request, Name name, bool purges,
                                 icepin_entry_callback callback) {
    TRY(lance_load_dataset(request, name, callback));
    if (purges)
        TRY(admit_purge(request, name));
    return name_redact(request, name, NAME_TABLE,
                       service_drop_table(request->service, name.text, purges, &request->error));
}

static icepin_status format_location(HttpRequest *request, const char *root, Name name,
                                     const char **out) {
    char stem[LONGEST_STEM + 1] = "";
    uint64_t tag;
    TRY(random_bytes(&tag, sizeof tag, &request->error));
    for (size_t i = 0; i < LONGEST_STEM && name.text[i]; i++)
        stem[i] = (char)(isalnum((unsigned char)name.text[i]) ? name.text[i] : '_');
    return arena_format(&request->arena, out, &request->error, "%s%s%s-%016" PRIx64 ".lance", root,
                        text_ends_with(root, "/") ? "" : "/", stem, tag);
}

/* The library's choice follows from the name. It could be the folder of a dataset that was
 * deregistered, whose rows the new one would show, and whose files its drop would delete. */
icepin_status lance_new_location(HttpRequest *request, Name name, const char **out) {
    json_t *properties;
    Name parent;
    TRY(name_parent(request, name, &parent));
    TRY(namespace_load_properties(request, parent, &properties));
    const char *root = json_text(properties, "location");
    if (!root || !*root)
        root = icepin_catalog_property(catalog_of(request), "warehouse");
    *out = NULL;
    icepin_status status = root && *root ? format_location(request, root, name, out) : ICEPIN_OK;
    json_decref(properties);
    return status;
}
