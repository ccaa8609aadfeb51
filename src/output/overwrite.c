/* Keeps an output from replacing a file of the table that it is made from, or of any other. */
#include "iceberg/locate.h"
#include "icepin/output.h"
#include "storage/path.h"
#include "table/table.h"

typedef struct Target {
    const TableState *table;
    Arena arena;
    const char *path; /* Resolved. */
    bool is_taken;
    const char *owner; /* The folder of another table that it is a file of, or NULL. */
} Target;

/* `place` is a file or a folder, or NULL. */
static icepin_status compare(Target *target, const char *place, icepin_error *error) {
    if (!place || target->is_taken)
        return ICEPIN_OK;
    TRY(path_resolve(&target->arena, place, &place, error));
    target->is_taken = path_within(target->path, place) != NULL;
    return ICEPIN_OK;
}

/* These hold the files of all snapshots, unless the table puts them elsewhere. */
static icepin_status compare_folders(Target *target, icepin_error *error) {
    static const char *const names[] = {"metadata", "data"};
    const TableState *table = target->table;
    for (size_t i = 0; i < COUNT_OF(names) && table->folder; i++) {
        const char *folder;
        TRY(path_join(&target->arena, table->folder, names[i], &folder, error));
        TRY(compare(target, folder, error));
    }
    TRY(compare(target, table->indexes.folder, error));
    return compare(target, table->metadata_location, error);
}

static icepin_status compare_catalog(Target *target, icepin_error *error) {
    const icepin_catalog *catalog = target->table->catalog;
    return compare(target, catalog ? catalog->database_file : NULL, error);
}

/* Only a file of the same name is worth resolving. */
static icepin_status compare_listed(Target *target, const char *location, icepin_error *error) {
    bool is_namesake = strcmp(path_name(location), path_name(target->path)) == 0;
    return compare(target, is_namesake ? location : NULL, error);
}

static icepin_status compare_snapshot(Target *target, icepin_error *error) {
    static const Filter everything = {0};
    const TableState *table = target->table;
    ManifestScope scope = table_scope(table, (Io){table->context});
    FilePlan plan;
    TRY(plan_files(&scope, table->snapshot, &everything, (Columns){0}, &target->arena, &plan,
                   error));
    for (size_t i = 0; i < plan.count; i++)
        TRY(compare_listed(target, plan.tasks[i].file->location, error));
    for (size_t i = 0; i < plan.tally.delete_files; i++)
        TRY(compare_listed(target, plan.deletes[i].location, error));
    return ICEPIN_OK;
}

static icepin_status compare_source(Target *target, icepin_error *error) {
    const TableState *table = target->table;
    if (!table->metadata) {
        for (size_t i = 0; i < table->plain.count; i++)
            TRY(compare(target, table->plain.files[i].content.location, error));
        return ICEPIN_OK;
    }
    TRY(compare_folders(target, error));
    TRY(compare_catalog(target, error));
    return target->is_taken ? ICEPIN_OK : compare_snapshot(target, error);
}

/* A table is known by its metadata files, which lie beside its data and its indexes. */
static icepin_status find_owner(Target *target, icepin_error *error) {
    for (const char *at = target->path; !target->owner && (at = strchr(at, '/')); at++) {
        const char *folder, *shelf;
        bool is_table;
        if (!text_starts_with(at, "/data/") && !text_starts_with(at, "/metadata/") &&
            !text_starts_with(at, "/_index/"))
            continue;
        TRY(ARENA_COPY(&target->arena, folder, target->path, (size_t)(at - target->path), error));
        TRY(path_join(&target->arena, folder, "metadata", &shelf, error));
        icepin_status status =
            locate_any_metadata((Io){target->table->context}, shelf, &is_table, error);
        if (status == ICEPIN_OUT_OF_MEMORY || status == ICEPIN_CANCELLED)
            return status;
        target->owner = is_table ? folder : NULL;
    }
    return ICEPIN_OK;
}

static icepin_status check_path(Target *target, const char *path, icepin_error *error) {
    const TableState *table = target->table;
    icepin_file_info info;
    icepin_status status =
        storage_stat((Io){table->context, .files_change = true}, path, &info, error);
    if (status == ICEPIN_NOT_FOUND)
        return ICEPIN_OK;
    /* One who may write there need not be allowed to look, so any other failure is no answer. */
    TRY(path_resolve(&target->arena, path, &target->path, error));
    TRY(compare_source(target, error));
    return target->is_taken ? ICEPIN_OK : find_owner(target, error);
}

icepin_status icepin_output_check_path(icepin_table *table, const char *path, icepin_error *error) {
    TableState *state = table_state_of(table);
    Target target = {state, .arena.allocator = &state->context->allocator};
    icepin_status status = check_path(&target, path, error);
    if (status == ICEPIN_OK && (target.is_taken || target.owner))
        status = FAIL(
            error, ICEPIN_INVALID_ARGUMENT,
            "%s is one of the files of %s%s, and the output would replace it; name another "
            "file",
            path, target.owner ? "the table at " : "", target.owner ? target.owner : state->name);
    arena_free(&target.arena);
    table_state_release(state);
    return status;
}
