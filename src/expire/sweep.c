#include "expire/sweep.h"

#include "catalog/entry.h"
#include "drop/purge.h"
#include "iceberg/snapshot_ids.h"
#include "import/history.h"

enum { DELETED_AT_ONCE = 1000 };

static bool tolerates_nothing(icepin_status status) {
    (void)status;
    return false;
}

/* What a departed snapshot names may have been deleted by an earlier sweep. */
static bool is_lasting(icepin_status status) {
    return status == ICEPIN_NOT_FOUND || status == ICEPIN_CORRUPT;
}

static int64_t sequence_number_in(const json_t *snapshot) {
    return json_integer_value(json_member(snapshot, "sequence-number"));
}

/* icepin adds only files that it has just written, except in an import. Other engines may bring
 * back any file, by a cherry-pick or by adding it again. */
static bool adds_only_new_files(const json_t *snapshot) {
    const json_t *summary = json_member(snapshot, "summary");
    return texts_equal(json_text(summary, "engine-name"), "icepin") &&
           !json_member(summary, IMPORT_SNAPSHOT_PROPERTY) &&
           !json_member(summary, "source-snapshot-id");
}

/* The snapshots that tell whether the table needs a file of the departed ones. One that is later
 * than all of those and adds only new files needs such a file only if its parent does. So of a long
 * history by icepin, only the oldest snapshot is read. */
static icepin_status choose_witnesses(const json_t *table, const json_t *gone,
                                      const Allocator *allocator, json_t **out,
                                      icepin_error *error) {
    SCOPED(interner_free) Interner earlier = interner_make(allocator);
    const json_t *snapshots = json_member(table, "snapshots"),
                 *departed = json_member(gone, "snapshots");
    int64_t latest = 0;
    for (size_t i = 0; i < json_array_size(departed); i++)
        latest = MAX(latest, sequence_number_in(json_array_get(departed, i)));
    TRY(reach_narrow(table, json_array(), out, error));
    for (size_t i = 0; i < json_array_size(snapshots); i++) {
        json_t *snapshot = json_array_get(snapshots, i);
        const json_t *parent = json_member(snapshot, "parent-snapshot-id");
        if (!parent || !snapshot_ids_have(&earlier, json_integer_value(parent)) ||
            sequence_number_in(snapshot) <= latest || !adds_only_new_files(snapshot))
            TRY(json_append(json_member(*out, "snapshots"), json_incref(snapshot), error));
        TRY(snapshot_ids_add(&earlier, snapshot_id_in(snapshot), error));
    }
    return ICEPIN_OK;
}

static icepin_status ignore_file(void *state, FileRole role, const char *path,
                                 icepin_error *error) {
    (void)state, (void)role, (void)path, (void)error;
    return ICEPIN_OK;
}

/* The witnesses' manifests count as opened, so that only those which have departed are read. */
static icepin_status add_departed(Ownership *ownership, const json_t *witnesses, const json_t *gone,
                                  icepin_error *error) {
    Reachability *reach = &ownership->own;
    reach->visit = ignore_file;
    reach->tolerates = tolerates_nothing;
    reach->skips_content = true;
    TRY(reach_table(reach, NULL, witnesses, error));
    reach->visit = ownership_add;
    reach->tolerates = is_lasting;
    reach->skips_content = false;
    TRY(reach_table(reach, NULL, gone, error));
    if (reach->unread.status == ICEPIN_NOT_FOUND)
        reach->unread.status = ICEPIN_OK;
    return ICEPIN_OK;
}

static icepin_status spare_needed(Ownership *ownership, const char *file, const json_t *json,
                                  icepin_error *error) {
    Reachability reach = {ownership->own.io,
                          ownership_spare,
                          ownership,
                          interner_make(ownership->arena.allocator),
                          .tolerates = tolerates_nothing,
                          .skips_content = true};
    size_t count;
    for (const TableFile *added = ownership_files(ownership, &count); count-- > 0; added++)
        reach.skips_content &= added->role != ROLE_CONTENT;
    icepin_status status = reach_table(&reach, file, json, error);
    interner_free(&reach.opened);
    return status;
}

static icepin_status find_candidates(Sweep *sweep, const LoadedTable *table,
                                     const Departed *departed, const Strays *strays,
                                     icepin_error *error) {
    Ownership *ownership = &sweep->ownership;
    json_auto_t *gone = NULL, *witnesses = NULL;
    TRY(departed_narrow(departed, table, &gone, error));
    TRY(choose_witnesses(table->json, gone, ownership->arena.allocator, &witnesses, error));
    TRY(add_departed(ownership, witnesses, gone, error));
    ownership_files(ownership, &sweep->first_stray);
    if (strays->scope == STRAYS_NONE)
        return spare_needed(ownership, NULL, witnesses, error);
    for (size_t i = 0; i < strays->file_count; i++)
        TRY(ownership_add(ownership, ROLE_CONTENT, strays->files[i], error));
    json_auto_t *needed = json_object();
    TRY(needed && json_object_update(needed, table->json) == 0 ? ICEPIN_OK : OUT_OF_MEMORY(error));
    if (strays->scope == STRAYS_ALL)
        json_object_del(needed, "metadata-log");
    return spare_needed(ownership, table->location, needed, error);
}

static icepin_status look_at(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const Sweep *sweep = state;
    const TableFile *file = &ownership_files(&sweep->ownership, &(size_t){0})[item];
    Presence *presence = &sweep->presences[item];
    icepin_error failure;
    presence->exists = file->hold != HOLD_NEEDED;
    if (file->hold != HOLD_NONE)
        return ICEPIN_OK;
    icepin_status status =
        storage_stat(sweep->ownership.own.io, file->path, &presence->info, &failure);
    presence->exists = status == ICEPIN_OK && !presence->info.is_folder;
    return status == ICEPIN_OK || status == ICEPIN_NOT_FOUND ? ICEPIN_OK
                                                             : error_copy(error, &failure);
}

typedef struct Census {
    icepin_catalog *catalog;
    icepin_name own;
    Ownership *ownership;
} Census;

static icepin_status ask_other(void *state, icepin_name name, const icepin_entry *listed,
                               icepin_error *error) {
    (void)listed;
    const Census *census = state;
    SCOPED(arena_free) Arena scratch = catalog_scratch(census->catalog);
    json_auto_t *json = NULL;
    icepin_entry entry;
    const char *quoted;
    if (name_equal(name, census->own))
        return ICEPIN_OK;
    TRY(arena_format(&scratch, &quoted, error, "'%s'", NAME_TEXT(name)));
    icepin_status status = entry_inspect(census->catalog, name, &scratch, &entry, &json, error);
    if (status == ICEPIN_OK)
        status = ownership_note_other(census->ownership, quoted, &entry, json, error);
    return purge_is_out_of_reach(status) ? ICEPIN_OK : status;
}

static icepin_status ask_others(Ownership *ownership, icepin_catalog *catalog, const char *name,
                                icepin_error *error) {
    SCOPED(arena_free) Arena arena = catalog_scratch(catalog);
    Census census = {catalog, .ownership = ownership};
    TRY(name_parse(name, &arena, &census.own, error));
    TRY(entry_visit_all(catalog, (icepin_name){0}, SIZE_MAX, &arena, ask_other, &census, error));
    return ownership_search_storage(ownership, catalog, error);
}

bool sweep_is_free(const Sweep *sweep, size_t candidate) {
    return sweep->presences[candidate].exists &&
           ownership_files(&sweep->ownership, &(size_t){0})[candidate].hold == HOLD_NONE;
}

void sweep_disown(Sweep *sweep, size_t candidate) {
    BUFFER_ITEMS(&sweep->ownership.files, TableFile)[candidate].hold = HOLD_OUTSIDE;
    sweep->presences[candidate].is_due = false;
}

/* A table may have been given the folder of its originals as its location. */
static icepin_status spare_originals(Sweep *sweep, const TableMetadata *metadata,
                                     icepin_error *error) {
    Ownership *ownership = &sweep->ownership;
    const char *location, *place;
    size_t count;
    TableFile *files = ownership_files(ownership, &count);
    if (!metadata_property(metadata, IMPORT_TALLY_PROPERTY))
        return ICEPIN_OK;
    TRY(purge_resolve(ownership->context, &ownership->arena, metadata->location, &location, error));
    for (size_t i = 0; i < count; i++) {
        bool is_original;
        if (files[i].role != ROLE_CONTENT || !sweep_is_free(sweep, i))
            continue;
        arena_reset(&ownership->scratch);
        TRY(purge_place(ownership->context, &ownership->scratch, files[i].path, &place, error));
        TRY(import_may_be_original(metadata, location, place, sweep->presences[i].info.modified_ms,
                                   &ownership->scratch, &is_original, error));
        if (is_original)
            files[i].hold = HOLD_IMPORTED;
    }
    return ICEPIN_OK;
}

icepin_status sweep_plan(Sweep *sweep, icepin_catalog *catalog, const char *name,
                         const LoadedTable *table, const Departed *departed, const Strays *strays,
                         icepin_error *error) {
    Ownership *ownership = &sweep->ownership;
    size_t count;
    bool has_free = false;
    TRY(ownership_start(ownership, catalog->context, table->location, table->json, error));
    TRY(find_candidates(sweep, table, departed, strays, error));
    ownership_files(ownership, &count);
    TRY(ARENA_NEW(&ownership->arena, sweep->presences, count, error));
    TRY(pool_for_each(storage_pool(catalog->context, table->metadata.location), count, look_at,
                      sweep, error));
    TRY(spare_originals(sweep, &table->metadata, error));
    for (size_t i = 0; i < count; i++)
        has_free |= sweep_is_free(sweep, i);
    if (has_free)
        TRY(ask_others(ownership, catalog, name, error));
    for (size_t i = 0; i < sweep->first_stray; i++)
        sweep->presences[i].is_due = sweep_is_free(sweep, i);
    return ICEPIN_OK;
}

typedef struct Batch {
    const char *paths[DELETED_AT_ONCE];
    size_t count;
    icepin_table_expire_report report; /* As it will be once they are gone. */
} Batch;

/* A power cut must not bring back a file once those that name it are gone. */
static icepin_status delete_durably(icepin_context *context, const Batch *batch,
                                    icepin_error *error) {
    SCOPED(interner_free) Interner synced = interner_make(&context->allocator);
    TRY(storage_remove_all(context, batch->paths, batch->count, error));
    for (size_t i = 0; i < batch->count; i++) {
        const char *path = batch->paths[i];
        size_t known = synced.count;
        TRY(interner_add(&synced, (Slice){(const uint8_t *)path, (size_t)(path_name(path) - path)},
                         &(size_t){0}, error));
        if (synced.count > known)
            TRY(storage_sync_removal(context, path, error));
    }
    return ICEPIN_OK;
}

static icepin_status delete_batch(icepin_context *context, Batch *batch, bool dry_run,
                                  icepin_table_expire_report *report, icepin_error *error) {
    if (batch->count == 0)
        return ICEPIN_OK;
    TRY(context_check_cancelled(context, error));
    if (!dry_run)
        TRY(delete_durably(context, batch, error));
    batch->count = 0;
    *report = batch->report;
    return ICEPIN_OK;
}

static icepin_status delete_role(const Sweep *sweep, FileRole role,
                                 const icepin_table_expire_options *options,
                                 icepin_table_expire_report *report, icepin_error *error) {
    icepin_context *context = sweep->ownership.context;
    size_t count;
    const TableFile *files = ownership_files(&sweep->ownership, &count);
    Batch batch = {.report = *report};
    for (size_t i = 0; i < count; i++) {
        if (files[i].role != role || !sweep->presences[i].is_due)
            continue;
        if (options->on_file)
            TRY(options->on_file(options->callback_state, files[i].path, error));
        batch.paths[batch.count++] = files[i].path;
        batch.report.files_deleted++;
        batch.report.bytes_deleted += sweep->presences[i].info.size;
        batch.report.orphans_deleted += i >= sweep->first_stray;
        batch.report.data_files_deleted += i < sweep->first_stray && role == ROLE_CONTENT;
        if (batch.count == DELETED_AT_ONCE)
            TRY(delete_batch(context, &batch, options->dry_run, report, error));
    }
    return delete_batch(context, &batch, options->dry_run, report, error);
}

icepin_status sweep_delete(const Sweep *sweep, const icepin_table_expire_options *options,
                           icepin_table_expire_report *report, icepin_error *error) {
    for (size_t i = 0; i < sweep->first_stray; i++)
        report->files_left += sweep->presences[i].exists && !sweep->presences[i].is_due;
    for (FileRole role = ROLE_CONTENT; role <= ROLE_LISTED; role++)
        TRY(delete_role(sweep, role, options, report, error));
    return ICEPIN_OK;
}

bool sweep_is_hindered(const Sweep *sweep) {
    const TableFile *files = ownership_files(&sweep->ownership, &(size_t){0});
    for (size_t i = 0; i < sweep->first_stray; i++)
        if (files[i].hold == HOLD_SHARED)
            return true;
    return false;
}

void sweep_close(Sweep *sweep) {
    ownership_close(&sweep->ownership);
    *sweep = (Sweep){0};
}
