#include "server/protocols/lance/dataset.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

#include "server/protocols/lance/protocol.h"
#include "server/shared/admission.h"
#include "server/shared/catalog/namespace.h"
#include "server/shared/service.h"

enum { LONGEST_STEM = 128 };

typedef struct Loader {
    Request *request;
    icepin_entry_callback callback;
} Loader;

static icepin_status pass_dataset(void *state, const icepin_entry *entry, icepin_error *error) {
    const Loader *loader = state;
    if (strcmp(entry->format, LANCE_FORMAT) != 0)
        return ICEPIN_NO_SUCH_TABLE;
    return loader->callback ? loader->callback(loader->request, entry, error) : ICEPIN_OK;
}

/* Only for an Iceberg table is a file read, so one that cannot be read is no dataset's. */
icepin_status lance_load_dataset(Request *request, Name name, icepin_entry_callback callback) {
    TRY(name_check_shown(request, name, NAME_TABLE));
    icepin_status status =
        icepin_catalog_load_table(request->server->catalog, name.text, pass_dataset,
                                  &(Loader){request, callback}, &request->error);
    bool is_unreadable =
        status == ICEPIN_NOT_FOUND || status == ICEPIN_CORRUPT || status == ICEPIN_UNSUPPORTED;
    return name_discreetly(request, name, NAME_TABLE,
                           is_unreadable ? ICEPIN_NO_SUCH_TABLE : status);
}

icepin_status lance_drop_dataset(Request *request, Name name, bool purges,
                                 icepin_entry_callback callback) {
    TRY(lance_load_dataset(request, name, callback));
    if (purges)
        TRY(admit_purge(request, name));
    return name_discreetly(request, name, NAME_TABLE,
                           server_drop_table(request->server, name.text, purges, &request->error));
}

static icepin_status spell_location(Request *request, const char *root, Name name,
                                    const char **out) {
    char stem[LONGEST_STEM + 1] = "", *kept = NULL;
    uint64_t tag;
    Text path = {0};
    if (getrandom(&tag, sizeof tag, 0) != sizeof tag)
        return FAIL(&request->error, ICEPIN_IO_ERROR, "cannot get random bytes: error %d", errno);
    for (size_t i = 0; i < LONGEST_STEM && name.text[i]; i++)
        stem[i] = (char)(isalnum((unsigned char)name.text[i]) ? name.text[i] : '_');
    text_put_format(&path, "%s%s%s-%016" PRIx64 ".lance", root,
                    root[strlen(root) - 1] == '/' ? "" : "/", stem, tag);
    icepin_status status = text_status(&path, &request->error);
    if (status == ICEPIN_OK)
        status = request_copy(request, path.data, &kept);
    text_free(&path);
    *out = kept;
    return status;
}

/* The library's choice follows from the name. It could be the folder of a dataset that was
 * deregistered, whose rows the new one would show, and whose files its drop would delete. */
icepin_status lance_new_location(Request *request, Name name, const char **out) {
    json_t *properties;
    Name parent;
    TRY(name_parent(request, name, &parent));
    TRY(namespace_load_properties(request, parent, &properties));
    const char *root = json_string_value(json_object_get(properties, "location"));
    if (!root || !*root)
        root = icepin_catalog_property(request->server->catalog, "warehouse");
    *out = NULL;
    icepin_status status = root && *root ? spell_location(request, root, name, out) : ICEPIN_OK;
    json_decref(properties);
    return status;
}
