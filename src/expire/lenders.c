#include "expire/lenders.h"

#include "iceberg/manifest.h"
#include "import/folders.h"
#include "import/history.h"
#include "scan/borrowed.h"

typedef struct Walk {
    Lenders *lenders;
    ManifestScope scope;
    ManifestReader *reader;
    const char *data_folder;
    const char *noted;
} Walk;

Lenders lenders_make(icepin_context *context) {
    return (Lenders){{context, .in_passing = true},
                     interner_make(&context->allocator),
                     interner_make(&context->allocator),
                     .places.allocator = &context->allocator,
                     .arena.allocator = &context->allocator};
}

void lenders_free(Lenders *lenders) {
    interner_free(&lenders->read);
    interner_free(&lenders->roots);
    buffer_free(&lenders->places);
    arena_free(&lenders->arena);
}

/* As in an import, a lone file stands for itself, since its folder may hold anything. */
static icepin_status add_place(Lenders *lenders, const char *noted, const char *path,
                               icepin_error *error) {
    size_t size = import_root_size(path), known = lenders->roots.count, number;
    TRY(interner_add(&lenders->roots, (Slice){(const uint8_t *)path, size}, &number, error));
    if (number == known)
        TRY(buffer_append(&lenders->places, &(const char *){NULL}, sizeof path, error));
    const char **place = &BUFFER_ITEMS(&lenders->places, const char *)[number];
    if (import_noted_above(*place, path))
        return ICEPIN_OK;
    if (!*place && !import_noted_beside(noted, path, size))
        size = strlen(path);
    return ARENA_COPY(&lenders->arena, *place, path, size, error);
}

/* An erasure searches the table's location in any case. */
static icepin_status note_file(void *state, const ContentFile *file, icepin_error *error) {
    const Walk *walk = state;
    const TableMetadata *metadata = walk->scope.metadata;
    if (path_within(file->path, metadata->location) ||
        !borrowed_is_file(metadata, walk->data_folder, file->path) ||
        import_noted_above(walk->noted, file->path))
        return ICEPIN_OK;
    return add_place(walk->lenders, walk->noted, file->path, error);
}

/* A snapshot whose files are lost must still be able to expire. */
static icepin_status unless_lost(icepin_status status, const icepin_error *failure,
                                 icepin_error *error) {
    if (status == ICEPIN_OK || status == ICEPIN_NOT_FOUND || status == ICEPIN_CORRUPT)
        return ICEPIN_OK;
    return FAIL(error, status, "%s", failure->message);
}

static icepin_status read_snapshot(Walk *walk, const Snapshot *snapshot, icepin_error *error) {
    Interner *read = &walk->lenders->read;
    SCOPED(arena_free) Arena arena = {.allocator = &walk->scope.io.context->allocator};
    ManifestList list;
    icepin_error failure;
    size_t known = read->count, number = known;
    if (snapshot->manifest_list)
        TRY(interner_add(read, slice_of(snapshot->manifest_list), &number, error));
    if (number < known)
        return ICEPIN_OK;
    TRY(context_check_cancelled(walk->scope.io.context, error));
    icepin_status status = manifest_list_read(&walk->scope, snapshot, &arena, &list, &failure);
    for (size_t i = 0; status == ICEPIN_OK && i < list.count; i++) {
        const ManifestFile *manifest = &list.manifests[i];
        known = read->count;
        TRY(interner_add(read, slice_of(manifest->location), &number, error));
        if (number == known && !manifest->holds_deletes)
            TRY(unless_lost(manifest_read(walk->reader, manifest, note_file, walk, &failure),
                            &failure, error));
    }
    return unless_lost(status, &failure, error);
}

static icepin_status read_removed(Lenders *lenders, const TableMetadata *metadata, Removal removal,
                                  icepin_error *error) {
    Walk walk = {lenders,
                 {lenders->io, metadata, &metadata->current_schema->root, .reads_tombstones = true},
                 .data_folder = metadata_property(metadata, "write.data.path"),
                 .noted = metadata_property(metadata, IMPORT_PLACES_PROPERTY)};
    icepin_status status = manifest_reader_open(&walk.scope, NULL, 0, &walk.reader, error);
    for (size_t i = 0; status == ICEPIN_OK && i < metadata->snapshot_count; i++)
        if (removal.snapshots[i])
            status = read_snapshot(&walk, &metadata->snapshots[i], error);
    manifest_reader_close(walk.reader);
    return status;
}

/* Whatever gives a table plain files also gives it a name mapping. */
icepin_status lenders_put(Lenders *lenders, const TableMetadata *metadata, Removal removal,
                          Arena *arena, json_t *updates, icepin_error *error) {
    const char *before = metadata_property(metadata, IMPORT_PLACES_PROPERTY), *lines = before;
    if (!metadata->name_mapping)
        return ICEPIN_OK;
    TRY(read_removed(lenders, metadata, removal, error));
    for (size_t i = 0; i < lenders->roots.count; i++) {
        const char *place = BUFFER_ITEMS(&lenders->places, const char *)[i];
        if (*place && !import_noted_above(lines, place))
            TRY(arena_format(arena, &lines, error, "%s%s\n", lines ? lines : "", place));
    }
    if (lines == before)
        return ICEPIN_OK;
    return json_append(updates,
                       json_pack("{ss s{ss}}", "action", "set-properties", "updates",
                                 IMPORT_PLACES_PROPERTY, lines),
                       error);
}
