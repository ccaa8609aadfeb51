/* Giving a name to a table or a dataset that lies somewhere already. */
#include "base/hash.h"
#include "base/text.h"
#include "catalog/entry.h"
#include "catalog/location.h"
#include "iceberg/metadata.h"
#include "iceberg/metadata_json.h"

enum { LONGEST_FORMAT = 32 };

static icepin_status describe_table(icepin_catalog *catalog, Arena *arena, icepin_entry *entry,
                                    icepin_error *error) {
    Io io = {catalog->context};
    icepin_file_info info;
    json_auto_t *json = NULL;
    TableMetadata metadata;
    if (!entry->location)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "registering a table needs the location of its metadata file");
    if (entry->property_count > 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a table's properties are in its metadata, and cannot be given to register it");
    TRY(storage_stat(io, entry->location, &info, error));
    if (info.is_folder)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "%s is a folder; a table is registered by its metadata file, such as "
                    "metadata/00001-<UUID>.metadata.json",
                    entry->location);
    TRY(metadata_json_read(io, entry->location, &json, error));
    TRY(error_in(metadata_from_json(json, arena, &metadata, error), entry->location, error));
    return entry_spell_metadata(entry, json, arena, error);
}

static icepin_status check_format(const char *format, icepin_error *error) {
    size_t length = strspn(format, "abcdefghijklmnopqrstuvwxyz0123456789_-");
    if (length > 0 && length <= LONGEST_FORMAT && !format[length])
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "a format is a word of small letters, digits, '_' and '-', such as 'lance'");
}

typedef struct FolderUse {
    const char *folder;
    bool is_taken;
} FolderUse;

static icepin_status note_claim(void *state, icepin_name name, const icepin_entry *entry,
                                icepin_error *error) {
    (void)name, (void)error;
    FolderUse *claim = state;
    claim->is_taken |= entry->location && path_within(entry->location, claim->folder);
    return ICEPIN_OK;
}

/* An entry that was renamed keeps its folder, which a dataset cannot share. */
static icepin_status avoid_others(icepin_catalog *catalog, Arena *arena, const char **folder,
                                  icepin_error *error) {
    FolderUse claim = {*folder};
    char uuid[UUID_TEXT_SIZE];
    TRY(entry_visit_all(catalog, (icepin_name){0}, SIZE_MAX, arena, note_claim, &claim, error));
    if (!claim.is_taken)
        return ICEPIN_OK;
    TRY(uuid_generate(uuid, error));
    return arena_format(arena, folder, error, "%s.%s", *folder, uuid);
}

static icepin_status place(icepin_catalog *catalog, icepin_name name, Arena *arena,
                           icepin_entry *entry, icepin_error *error) {
    const char *asked = entry->location;
    if (asked && !text_is_utf8(slice_of(asked)))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a location must be valid UTF-8");
    if (!asked && (entry_is_table(entry) || catalog_is_server(catalog)))
        return entry_check_name(name, error);
    TRY(location_choose(catalog, name, asked, arena, &entry->location, error));
    return asked ? ICEPIN_OK : avoid_others(catalog, arena, &entry->location, error);
}

icepin_status icepin_catalog_register_table(icepin_catalog *catalog, const char *name,
                                            const icepin_table_register_options *options,
                                            icepin_entry_callback callback, void *state,
                                            icepin_error *error) {
    SCOPED(arena_free) Arena arena = catalog_scratch(catalog);
    icepin_table_register_options given;
    icepin_name parsed;
    TRY(options_copy(&given, sizeof given, options, error));
    icepin_entry entry = {.struct_size = sizeof entry,
                          .format = given.format ? given.format : ICEPIN_FORMAT_ICEBERG,
                          .location = given.location,
                          .properties = given.properties,
                          .property_count = given.property_count};
    TRY(name_parse(name, &arena, &parsed, error));
    entry.name = name_last(parsed);
    TRY(check_format(entry.format, error));
    TRY(properties_check(entry.properties, entry.property_count, false, arena.allocator, error));
    TRY(place(catalog, parsed, &arena, &entry, error));
    if (entry_is_table(&entry))
        TRY(describe_table(catalog, &arena, &entry, error));
    TRY(catalog->backend.add_entry(catalog->backend.state, parsed, &entry, error));
    return callback ? callback(state, &entry, error) : ICEPIN_OK;
}
