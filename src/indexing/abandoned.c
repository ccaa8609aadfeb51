#include "indexing/abandoned.h"

#include "base/hash.h"
#include "indexing/files.h"
#include "storage/claim.h"

/* A power cut, or a copy that was made during the build, can leave a committed folder claimed. */
static icepin_status is_named(Io io, const char *folder, const char *uuid, Arena *arena, bool *out,
                              icepin_error *error) {
    SCOPED(buffer_free) Buffer text = {.allocator = arena->allocator};
    Listing listing;
    const char *path;
    *out = false;
    TRY(path_join(arena, folder, "metadata", &folder, error));
    TRY(storage_list(io, folder, arena, &listing, error));
    for (size_t i = 0; i < listing.count && !*out; i++) {
        TRY(path_join(arena, folder, listing.entries[i].name, &path, error));
        TRY(storage_read_file(io, path, &text, error));
        *out = text.size > 0 && memmem(text.data, text.size, uuid, strlen(uuid));
    }
    return ICEPIN_OK;
}

static bool seize(const TableState *table, const char *folder, const char *uuid, const char *path,
                  Arena *arena) {
    icepin_error error;
    bool named;
    return claim_seize(table->context, path) &&
           is_named(table->indexes.io, folder, uuid, arena, &named, &error) == ICEPIN_OK && !named;
}

icepin_status abandoned_tidy(const TableState *table, const char *folder, AbandonedRules rules,
                             Arena *arena, icepin_error *error) {
    Listing listing;
    if (!rules.warns && storage_is_remote(table->context, folder))
        return ICEPIN_OK;
    TRY(storage_list(table->indexes.io, folder, arena, &listing, error));
    for (size_t i = 0; i < listing.count; i++) {
        const char *uuid = listing.entries[i].name, *path;
        if (!listing.entries[i].is_folder || !uuid_is_plain(uuid) ||
            strcmp(uuid, rules.own_uuid) == 0)
            continue;
        TRY(path_join(arena, folder, uuid, &path, error));
        if (rules.deletes && seize(table, folder, uuid, path, arena))
            index_files_delete(table, folder, uuid);
        else if (rules.warns)
            context_warn(table->context,
                         "%s does not belong to this index, and was not deleted; it may be left "
                         "from a build that was killed, so delete it unless one is running or "
                         "another catalog uses it",
                         path);
    }
    return ICEPIN_OK;
}
