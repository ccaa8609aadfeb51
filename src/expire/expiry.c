#include "expire/expiry.h"

#include "expire/inheritance.h"
#include "expire/lenders.h"
#include "iceberg/snapshot_ids.h"
#include "iceberg/update.h"
#include "write/write.h"

enum { MOST_PLANS = 10 };

icepin_status expiry_open(Expiry *expiry, const TableState *state,
                          icepin_table_expire_options options, icepin_error *error) {
    *expiry = (Expiry){state->catalog,
                       state->name,
                       options,
                       ICEPIN_TABLE_EXPIRE_REPORT_INIT,
                       .arena = {.allocator = &state->context->allocator},
                       .departed = departed_make(state->context)};
    return table_load_to_write(state, &expiry->arena, &expiry->table, error);
}

icepin_status expiry_check_allowed(const Expiry *expiry, const LoadedTable *table,
                                   icepin_error *error) {
    const char *setting = storage_keeps_files(expiry->catalog->context, table->metadata.location);
    if (!texts_equal(table->metadata.uuid, expiry->table.metadata.uuid))
        return FAIL(error, ICEPIN_CONFLICT, "%s was dropped, and is now another table",
                    expiry->name);
    if (expiry->keeps_files)
        return ICEPIN_OK;
    if (!reach_may_collect(table->json))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "%s has gc.enabled=false, since others may own its files, so its history "
                    "stays; set the property to true to allow expiry",
                    expiry->name);
    if (table->metadata.is_encrypted)
        return FAIL(error, ICEPIN_UNSUPPORTED, "%s is encrypted, which is not supported",
                    expiry->name);
    if (setting)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the setting %s forbids deleting the files of %s, so its history stays",
                    setting, expiry->name);
    return ICEPIN_OK;
}

static icepin_status require_ref(json_t *request, const char *name, int64_t id,
                                 icepin_error *error) {
    return json_append(json_member(request, "requirements"),
                       json_pack("{ss ss sI}", "type", "assert-ref-snapshot-id", "ref", name,
                                 "snapshot-id", (json_int_t)id),
                       error);
}

/* A server removes a branch along with its snapshot, so no branch may have been rolled back. */
static icepin_status put_requirements(const LoadedTable *table, json_t *request,
                                      icepin_error *error) {
    const TableMetadata *metadata = &table->metadata;
    if (metadata->uuid)
        TRY(json_append(json_member(request, "requirements"),
                        json_pack("{ss ss}", "type", "assert-table-uuid", "uuid", metadata->uuid),
                        error));
    for (size_t i = 0; i < metadata->ref_count; i++)
        TRY(require_ref(request, metadata->refs[i].name, metadata->refs[i].snapshot_id, error));
    if (metadata->current_snapshot && !json_member(json_member(table->json, "refs"), "main"))
        TRY(require_ref(request, "main", metadata->current_snapshot->id, error));
    return ICEPIN_OK;
}

static icepin_status put_refs(const TableMetadata *metadata, Removal removal, json_t *updates,
                              icepin_error *error) {
    for (size_t i = 0; i < metadata->ref_count; i++)
        if (removal.refs[i])
            TRY(json_append(updates,
                            json_pack("{ss ss}", "action", "remove-snapshot-ref", "ref-name",
                                      metadata->refs[i].name),
                            error));
    return ICEPIN_OK;
}

static icepin_status put_snapshots(const TableMetadata *metadata, Removal removal, bool one_by_one,
                                   json_t *updates, icepin_error *error) {
    json_t *ids = NULL;
    for (size_t i = 0; i < metadata->snapshot_count; i++) {
        if (!removal.snapshots[i])
            continue;
        if (!ids || one_by_one) {
            json_t *update = json_pack("{ss s[]}", "action", "remove-snapshots", "snapshot-ids");
            TRY(json_append(updates, update, error));
            ids = json_member(update, "snapshot-ids");
        }
        TRY(json_append(ids, json_integer(metadata->snapshots[i].id), error));
    }
    return ICEPIN_OK;
}

static uint64_t count_marked(const bool *marks, size_t count) {
    uint64_t marked = 0;
    for (size_t i = 0; i < count; i++)
        marked += marks[i];
    return marked;
}

static icepin_status put_statistics(const LoadedTable *table, Removal removal, json_t *updates,
                                    icepin_error *error) {
    for (size_t i = 0; i < STATISTICS_LIST_COUNT; i++) {
        const json_t *list = json_member(table->json, statistics_lists[i]);
        for (size_t j = 0; j < json_array_size(list); j++) {
            int64_t id = snapshot_id_in(json_array_get(list, j));
            const Snapshot *snapshot = metadata_snapshot(&table->metadata, id);
            if (snapshot && removal.statistics[snapshot - table->metadata.snapshots])
                TRY(json_append(updates,
                                json_pack("{ss+ sI}", "action", "remove-", statistics_lists[i],
                                          "snapshot-id", (json_int_t)id),
                                error));
        }
    }
    return ICEPIN_OK;
}

typedef struct Proposal {
    Expiry *expiry;
    Chooser choose;
    void *state;
    icepin_table_expire_report report; /* As it will be after the commit. */
    Lenders *lenders;
    bool one_by_one; /* Each snapshot gets an update of its own. */
} Proposal;

static icepin_status propose(void *state, const LoadedTable *table, json_t **out,
                             icepin_error *error) {
    Proposal *proposal = state;
    Expiry *expiry = proposal->expiry;
    const TableMetadata *metadata = &table->metadata;
    icepin_table_expire_report *report = &proposal->report;
    SCOPED(arena_free) Arena arena = catalog_scratch(expiry->catalog);
    json_auto_t *request = json_pack("{s[] s[]}", "requirements", "updates");
    json_t *updates = json_member(request, "updates");
    Removal removal;
    *out = NULL;
    TRY(request ? expiry_check_allowed(expiry, table, error) : OUT_OF_MEMORY(error));
    TRY(ARENA_NEW(&arena, removal.snapshots, metadata->snapshot_count, error));
    TRY(ARENA_NEW(&arena, removal.statistics, metadata->snapshot_count, error));
    TRY(ARENA_NEW(&arena, removal.refs, metadata->ref_count, error));
    TRY(proposal->choose(proposal->state, table, &arena, removal, error));
    TRY(put_refs(metadata, removal, updates, error));
    TRY(put_snapshots(metadata, removal, proposal->one_by_one, updates, error));
    TRY(put_statistics(table, removal, updates, error));
    report->committed = json_array_size(updates) > 0 && !expiry->options.dry_run;
    report->refs_removed = count_marked(removal.refs, metadata->ref_count);
    report->snapshots_removed = count_marked(removal.snapshots, metadata->snapshot_count);
    report->snapshots_kept = metadata->snapshot_count - report->snapshots_removed;
    if (json_array_size(updates) == 0)
        return ICEPIN_OK;
    TRY(lenders_put(proposal->lenders, metadata, removal, &arena, updates, error));
    TRY(inheritance_put(metadata, removal, &arena, updates, error));
    TRY(put_requirements(table, request, error));
    TRY(departed_add(&expiry->departed, table, removal, error));
    if (!expiry->options.dry_run)
        TRY(departed_write_note(&expiry->departed, table, error));
    *out = json_incref(request);
    return ICEPIN_OK;
}

/* The log stays as it is, since its files do. */
static icepin_status imagine(Expiry *expiry, const json_t *request, icepin_error *error) {
    LoadedTable *table = &expiry->table;
    json_t *next;
    TRY(metadata_update(table->json, NULL, request, expiry->arena.allocator, &next, error));
    if (!next)
        return ICEPIN_OK;
    json_decref(table->json);
    table->json = next;
    return metadata_from_json(next, &expiry->arena, &table->metadata, error);
}

/* Servers on older versions of Iceberg's Java library take only one snapshot in each update. */
static icepin_status commit(Proposal *proposal, icepin_error *error) {
    const Expiry *expiry = proposal->expiry;
    icepin_status status =
        catalog_change_table(expiry->catalog, expiry->name, NULL, propose, proposal, error);
    proposal->one_by_one = status == ICEPIN_INVALID_ARGUMENT && catalog_is_server(expiry->catalog);
    if (!proposal->one_by_one)
        return status;
    return catalog_change_table(expiry->catalog, expiry->name, NULL, propose, proposal, error);
}

/* The first proposal writes the note, which keeps that out of the race with other writers. */
icepin_status expiry_commit(Expiry *expiry, Chooser choose, void *state, icepin_error *error) {
    SCOPED(lenders_free) Lenders lenders = lenders_make(expiry->catalog->context);
    Proposal proposal = {expiry, choose, state, expiry->report, &lenders};
    json_auto_t *request = NULL;
    TRY(expiry_check_allowed(expiry, &expiry->table, error));
    TRY(departed_recall(&expiry->departed, &expiry->table, error));
    TRY(propose(&proposal, &expiry->table, &request, error));
    if (request && expiry->options.dry_run)
        TRY(imagine(expiry, request, error));
    else if (request)
        TRY(commit(&proposal, error));
    expiry->report = proposal.report;
    return ICEPIN_OK;
}

icepin_status expiry_load(Expiry *expiry, icepin_error *error) {
    LoadedTable now;
    if (expiry->options.dry_run)
        return ICEPIN_OK;
    TRY(catalog_load_table(expiry->catalog, expiry->name, &expiry->arena, &now, error));
    icepin_status status = expiry_check_allowed(expiry, &now, error);
    loaded_table_free(&expiry->table);
    expiry->table = now;
    return status;
}

/* A file that the table names may be missing because a rival has expired its snapshot since. */
icepin_status expiry_plan(Expiry *expiry, StrayScope scope, icepin_error *error) {
    icepin_status status = ICEPIN_NOT_FOUND;
    const char *failed = NULL;
    if (scope != STRAYS_NONE)
        TRY(strays_list(expiry->catalog->context, &expiry->table, scope, &expiry->arena,
                        &expiry->strays, error));
    else if (!expiry->departed.json)
        return ICEPIN_OK;
    for (int plans = 0; status == ICEPIN_NOT_FOUND && plans < MOST_PLANS; plans++) {
        sweep_close(&expiry->sweep);
        TRY(expiry_load(expiry, error));
        if (failed && texts_equal(failed, expiry->table.location))
            break;
        failed = expiry->table.location;
        status = sweep_plan(&expiry->sweep, expiry->catalog, expiry->name, &expiry->table,
                            &expiry->departed, &expiry->strays, error);
    }
    return error_in(status, "no file was deleted", error);
}

/* While another table holds files back, the note keeps them known. */
icepin_status expiry_finish(Expiry *expiry, icepin_error *error) {
    const Sweep *sweep = &expiry->sweep;
    TRY(error_in(sweep_delete(sweep, &expiry->options, &expiry->report, error),
                 "files were left behind, which the next expiry deletes", error));
    if (expiry->options.dry_run || sweep_is_hindered(sweep))
        return ICEPIN_OK;
    return departed_delete_note(&expiry->departed, &expiry->table, error);
}

void expiry_close(Expiry *expiry) {
    sweep_close(&expiry->sweep);
    departed_free(&expiry->departed);
    loaded_table_free(&expiry->table);
    arena_free(&expiry->arena);
}
