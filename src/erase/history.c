/* Removing the snapshots that bear a trace, and naming those that must stay. */
#include <inttypes.h>

#include "erase/erasure.h"
#include "iceberg/snapshot_ids.h"

#define AGAIN ", and erase again"

typedef enum Fate {
    FATE_CLEAN,
    FATE_REMOVED,
    FATE_SEVERED,  /* It is clean, but goes too, since no branch leads back to it any more. */
    FATE_HEAD,     /* Of a branch or a tag. */
    FATE_STAGED,   /* It may hold rows that are nowhere else. */
    FATE_RETAINED, /* For the sake of another remnant. */
} Fate;

typedef struct Fates {
    const Erasure *erasure;
    const TableMetadata *metadata;
    Interner ids;
    Fate *items; /* For each snapshot. */
    bool *is_on_branch;
} Fates;

static bool is_leaving(Fate fate) {
    return fate == FATE_REMOVED || fate == FATE_SEVERED;
}

static bool step_to_parent(const Fates *fates, size_t *at) {
    const Snapshot *snapshot = &fates->metadata->snapshots[*at];
    return snapshot->parent_id != snapshot->id &&
           snapshot_ids_find(&fates->ids, snapshot->parent_id, at);
}

static void visit_refs(Fates *fates, void (*visit)(Fates *, const SnapshotRef *)) {
    const TableMetadata *metadata = fates->metadata;
    for (size_t i = 0; i < metadata->ref_count; i++)
        visit(fates, &metadata->refs[i]);
    if (metadata->current_snapshot) /* Old metadata has no refs. */
        visit(fates, &(SnapshotRef){"main", metadata->current_snapshot->id, true});
}

/* A branch that still has the rows keeps its history until they are erased there too. */
static void follow_ref(Fates *fates, const SnapshotRef *ref) {
    bool is_own = strcmp(ref->name, erasure_branch(fates->erasure)) == 0;
    size_t at;
    if (!snapshot_ids_find(&fates->ids, ref->snapshot_id, &at))
        return;
    bool retains = !is_own && fates->items[at] != FATE_CLEAN;
    if (fates->items[at] != FATE_CLEAN && !(is_own && fates->erasure->dry_run))
        fates->items[at] = FATE_HEAD;
    for (size_t left = fates->ids.count; ref->is_branch && left > 0; left--) {
        fates->is_on_branch[at] = true;
        if (retains && fates->items[at] == FATE_REMOVED)
            fates->items[at] = FATE_RETAINED;
        if (!step_to_parent(fates, &at))
            break;
    }
}

/* Publishing it either moves a branch to it, or makes a copy that names it. */
static bool is_staged(const json_t *snapshots, size_t place) {
    const char *id = json_text(json_member(json_array_get(snapshots, place), "summary"), "wap.id");
    for (size_t i = 0; id && i < json_array_size(snapshots); i++)
        if (texts_equal(id, json_text(json_member(json_array_get(snapshots, i), "summary"),
                                      "published-wap-id")))
            return false;
    return id != NULL;
}

/* Only a manifest knows of a file that was imported in place. So that the next erasure finds such a
 * file too, a snapshot with its tombstone stays until the file is gone. */
static bool recalls_import(unsigned traces) {
    return (traces & (TRACE_IMPORTED | TRACE_DATA)) == TRACE_IMPORTED;
}

static void keep_special(Fates *fates, const json_t *snapshots) {
    const Evidence *evidence = &fates->erasure->evidence;
    for (size_t i = 0; i < fates->metadata->snapshot_count; i++) {
        if (fates->items[i] != FATE_REMOVED)
            continue;
        if (!fates->is_on_branch[i] && is_staged(snapshots, i))
            fates->items[i] = FATE_STAGED;
        else if (fates->erasure->expiry.keeps_files ||
                 recalls_import(evidence_of_snapshot(evidence, &fates->metadata->snapshots[i])))
            fates->items[i] = FATE_RETAINED;
    }
}

/* A tag holds its snapshot, and a branch its ancestors down to the first that is removed. A dry run
 * lacks the commits that will cut the erasure's own branch off from a head with a trace. */
static void hold_for_ref(Fates *fates, const SnapshotRef *ref) {
    size_t at;
    if (!snapshot_ids_find(&fates->ids, ref->snapshot_id, &at) ||
        (fates->erasure->dry_run && strcmp(ref->name, erasure_branch(fates->erasure)) == 0 &&
         erasure_traces_of_head(fates->erasure)))
        return;
    for (size_t left = fates->ids.count; left > 0 && fates->items[at] != FATE_REMOVED; left--) {
        if (fates->items[at] == FATE_SEVERED)
            fates->items[at] = FATE_CLEAN;
        if (!ref->is_branch || !step_to_parent(fates, &at))
            break;
    }
}

/* Iceberg's Java library before 1.10 takes a snapshot that is no ancestor of the branch for one
 * that was rolled back. Its expiry then deletes the files which that snapshot added, though they
 * are live. */
static void sever_ancestors(Fates *fates, const json_t *snapshots) {
    for (size_t i = 0; i < fates->metadata->snapshot_count; i++) {
        if (fates->items[i] == FATE_CLEAN || fates->items[i] == FATE_SEVERED)
            continue;
        for (size_t at = i; step_to_parent(fates, &at) && fates->items[at] == FATE_CLEAN &&
                            (fates->is_on_branch[at] || !is_staged(snapshots, at));)
            fates->items[at] = FATE_SEVERED;
    }
    visit_refs(fates, hold_for_ref);
}

/* The evidence has been reviewed for this state of the table. */
static icepin_status decide_fates(const Erasure *erasure, const LoadedTable *table, Arena *arena,
                                  Fate **out, icepin_error *error) {
    const TableMetadata *metadata = &table->metadata;
    const json_t *snapshots = json_member(table->json, "snapshots");
    SCOPED(interner_free) Interner ids = interner_make(arena->allocator);
    TRY(snapshot_ids_number(&ids, metadata, error));
    Fates fates = {erasure, metadata, ids};
    TRY(ARENA_NEW(arena, fates.items, metadata->snapshot_count, error));
    TRY(ARENA_NEW(arena, fates.is_on_branch, metadata->snapshot_count, error));
    for (size_t i = 0; i < metadata->snapshot_count; i++)
        if (evidence_of_snapshot(&erasure->evidence, &metadata->snapshots[i]))
            fates.items[i] = FATE_REMOVED;
    visit_refs(&fates, follow_ref);
    keep_special(&fates, snapshots);
    if (!erasure->expiry.keeps_files)
        sever_ancestors(&fates, snapshots);
    *out = fates.items;
    return ICEPIN_OK;
}

static void count_removed(const TableMetadata *metadata, const Fate *fates,
                          icepin_erase_report *report) {
    report->snapshots_kept = metadata->snapshot_count;
    for (size_t i = 0; i < metadata->snapshot_count; i++) {
        int64_t time = metadata->snapshots[i].timestamp_ms;
        if (!is_leaving(fates[i]))
            continue;
        bool is_first = report->snapshots_removed++ == 0;
        report->first_removed_ms = is_first ? time : MIN(report->first_removed_ms, time);
        report->last_removed_ms = MAX(report->last_removed_ms, time);
        report->snapshots_kept--;
    }
}

typedef struct Choice {
    Erasure *erasure;
    icepin_erase_report report; /* As it will be after the commit. */
} Choice;

static bool has_partition_statistics(const LoadedTable *table, int64_t snapshot_id) {
    const json_t *list = json_member(table->json, "partition-statistics");
    for (size_t i = 0; i < json_array_size(list); i++)
        if (snapshot_id_in(json_array_get(list, i)) == snapshot_id)
            return true;
    return false;
}

/* Engines add to the statistics of an earlier snapshot, so later ones may tell of the rows too.
 * Those of partitions have plain values, which may be of snapshots that are long gone. */
static icepin_status choose_traced(void *state, const LoadedTable *table, Arena *arena,
                                   Removal removal, icepin_error *error) {
    Choice *choice = state;
    Erasure *erasure = choice->erasure;
    const TableMetadata *metadata = &table->metadata;
    int64_t first = INT64_MAX;
    Fate *fates;
    TRY(evidence_review(&erasure->evidence, metadata, error));
    TRY(decide_fates(erasure, table, arena, &fates, error));
    for (size_t i = 0; i < metadata->snapshot_count; i++) {
        removal.snapshots[i] = is_leaving(fates[i]);
        if (fates[i] == FATE_REMOVED)
            first = MIN(first, metadata->snapshots[i].sequence_number);
    }
    for (size_t i = 0; i < metadata->snapshot_count; i++)
        removal.statistics[i] = metadata->snapshots[i].sequence_number >= first ||
                                has_partition_statistics(table, metadata->snapshots[i].id);
    choice->report = erasure->report;
    count_removed(metadata, fates, &choice->report);
    return ICEPIN_OK;
}

icepin_status erase_from_history(Erasure *erasure, icepin_error *error) {
    Expiry *expiry = &erasure->expiry;
    Choice choice = {erasure};
    if (expiry->keeps_files)
        return ICEPIN_OK;
    TRY(erasure_look(erasure, error));
    TRY(expiry_commit(expiry, choose_traced, &choice, error));
    erasure->report = choice.report;
    TRY(erasure_plan_sweep(erasure, STRAYS_NONE, error));
    return expiry_finish(expiry, error);
}

static const char *remedy_for_head(const Erasure *erasure, const SnapshotRef *ref,
                                   unsigned traces) {
    if (!ref->is_branch)
        return "drop the tag" AGAIN;
    if (strcmp(ref->name, erasure_branch(erasure)) != 0)
        return "erase the rows on that branch too, or drop it" AGAIN;
    if (traces & TRACE_POSITION_DELETES && !(traces & TRACE_DATA))
        return "compact the table, since its position deletes of format version 2 carry the "
               "rows" AGAIN;
    return "stop the writer that has added such rows since" AGAIN;
}

static icepin_status name_ref(Erasure *erasure, const SnapshotRef *ref, icepin_error *error) {
    const Snapshot *head = metadata_snapshot(&erasure->expiry.table.metadata, ref->snapshot_id);
    unsigned traces = evidence_of_snapshot(&erasure->evidence, head);
    const char *place;
    if (!traces || (erasure->dry_run && strcmp(ref->name, erasure_branch(erasure)) == 0))
        return ICEPIN_OK;
    TRY(arena_format(&erasure->arena, &place, error, "the %s '%s'",
                     ref->is_branch ? "branch" : "tag", ref->name));
    return erasure_add_remnant(erasure, "snapshots", place, remedy_for_head(erasure, ref, traces),
                               error);
}

static const char *remedy_for_kept_files(const Erasure *erasure) {
    return reach_may_collect(erasure->expiry.table.json)
               ? "change the setting that forbids deleting files" AGAIN
               : "set the table's property gc.enabled to true, which is false" AGAIN;
}

/* These are the files that choose_traced would remove unread. */
static icepin_status name_partition_statistics(Erasure *erasure, icepin_error *error) {
    const json_t *list = json_member(erasure->expiry.table.json, "partition-statistics");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *path = json_text(json_array_get(list, i), "statistics-path");
        if (path)
            TRY(erasure_add_remnant(erasure, "statistics", path, remedy_for_kept_files(erasure),
                                    error));
    }
    return ICEPIN_OK;
}

static icepin_status name_snapshots(Erasure *erasure, const Fate *fates, icepin_error *error) {
    const TableMetadata *metadata = &erasure->expiry.table.metadata;
    const char *place;
    size_t older = 0;
    for (size_t i = 0; i < metadata->snapshot_count; i++) {
        older += fates[i] == FATE_RETAINED || (fates[i] == FATE_REMOVED && !erasure->dry_run);
        if (fates[i] != FATE_STAGED)
            continue;
        TRY(arena_format(&erasure->arena, &place, error, "the staged snapshot %" PRId64,
                         metadata->snapshots[i].id));
        TRY(erasure_add_remnant(erasure, "snapshots", place, "publish or expire it" AGAIN, error));
    }
    if (older == 0)
        return ICEPIN_OK;
    TRY(arena_format(&erasure->arena, &place, error, "%zu older snapshot%s", older,
                     older == 1 ? "" : "s"));
    return erasure_add_remnant(erasure, "snapshots", place,
                               erasure->expiry.keeps_files
                                   ? remedy_for_kept_files(erasure)
                                   : "first deal with the other places that are listed" AGAIN,
                               error);
}

icepin_status erase_check_history(Erasure *erasure, icepin_error *error) {
    const LoadedTable *table = &erasure->expiry.table;
    const TableMetadata *metadata = &table->metadata;
    Fate *fates;
    TRY(erasure_look(erasure, error));
    TRY(decide_fates(erasure, table, &erasure->arena, &fates, error));
    const Snapshot *head = erasure_head(erasure);
    erasure->report.snapshot_id = head ? head->id : 0;
    erasure->report.snapshots_kept = metadata->snapshot_count;
    if (erasure->dry_run)
        count_removed(metadata, fates, &erasure->report);
    for (size_t i = 0; i < metadata->ref_count; i++)
        TRY(name_ref(erasure, &metadata->refs[i], error));
    if (metadata->current_snapshot && !json_member(json_member(table->json, "refs"), "main"))
        TRY(name_ref(erasure, &(SnapshotRef){"main", metadata->current_snapshot->id, true}, error));
    TRY(name_snapshots(erasure, fates, error));
    return erasure->expiry.keeps_files ? name_partition_statistics(erasure, error) : ICEPIN_OK;
}
