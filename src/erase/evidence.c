#include "erase/evidence.h"

#include "column/computed.h"
#include "iceberg/deletion_vector.h"
#include "iceberg/snapshot_ids.h"
#include "scan/borrowed.h"

typedef struct Span {
    size_t start;
    size_t end;
} Span;

typedef struct Mention {
    size_t suspect;
    bool is_tombstone;
} Mention;

typedef struct KnownManifest {
    Span mentions;
    unsigned traces;
    bool is_listed; /* By a snapshot of the last review. */
} KnownManifest;

typedef struct KnownPuffin {
    const char **targets;
    size_t target_count;
    bool is_tainted;
} KnownPuffin;

icepin_status evidence_open(Evidence *evidence, const TableState *table, const RowSearch *search,
                            icepin_error *error) {
    const Allocator *allocator = &table->context->allocator;
    const Filter *filter = &search->filter;
    Buffer empty = {.allocator = allocator};
    const Field **fields;
    *evidence = (Evidence){.scope = {{table->context, .in_passing = true},
                                     table->metadata,
                                     table->schema,
                                     .reads_tombstones = true},
                           .arena.allocator = allocator,
                           .settled = INT64_MAX,
                           .suspect_keys = interner_make(allocator),
                           .suspects = empty,
                           .key = empty,
                           .puffin_paths = interner_make(allocator),
                           .puffins = empty,
                           .manifest_paths = interner_make(allocator),
                           .manifests = empty,
                           .mentions = empty,
                           .snapshot_ids = interner_make(allocator),
                           .snapshots = empty,
                           .members = empty};
    TRY(matcher_make(table, search, &evidence->arena, &evidence->matcher, error));
    TRY(file_filter_make(&evidence->scope, filter, &evidence->arena, &evidence->filter, error));
    TRY(ARENA_NEW(&evidence->arena, fields, filter->column_count, error));
    for (size_t i = 0; i < filter->column_count; i++)
        fields[i] = field_stored(&filter->columns[i].field);
    return manifest_reader_open(&evidence->scope, fields, filter->column_count, &evidence->reader,
                                error);
}

void evidence_close(Evidence *evidence) {
    manifest_reader_close(evidence->reader);
    interner_free(&evidence->suspect_keys);
    buffer_free(&evidence->suspects);
    buffer_free(&evidence->key);
    interner_free(&evidence->puffin_paths);
    buffer_free(&evidence->puffins);
    interner_free(&evidence->manifest_paths);
    buffer_free(&evidence->manifests);
    buffer_free(&evidence->mentions);
    interner_free(&evidence->snapshot_ids);
    buffer_free(&evidence->snapshots);
    buffer_free(&evidence->members);
    arena_free(&evidence->arena);
}

/* A table may have been given the folder of its originals as its location. */
bool evidence_is_foreign_path(const Evidence *evidence, const char *path) {
    const TableMetadata *metadata = evidence->scope.metadata;
    const char *folder = metadata_property(metadata, "write.data.path"),
               *rest = path_within(path, metadata->location);
    bool is_among_data = (rest && text_starts_with(rest + strspn(rest, "/"), "data/")) ||
                         (folder && path_within(path, folder));
    return borrowed_is_file(metadata, folder, path) || (metadata->name_mapping && !is_among_data);
}

bool evidence_is_imported(const Evidence *evidence, const ContentFile *file) {
    return file->content == CONTENT_DATA && evidence_is_foreign_path(evidence, file->path);
}

Suspect *evidence_find(const Evidence *evidence, const char *path) {
    size_t number;
    return interner_find(&evidence->suspect_keys, slice_of(path), &number)
               ? &BUFFER_ITEMS(&evidence->suspects, Suspect)[number]
               : NULL;
}

/* A footer that cannot be read may name anything. */
static icepin_status note_puffin(Evidence *evidence, const char *path, size_t *number,
                                 icepin_error *error) {
    KnownPuffin known = {0};
    Finding finding = FOUND_NOTHING;
    icepin_error failure;
    if (interner_find(&evidence->puffin_paths, slice_of(path), number))
        return ICEPIN_OK;
    TRY(finding_of_failure(deletion_vectors_targets(evidence->scope.io, path, &evidence->arena,
                                                    &known.targets, &known.target_count, &failure),
                           &failure, &finding, error));
    known.is_tainted = finding == FOUND_UNREADABLE;
    for (size_t i = 0; !known.is_tainted && i < known.target_count; i++)
        TRY(matcher_read_folders(&evidence->matcher, known.targets[i], &known.is_tainted, error));
    TRY(buffer_append(&evidence->puffins, &known, sizeof known, error));
    return interner_add(&evidence->puffin_paths, slice_of(path), number, error);
}

static bool judge_puffin(const Evidence *evidence, size_t number) {
    KnownPuffin *known = &BUFFER_ITEMS(&evidence->puffins, KnownPuffin)[number];
    for (size_t i = 0; !known->is_tainted && i < known->target_count; i++) {
        const Suspect *data = evidence_find(evidence, known->targets[i]);
        known->is_tainted = data && data->is_tainted && strchr(known->targets[i], '=') &&
                            !partition_spec_is_unpartitioned(data->file.spec);
    }
    return known->is_tainted;
}

icepin_status evidence_of_puffin(Evidence *evidence, const char *path, bool *out,
                                 icepin_error *error) {
    size_t number;
    TRY(note_puffin(evidence, path, &number, error));
    *out = judge_puffin(evidence, number);
    return ICEPIN_OK;
}

bool evidence_taints_puffin(const Evidence *evidence, const char *path) {
    size_t number;
    return interner_find(&evidence->puffin_paths, slice_of(path), &number) &&
           BUFFER_ITEMS(&evidence->puffins, KnownPuffin)[number].is_tainted;
}

/* The vectors of all partitions may share a file. */
static bool is_suspect(const Evidence *evidence, const ContentFile *file) {
    if (file->format == CONTENT_PUFFIN)
        return metadata_was_ever_partitioned(evidence->scope.metadata);
    return !file_filter_rules_out_partition(&evidence->filter, file) &&
           file_match_stats(evidence->filter.rows, file) != VERDICT_NONE;
}

static icepin_status add_suspect(Evidence *evidence, const ContentFile *file, size_t puffin,
                                 icepin_error *error) {
    ContentFile trimmed = *file;
    Suspect suspect = {.puffin = puffin};
    for (size_t i = 0; i < file->stats_count; i++)
        suspect.has_bounds |= !file->stats[i].lower.is_null;
    trimmed.stats_count = 0;
    TRY(content_file_keep(&trimmed, &evidence->arena, &suspect.file, error));
    return buffer_append(&evidence->suspects, &suspect, sizeof suspect, error);
}

static icepin_status note_entry(void *state, const ContentFile *file, icepin_error *error) {
    Evidence *evidence = state;
    size_t known = evidence->suspect_keys.count, puffin = 0;
    Mention mention = {.is_tombstone = file->is_tombstone};
    if (!is_suspect(evidence, file))
        return ICEPIN_OK;
    if (file->format == CONTENT_PUFFIN)
        TRY(note_puffin(evidence, file->location, &puffin, error));
    buffer_clear(&evidence->key);
    buffer_put_text(&evidence->key, file->path);
    if (file->format == CONTENT_PUFFIN)
        buffer_put(&evidence->key, &file->content_offset, sizeof file->content_offset);
    TRY(buffer_status(&evidence->key, error));
    TRY(interner_add(&evidence->suspect_keys, buffer_slice(&evidence->key), &mention.suspect,
                     error));
    if (mention.suspect == known)
        TRY(add_suspect(evidence, file, puffin, error));
    return buffer_append(&evidence->mentions, &mention, sizeof mention, error);
}

/* Each is read, since the summary of its partitions need not cover its tombstones. It counts as
 * known only after that. */
static icepin_status note_manifest(Evidence *evidence, const ManifestFile *manifest, size_t *number,
                                   icepin_error *error) {
    KnownManifest known = {{BUFFER_COUNT(&evidence->mentions, Mention)}};
    if (interner_find(&evidence->manifest_paths, slice_of(manifest->location), number))
        return ICEPIN_OK;
    TRY(manifest_read(evidence->reader, manifest, note_entry, evidence, error));
    known.mentions.end = BUFFER_COUNT(&evidence->mentions, Mention);
    TRY(buffer_append(&evidence->manifests, &known, sizeof known, error));
    return interner_add(&evidence->manifest_paths, slice_of(manifest->location), number, error);
}

static icepin_status note_snapshot(Evidence *evidence, const Snapshot *snapshot,
                                   icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = evidence->arena.allocator};
    Span members = {BUFFER_COUNT(&evidence->members, size_t)};
    ManifestList list;
    TRY(context_check_cancelled(evidence->scope.io.context, error));
    TRY(manifest_list_read(&evidence->scope, snapshot, &arena, &list, error));
    for (size_t i = 0, number; i < list.count; i++) {
        TRY(note_manifest(evidence, &list.manifests[i], &number, error));
        TRY(buffer_append(&evidence->members, &number, sizeof number, error));
    }
    members.end = members.start + list.count;
    TRY(buffer_append(&evidence->snapshots, &members, sizeof members, error));
    return snapshot_ids_add(&evidence->snapshot_ids, snapshot->id, error);
}

/* A deletion vector holds nothing but positions. */
static icepin_status read_suspect(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    Evidence *evidence = state;
    Suspect *suspect = &BUFFER_ITEMS(&evidence->suspects, Suspect)[evidence->read_count + item];
    if (suspect->file.format == CONTENT_PUFFIN)
        return ICEPIN_OK;
    return matcher_read(&evidence->matcher, &suspect->file,
                        suspect->file.content == CONTENT_DATA ? KIND_DATA : KIND_DELETES,
                        &suspect->finding, error);
}

static icepin_status read_suspects(Evidence *evidence, icepin_error *error) {
    size_t count = BUFFER_COUNT(&evidence->suspects, Suspect);
    TRY(pool_for_each(storage_pool(evidence->scope.io.context, evidence->scope.metadata->location),
                      count - evidence->read_count, read_suspect, evidence, error));
    evidence->read_count = count;
    return ICEPIN_OK;
}

static bool is_tainted_itself(const Evidence *evidence, const Suspect *suspect) {
    const ContentFile *file = &suspect->file;
    bool may_show_values = file->content != CONTENT_POSITION_DELETES || suspect->has_bounds;
    return suspect->is_condemned || finding_may_hold(suspect->finding) ||
           (suspect->finding == FOUND_NO_FILE && may_show_values &&
            file->sequence_number <= evidence->settled);
}

/* `earliest` is the least sequence number of a tainted data file. */
static bool is_tainted_by_data(const Evidence *evidence, const Suspect *suspect, int64_t earliest) {
    const ContentFile *file = &suspect->file;
    if (suspect->finding == FOUND_OTHER_COLUMNS && file->sequence_number >= earliest &&
        file->sequence_number <= evidence->settled)
        return true;
    if (file->format == CONTENT_PUFFIN &&
        BUFFER_ITEMS(&evidence->puffins, KnownPuffin)[suspect->puffin].is_tainted)
        return true;
    if (file->content != CONTENT_POSITION_DELETES || partition_spec_is_unpartitioned(file->spec))
        return false;
    const Suspect *data =
        file->referenced_data_file ? evidence_find(evidence, file->referenced_data_file) : NULL;
    return (data && data->is_tainted) ||
           file_match_stats(evidence->filter.rows, file) == VERDICT_ALL;
}

static void judge_suspects(const Evidence *evidence) {
    int64_t earliest = INT64_MAX;
    size_t count;
    Suspect *suspects = evidence_suspects(evidence, &count);
    for (size_t i = 0; i < count; i++) {
        suspects[i].is_tainted = is_tainted_itself(evidence, &suspects[i]);
        if (suspects[i].is_tainted && suspects[i].file.content == CONTENT_DATA)
            earliest = MIN(earliest, suspects[i].file.sequence_number);
    }
    for (size_t i = 0; i < evidence->puffin_paths.count; i++)
        judge_puffin(evidence, i);
    for (size_t i = 0; i < count; i++)
        if (suspects[i].file.content != CONTENT_DATA)
            suspects[i].is_tainted |= is_tainted_by_data(evidence, &suspects[i], earliest);
}

static void judge_manifest(const Evidence *evidence, KnownManifest *manifest) {
    manifest->traces = 0;
    for (size_t i = manifest->mentions.start; i < manifest->mentions.end; i++) {
        Mention mention = BUFFER_ITEMS(&evidence->mentions, Mention)[i];
        Suspect *suspect = &BUFFER_ITEMS(&evidence->suspects, Suspect)[mention.suspect];
        suspect->is_live |= manifest->is_listed && !mention.is_tombstone;
        if (!suspect->is_tainted)
            continue;
        manifest->traces |= mention.is_tombstone ? TRACE_TOMBSTONE : 1U << suspect->file.content;
        if (finding_may_hold(suspect->finding) && evidence_is_imported(evidence, &suspect->file))
            manifest->traces |= TRACE_IMPORTED;
    }
}

static Span members_of(const Evidence *evidence, const Snapshot *snapshot) {
    size_t number;
    return snapshot && snapshot_ids_find(&evidence->snapshot_ids, snapshot->id, &number)
               ? BUFFER_ITEMS(&evidence->snapshots, Span)[number]
               : (Span){0};
}

static KnownManifest *member_at(const Evidence *evidence, size_t place) {
    return &BUFFER_ITEMS(&evidence->manifests,
                         KnownManifest)[BUFFER_ITEMS(&evidence->members, size_t)[place]];
}

static void judge_manifests(const Evidence *evidence, const TableMetadata *metadata) {
    KnownManifest *manifests = BUFFER_ITEMS(&evidence->manifests, KnownManifest);
    for (size_t i = 0; i < BUFFER_COUNT(&evidence->suspects, Suspect); i++)
        BUFFER_ITEMS(&evidence->suspects, Suspect)[i].is_live = false;
    for (size_t i = 0; i < evidence->manifest_paths.count; i++)
        manifests[i].is_listed = false;
    for (size_t i = 0; i < metadata->snapshot_count; i++)
        for (Span span = members_of(evidence, &metadata->snapshots[i]); span.start < span.end;)
            member_at(evidence, span.start++)->is_listed = true;
    for (size_t i = 0; i < evidence->manifest_paths.count; i++)
        judge_manifest(evidence, &manifests[i]);
}

icepin_status evidence_review(Evidence *evidence, const TableMetadata *metadata,
                              icepin_error *error) {
    for (size_t i = 0; i < metadata->snapshot_count; i++)
        if (!snapshot_ids_have(&evidence->snapshot_ids, metadata->snapshots[i].id))
            TRY(note_snapshot(evidence, &metadata->snapshots[i], error));
    TRY(read_suspects(evidence, error));
    judge_suspects(evidence);
    judge_manifests(evidence, metadata);
    return ICEPIN_OK;
}

unsigned evidence_of_snapshot(const Evidence *evidence, const Snapshot *snapshot) {
    unsigned traces = 0;
    for (Span span = members_of(evidence, snapshot); span.start < span.end;)
        traces |= member_at(evidence, span.start++)->traces;
    return traces;
}

/* No commit can remove a file that no snapshot has, or keep one that is gone. */
static icepin_status is_impossible(const Evidence *evidence, Mention mention, bool *out,
                                   icepin_error *error) {
    const Suspect *suspect = &BUFFER_ITEMS(&evidence->suspects, Suspect)[mention.suspect];
    icepin_error failure;
    Finding finding = FOUND_NOTHING;
    *out = suspect->is_tainted && !suspect->is_live;
    if (!*out || mention.is_tombstone)
        return ICEPIN_OK;
    TRY(finding_of_failure(
        storage_stat(evidence->scope.io, suspect->file.location, &(icepin_file_info){0}, &failure),
        &failure, &finding, error));
    *out = finding == FOUND_NO_FILE;
    return ICEPIN_OK;
}

icepin_status evidence_of_stray(Evidence *evidence, const ManifestFile *manifest, unsigned *traces,
                                bool *is_stale, icepin_error *error) {
    size_t number;
    TRY(note_manifest(evidence, manifest, &number, error));
    if (evidence->read_count < evidence->suspect_keys.count) {
        TRY(read_suspects(evidence, error));
        judge_suspects(evidence);
    }
    KnownManifest *known = &BUFFER_ITEMS(&evidence->manifests, KnownManifest)[number];
    judge_manifest(evidence, known);
    *traces = known->traces;
    *is_stale = false;
    for (size_t i = known->mentions.start; !*is_stale && i < known->mentions.end; i++)
        TRY(is_impossible(evidence, BUFFER_ITEMS(&evidence->mentions, Mention)[i], is_stale,
                          error));
    return ICEPIN_OK;
}
