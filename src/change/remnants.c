#include "change/remnants.h"

#include "iceberg/reachable.h"
#include "import/history.h"
#include "scan/source.h"

#define ALLOW_EXPIRY "set gc.enabled to true, which lets other engines delete imported files, and "

static icepin_status add(Buffer *out, const char *kind, const char *place, const char *remedy,
                         icepin_error *error) {
    return buffer_append(out, &(icepin_remnant){kind, place, remedy}, sizeof(icepin_remnant),
                         error);
}

/* Puts advice about the table between two texts. */
static icepin_status advise(Attempt *attempt, const char *before, Advice which, const char *after,
                            const char **out, icepin_error *error) {
    const TableState *table = attempt->table;
    return arena_format(&attempt->arena, out, error, "%s%s%s", before,
                        advice_about(table->context->front_end, which, table->name).text, after);
}

static icepin_status add_data_files(Attempt *attempt, Buffer *out, icepin_error *error) {
    const char *remedy = "delete it yourself, since the table's gc.enabled is false";
    if (reach_may_collect(attempt->base.json))
        TRY(advise(attempt, "", ADVICE_ERASE_SNAPSHOTS, ", which deletes it with all history",
                   &remedy, error));
    for (size_t i = 0; i < attempt->matches.count; i++)
        TRY(add(out, "data-file", attempt->matches.items[i].task.file->path, remedy, error));
    return ICEPIN_OK;
}

/* An import never deletes a file that it has copied. Only a copy that is still in the table names
 * its original, so the folders of all of them are listed too. */
static icepin_status add_originals(Edit *edit, Buffer *out, icepin_error *error) {
    static const char kind[] = "import-source",
                      remedy[] = "delete it yourself, if it is still there";
    Attempt *attempt = &edit->attempt;
    const char *lines = metadata_property(attempt->table->metadata, IMPORT_FOLDERS_PROPERTY),
               *last = "", *place;
    for (size_t i = 0; i < attempt->matches.count; i++) {
        TRY(import_original_of(edit->context, attempt->matches.items[i].task.file, &attempt->arena,
                               &place, error));
        if (place && strcmp(place, last) != 0)
            TRY(add(out, kind, last = place, remedy, error));
    }
    for (size_t size; lines && *lines; lines += size + (lines[size] == '\n')) {
        size = strcspn(lines, "\n");
        TRY(arena_format(&attempt->arena, &place, error,
                         "any file under %.*s/ that an import has copied", (int)size, lines));
        TRY(add(out, kind, place, "look for the rows there, and delete their files yourself",
                error));
    }
    return ICEPIN_OK;
}

/* Even without a match now, an older snapshot may have had the rows in files since removed. */
static icepin_status add_snapshots(Attempt *attempt, bool head_gets_old, Buffer *out,
                                   icepin_error *error) {
    const TableState *table = attempt->table;
    const TableMetadata *metadata = table->metadata;
    const char *own = table->ref ? table->ref : "main", *place, *remedy;
    size_t older = metadata->snapshot_count - (table->snapshot && !head_gets_old);
    if (older > 0) {
        TRY(arena_format(&attempt->arena, &place, error, "%zu older snapshot%s of the table", older,
                         older == 1 ? "" : "s"));
        TRY(advise(attempt, reach_may_collect(attempt->base.json) ? "" : ALLOW_EXPIRY,
                   ADVICE_ERASE_ROWS,
                   ", which removes those that held them and checks what is left", &remedy, error));
        TRY(add(out, "snapshots", place, remedy, error));
    }
    for (const SnapshotRef *ref = metadata->refs; ref < metadata->refs + metadata->ref_count;
         ref++) {
        if (strcmp(ref->name, own) == 0)
            continue;
        TRY(arena_format(&attempt->arena, &place, error, "the %s '%s'",
                         ref->is_branch ? "branch" : "tag", ref->name));
        TRY(add(out, "snapshots", place,
                ref->is_branch ? "delete the rows on that branch too, or drop it" : "drop the tag",
                error));
    }
    return ICEPIN_OK;
}

typedef struct DeleteCheck {
    const Candidates *candidates;
    bool *holds_rows; /* For each delete file of the plan. */
} DeleteCheck;

/* Position deletes may carry a copy of each row, and may outlive their data file. */
static icepin_status check_delete_file(void *state, size_t item, size_t worker,
                                       icepin_error *error) {
    (void)worker;
    const DeleteCheck *check = state;
    const ContentFile *file = &check->candidates->plan.deletes[item];
    Source source = {0};
    if (file->content != CONTENT_POSITION_DELETES || file->format == CONTENT_PUFFIN)
        return ICEPIN_OK;
    TRY(source_open(&source, check->candidates->spec.io, file->location, file->format, error));
    check->holds_rows[item] = field_find_id(&source.schema, FIELD_ID_DELETE_ROW, NULL) != NULL;
    source_close(&source);
    return ICEPIN_OK;
}

static icepin_status add_delete_files(Edit *edit, Buffer *out, icepin_error *error) {
    Attempt *attempt = &edit->attempt;
    const TableState *table = attempt->table;
    const FilePlan *plan = &attempt->candidates.plan;
    DeleteCheck check = {&attempt->candidates};
    const char *convert = advice(edit->context->front_end,
                                 table->ref ? ADVICE_ERASE_DELETES_ON_REF : ADVICE_ERASE_DELETES);
    TRY(arena_format(&attempt->arena, &convert, error, convert, table->name, table->ref));
    const char *erase;
    TRY(advise(attempt, "", ADVICE_ERASE_ROWS, "", &erase, error));
    TRY(ARENA_NEW(&attempt->arena, check.holds_rows, plan->tally.delete_files, error));
    TRY(pool_for_each(storage_pool(edit->context, table->folder), plan->tally.delete_files,
                      check_delete_file, &check, error));
    for (size_t i = 0; i < plan->tally.delete_files; i++) {
        const ContentFile *file = &plan->deletes[i];
        if (file->content == CONTENT_EQUALITY_DELETES)
            TRY(add(out, "equality-deletes", file->path, convert, error));
        else if (check.holds_rows[i])
            TRY(add(out, "position-deletes", file->path, erase, error));
    }
    return ICEPIN_OK;
}

static icepin_status add_indexes(Attempt *attempt, Buffer *out, icepin_error *error) {
    const TableState *table = attempt->table;
    IndexRefs refs;
    TRY(index_store_list(&table->indexes, &attempt->arena, &refs, error));
    for (const IndexRef *ref = refs.items; refs.count > 0 && ref < refs.items + refs.count; ref++) {
        const char *folder, *remedy;
        TRY(index_store_folder(&table->indexes, ref, &attempt->arena, &folder, error));
        TRY(arena_format(&attempt->arena, &remedy, error,
                         advice(table->context->front_end, ADVICE_ERASE_INDEX), table->name,
                         ref->name));
        TRY(add(out, "index", folder, remedy, error));
    }
    if (index_store_can_list(&table->indexes) || table->indexes.catalog)
        return ICEPIN_OK;
    return add(out, "index", "any index of the table under an index root",
               "run the same delete again with that root, which names the indexes", error);
}

icepin_status remnants_list(Edit *edit, Buffer *out, icepin_error *error) {
    Attempt *attempt = &edit->attempt;
    const char *cache = edit->context->options.disk_cache_folder;
    TRY(add_delete_files(edit, out, error));
    bool removes_files = attempt->matches.count > 0 || out->size > 0;
    if (removes_files)
        TRY(add(out, "manifests", "the bounds and the partition of each removed file",
                "run the same delete again", error));
    TRY(add_data_files(attempt, out, error));
    TRY(add_originals(edit, out, error));
    TRY(add_snapshots(attempt,
                      removes_files || attempt->drops_tombstones ||
                          edit->commit.snapshot_property_count > 0,
                      out, error));
    TRY(add_indexes(attempt, out, error));
    if (!cache && !storage_is_remote(edit->context, attempt->table->folder))
        return ICEPIN_OK;
    return add(out, "disk-cache",
               cache ? cache : advice(edit->context->front_end, ADVICE_ERASE_DISK_CACHE),
               "delete the folder, on each machine that has read the table with one", error);
}
