/* The files that imports have taken in, which are never the table's to delete. */
#include "erase/erasure.h"
#include "import/history.h"
#include "storage/glob.h"

#define KIND "import-source"
#define REMEDY "delete it yourself, and erase again"

typedef struct OriginalCheck {
    Matcher *matcher;
    Paths paths;
    Finding *findings;
} OriginalCheck;

/* One that lies in place has been read as a file of the table. */
static icepin_status check_imported(Erasure *erasure, icepin_error *error) {
    size_t count;
    for (const Suspect *suspect = evidence_suspects(&erasure->evidence, &count); count-- > 0;
         suspect++)
        if (finding_may_hold(suspect->finding) &&
            evidence_is_imported(&erasure->evidence, &suspect->file))
            TRY(erasure_add_remnant(erasure, KIND, suspect->file.path, REMEDY, error));
    return ICEPIN_OK;
}

static icepin_status read_original(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const OriginalCheck *check = state;
    return matcher_read_path(check->matcher, check->paths.items[item], CONTENT_PARQUET,
                             KIND_ORIGINAL, &check->findings[item], error);
}

static icepin_status list_source(Io io, const char *source, Arena *arena, Paths *out,
                                 icepin_error *error) {
    icepin_file_info info;
    if (storage_stat(io, source, &info, error) != ICEPIN_OK || info.is_folder)
        return glob_folder(io, source, (GlobWatcher){0}, arena, out, error);
    TRY(ARENA_NEW(arena, out->items, 1, error));
    out->items[out->count++] = source;
    return ICEPIN_OK;
}

/* Other files than Parquet may lie there too, and no import has read those. */
static icepin_status check_folder(Erasure *erasure, const char *folder, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = erasure->arena.allocator};
    OriginalCheck check = {&erasure->evidence.matcher};
    const char *location = erasure->first->metadata->location;
    Finding finding = FOUND_NOTHING;
    icepin_error failure;
    TRY(finding_of_failure(
        list_source((Io){erasure->context}, folder, &arena, &check.paths, &failure), &failure,
        &finding, error));
    if (finding == FOUND_UNREADABLE)
        return erasure_add_remnant(erasure, KIND, folder,
                                   "it cannot be listed, so look for the rows there yourself",
                                   error);
    TRY(ARENA_NEW(&arena, check.findings, check.paths.count, error));
    TRY(pool_for_each(storage_pool(erasure->context, folder), check.paths.count, read_original,
                      &check, error));
    for (size_t i = 0; i < check.paths.count; i++) {
        const char *path = check.paths.items[i];
        bool may_hold = text_ends_with(path, ".parquet") ? finding_may_hold(check.findings[i])
                                                         : check.findings[i] == FOUND_ROWS;
        if (may_hold && !path_within(path, location) && !evidence_find(&erasure->evidence, path))
            TRY(erasure_add_remnant(erasure, KIND, path, REMEDY, error));
    }
    return ICEPIN_OK;
}

static icepin_status check_noted(Erasure *erasure, const char *key, icepin_error *error) {
    const char *lines = metadata_property(&erasure->expiry.table.metadata, key), *folder;
    for (size_t size; lines && *lines; lines += size + (lines[size] == '\n')) {
        size = strcspn(lines, "\n");
        TRY(ARENA_COPY(&erasure->arena, folder, lines, size, error));
        TRY(check_folder(erasure, folder, error));
    }
    return ICEPIN_OK;
}

icepin_status erase_check_originals(Erasure *erasure, icepin_error *error) {
    TRY(check_imported(erasure, error));
    TRY(check_noted(erasure, IMPORT_FOLDERS_PROPERTY, error));
    return check_noted(erasure, IMPORT_PLACES_PROPERTY, error);
}
