/* Once the data files are rewritten, the head may still have tainted delete files, and it has the
 * tombstones of what was removed. Removing the former leaves more of the latter, which go last. */
#include "change/dangling.h"
#include "erase/erasure.h"
#include "erase/positions.h"
#include "write/commit.h"

/* Rivals can take away a round's work, but cannot bring back a trace. */
enum { MOST_ROUNDS = 32 };

typedef struct Cleanup {
    Erasure *erasure;
    Arena arena;
    Buffer removed; /* ContentFile */
    Buffer added;   /* NewFile */
} Cleanup;

/* The partitions in which a data file held the rows. */
static icepin_status find_partitions(const Evidence *evidence, Interner *out, icepin_error *error) {
    size_t count;
    for (const Suspect *suspect = evidence_suspects(evidence, &count); count-- > 0; suspect++)
        if (suspect->is_tainted && suspect->file.content == CONTENT_DATA &&
            !partition_spec_is_unpartitioned(suspect->file.spec))
            TRY(interner_add(out, suspect->file.partition_key, &(size_t){0}, error));
    return ICEPIN_OK;
}

/* Position deletes that have outlived their data files still tell of the partition. `removed` gets
 * the paths of those that are no vectors, and for a vector that of its data file. */
static icepin_status remove_dangling(Cleanup *cleanup, const FilePlan *plan,
                                     const Interner *partitions, Interner *removed,
                                     icepin_error *error) {
    SCOPED(buffer_free) Buffer dangling = {.allocator = cleanup->arena.allocator};
    TRY(dangling_list(plan, removed, INT64_MAX, &dangling, error));
    for (size_t i = 0; i < BUFFER_COUNT(&dangling, ContentFile); i++) {
        const ContentFile *file = &BUFFER_ITEMS(&dangling, ContentFile)[i];
        Suspect *suspect = evidence_find(&cleanup->erasure->evidence, file->path);
        bool is_vector = file->format == CONTENT_PUFFIN;
        if (file->content != CONTENT_POSITION_DELETES)
            continue;
        if (suspect && interner_find(partitions, file->partition_key, &(size_t){0}))
            suspect->is_condemned = suspect->is_tainted = true;
        if (!is_vector && !(suspect && suspect->is_tainted))
            continue;
        TRY(interner_add(removed, slice_of(is_vector ? file->referenced_data_file : file->path),
                         &(size_t){0}, error));
        TRY(buffer_append(&cleanup->removed, file, sizeof *file, error));
    }
    return ICEPIN_OK;
}

/* Version 3 takes no new file of position deletes, so one that is in use there stays a remnant. */
static icepin_status copy_files(Cleanup *cleanup, const FilePlan *plan, const Interner *removed,
                                icepin_error *error) {
    const Erasure *erasure = cleanup->erasure;
    for (size_t i = 0; i < plan->tally.delete_files; i++) {
        const ContentFile *file = &plan->deletes[i];
        const Suspect *suspect = evidence_find(&erasure->evidence, file->path);
        if (file->content != CONTENT_POSITION_DELETES || !suspect || !suspect->is_tainted ||
            suspect->finding == FOUND_NOTHING ||
            interner_find(removed, slice_of(file->path), &(size_t){0}))
            continue;
        TRY(positions_copy(erasure->context, &erasure->expiry.table, file, &cleanup->arena,
                           &cleanup->added, error));
        TRY(buffer_append(&cleanup->removed, file, sizeof *file, error));
    }
    return ICEPIN_OK;
}

static icepin_status copy_vectors(Cleanup *cleanup, const FilePlan *plan, const Interner *removed,
                                  icepin_error *error) {
    const Erasure *erasure = cleanup->erasure;
    size_t first = BUFFER_COUNT(&cleanup->removed, ContentFile);
    for (size_t i = 0; i < plan->tally.delete_files; i++) {
        const ContentFile *file = &plan->deletes[i];
        if (file->format == CONTENT_PUFFIN &&
            evidence_taints_puffin(&erasure->evidence, file->path) &&
            !interner_find(removed, slice_of(file->referenced_data_file), &(size_t){0}))
            TRY(buffer_append(&cleanup->removed, file, sizeof *file, error));
    }
    size_t count = BUFFER_COUNT(&cleanup->removed, ContentFile) - first;
    if (count == 0)
        return ICEPIN_OK;
    return positions_copy_vectors(erasure->context, &erasure->expiry.table,
                                  BUFFER_ITEMS(&cleanup->removed, ContentFile) + first, count,
                                  &cleanup->arena, &cleanup->added, error);
}

static icepin_status replace_position_deletes(Cleanup *cleanup, unsigned traces,
                                              icepin_error *error) {
    const Erasure *erasure = cleanup->erasure;
    const TableMetadata *metadata = &erasure->expiry.table.metadata;
    ManifestScope scope = {{erasure->context}, metadata, &metadata->current_schema->root};
    SCOPED(interner_free) Interner partitions = interner_make(cleanup->arena.allocator);
    SCOPED(interner_free) Interner removed = interner_make(cleanup->arena.allocator);
    FilePlan plan;
    TRY(find_partitions(&erasure->evidence, &partitions, error));
    if (partitions.count == 0 && !(traces & TRACE_POSITION_DELETES))
        return ICEPIN_OK;
    TRY(plan_files(&scope, erasure_head(erasure), &(Filter){0}, (Columns){0}, &cleanup->arena,
                   &plan, error));
    TRY(remove_dangling(cleanup, &plan, &partitions, &removed, error));
    return (metadata->format_version < 3 ? copy_files : copy_vectors)(cleanup, &plan, &removed,
                                                                      error);
}

/* Deletes that have outlived their data files are needed again after a rollback. */
static icepin_status check_descent(void *erasure, const LoadedTable *table, const Snapshot *head,
                                   icepin_error *error) {
    int64_t id = erasure_head(erasure)->id;
    for (size_t left = table->metadata.snapshot_count; head && left > 0; left--) {
        if (head->id == id || head->parent_id == id)
            return ICEPIN_OK;
        head = metadata_snapshot(&table->metadata, head->parent_id);
    }
    return FAIL(error, ICEPIN_CONFLICT, "another writer has changed the branch's history");
}

static icepin_status commit_cleanup(Cleanup *cleanup, icepin_error *error) {
    const TableState *first = cleanup->erasure->first;
    TableCommit commit = {.base = &cleanup->erasure->expiry.table,
                          .branch = first->ref,
                          .operation = OPERATION_REPLACE,
                          .added = BUFFER_ITEMS(&cleanup->added, NewFile),
                          .added_count = BUFFER_COUNT(&cleanup->added, NewFile),
                          .removed = BUFFER_ITEMS(&cleanup->removed, ContentFile),
                          .removed_count = BUFFER_COUNT(&cleanup->removed, ContentFile),
                          .drops_tombstones = true,
                          .inherits_properties = true,
                          .is_needed = true,
                          .check = cleanup->removed.size > 0 ? check_descent : NULL,
                          .check_state = cleanup->erasure};
    return table_commit(first->catalog, first->name, &commit, &(int64_t){0}, error);
}

static icepin_status clean_once(Erasure *erasure, unsigned traces, bool *is_done,
                                icepin_error *error) {
    Buffer empty = {.allocator = erasure->arena.allocator};
    Cleanup cleanup = {erasure, {empty.allocator}, empty, empty};
    icepin_status status;
    TRY_OR_DONE(error_before_commit(replace_position_deletes(&cleanup, traces, error), error));
    *is_done = cleanup.removed.size == 0 && !(traces & TRACE_TOMBSTONE);
    if (!*is_done)
        status = commit_cleanup(&cleanup, error);
done:
    if (status != ICEPIN_OK && status != ICEPIN_OUTCOME_UNKNOWN)
        for (size_t i = 0; i < BUFFER_COUNT(&cleanup.added, NewFile); i++)
            storage_discard(erasure->context, BUFFER_ITEMS(&cleanup.added, NewFile)[i].path);
    buffer_free(&cleanup.added);
    buffer_free(&cleanup.removed);
    arena_free(&cleanup.arena);
    return status;
}

icepin_status erase_from_head(Erasure *erasure, icepin_error *error) {
    bool is_done = false;
    for (int round = 0; !is_done && round < MOST_ROUNDS; round++) {
        TRY(erasure_look(erasure, error));
        unsigned traces = erasure_traces_of_head(erasure);
        if (traces & TRACE_DATA) /* A rival has written such rows again, as the check will tell. */
            break;
        icepin_status status =
            traces & TRACE_EQUALITY_DELETES
                ? icepin_table_convert_deletes(erasure->handle, NULL, NULL, error)
                : clean_once(erasure, traces, &is_done, error);
        if (status != ICEPIN_CONFLICT && status != ICEPIN_NOT_FOUND)
            TRY(status);
    }
    return ICEPIN_OK;
}
