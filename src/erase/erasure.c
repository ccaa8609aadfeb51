#include "erase/erasure.h"

#include "iceberg/snapshot.h"

enum { MOST_LOOKS = 20 };

const Snapshot *erasure_head(const Erasure *erasure) {
    const TableMetadata *metadata = &erasure->expiry.table.metadata;
    SnapshotChoice choice;
    if (snapshot_choose_ref(metadata, erasure_branch(erasure), &choice, NULL) == ICEPIN_OK)
        return choice.snapshot;
    return metadata->current_snapshot;
}

/* A manifest may be missing because a rival has expired its snapshot since the table was loaded. */
icepin_status erasure_look(Erasure *erasure, icepin_error *error) {
    const LoadedTable *table = &erasure->expiry.table;
    icepin_status status = ICEPIN_NOT_FOUND;
    for (int looks = 0; status == ICEPIN_NOT_FOUND && looks < MOST_LOOKS; looks++) {
        const char *before = table->location;
        TRY(expiry_load(&erasure->expiry, error));
        if (looks > 0 && texts_equal(before, table->location))
            break;
        status = evidence_review(&erasure->evidence, &table->metadata, error);
    }
    return status;
}

static bool is_imported(const Erasure *erasure, const TableFile *file, bool is_stray) {
    const Suspect *suspect = evidence_find(&erasure->evidence, file->path);
    if (suspect)
        return evidence_is_imported(&erasure->evidence, &suspect->file);
    return !is_stray && file->role == ROLE_CONTENT &&
           evidence_is_foreign_path(&erasure->evidence, file->path);
}

icepin_status erasure_plan_sweep(Erasure *erasure, StrayScope scope, icepin_error *error) {
    Sweep *sweep = &erasure->expiry.sweep;
    size_t count;
    TRY(expiry_plan(&erasure->expiry, scope, error));
    const TableFile *files = ownership_files(&sweep->ownership, &count);
    for (size_t i = 0; i < count; i++)
        if (sweep_is_free(sweep, i) && is_imported(erasure, &files[i], i >= sweep->first_stray))
            sweep_disown(sweep, i);
    return ICEPIN_OK;
}

/* Of "a/day=1/b" it makes "a/day=.../b". */
static icepin_status redact(const char *place, Arena *arena, const char **out,
                            icepin_error *error) {
    SCOPED(buffer_free) Buffer text = {.allocator = arena->allocator};
    for (const char *equals; (equals = strchr(place, '=')); place = equals + strcspn(equals, "/"))
        buffer_put_format(&text, "%.*s=...", (int)(equals - place), place);
    TRY(buffer_append(&text, place, strlen(place) + 1, error));
    return arena_text(arena, (const char *)text.data, out, error);
}

icepin_status erasure_add_remnant(Erasure *erasure, const char *kind, const char *place,
                                  const char *remedy, icepin_error *error) {
    icepin_remnant remnant = {kind, .remedy = remedy};
    TRY(arena_text(&erasure->arena, place, &remnant.place, error));
    TRY(redact(place, &erasure->arena, &remnant.redacted_place, error));
    return buffer_append(&erasure->remnants, &remnant, sizeof remnant, error);
}
