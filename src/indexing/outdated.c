#include "indexing/outdated.h"

#include "base/clock.h"
#include "iceberg/manifest.h"
#include "index/coverage_format.h"
#include "index/settings.h"

typedef struct CurrentFile {
    int64_t sequence_number;
    int64_t digest;
} CurrentFile;

/* The table's snapshots are read only as far as a question needs: first the current one, which has
 * most files, and then the others from the oldest, which has most of the rest. */
typedef struct Search {
    const IndexView *view;
    const TableMetadata *table;
    ManifestScope scope;
    int64_t now_ms;
    int64_t least_age_ms;
    ManifestReader *reader;
    size_t snapshots_read;
    Interner manifests;
    Interner files;
    Buffer current_files;
} Search;

static void search_free(Search *search) {
    manifest_reader_close(search->reader);
    interner_free(&search->manifests);
    interner_free(&search->files);
    buffer_free(&search->current_files);
}

static icepin_status tolerate(icepin_status status, const icepin_error *failure,
                              icepin_error *error) {
    return status == ICEPIN_OK || index_failure_is_own(status) ? ICEPIN_OK
                                                               : error_copy(error, failure);
}

static icepin_status note_file(void *state, const ContentFile *file, icepin_error *error) {
    Search *search = state;
    if (search->snapshots_read == 0 && file->content == CONTENT_DATA) {
        CurrentFile current = {file->sequence_number, model_origin_digest(file->path)};
        TRY(buffer_append(&search->current_files, &current, sizeof current, error));
    }
    return interner_add(&search->files, slice_of(file->path), &(size_t){0}, error);
}

static icepin_status read_snapshot(Search *search, const Snapshot *snapshot, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = &search->scope.io.context->allocator};
    ManifestList list;
    TRY(context_check_cancelled(search->scope.io.context, error));
    if (!search->reader)
        TRY(manifest_reader_open(&search->scope, NULL, 0, &search->reader, error));
    TRY(manifest_list_read(&search->scope, snapshot, &arena, &list, error));
    for (size_t i = 0; i < list.count; i++) {
        size_t known = search->manifests.count, number;
        TRY(interner_add(&search->manifests, slice_of(list.manifests[i].location), &number, error));
        if (number == known)
            TRY(manifest_read(search->reader, &list.manifests[i], note_file, search, error));
    }
    return ICEPIN_OK;
}

static icepin_status read_next_snapshot(Search *search, icepin_error *error) {
    const TableMetadata *table = search->table;
    size_t place = search->snapshots_read;
    icepin_error failure;
    icepin_status status = read_snapshot(
        search, place == 0 ? table->current_snapshot : &table->snapshots[place - 1], &failure);
    search->snapshots_read++;
    return tolerate(status, &failure, error);
}

/* Sets `*has_dropped` if no snapshot has the file, unless it is set already. */
static icepin_status look_for(Search *search, Slice path, bool *has_dropped, icepin_error *error) {
    while (!*has_dropped && !interner_find(&search->files, path, &(size_t){0})) {
        *has_dropped = search->snapshots_read > search->table->snapshot_count;
        if (!*has_dropped)
            TRY(read_next_snapshot(search, error));
    }
    return ICEPIN_OK;
}

/* A coverage names those of all partitions, and a path may spell its partition's values. */
static icepin_status look_for_equality_deletes(Search *search, const Coverage *coverage,
                                               bool *has_dropped, icepin_error *error) {
    SCOPED(source_close) Source source = {0};
    SCOPED(cursor_free) Cursor cursor = {0};
    Column column = coverage_column(COVERAGE_EQUALITY_DELETES);
    TRY(coverage_open(coverage, search->scope.io, &source, error));
    TRY(cursor_start(&cursor, &source, (Columns){&column, 1}, NULL, ACCESS_STREAM, error));
    TRY(cursor_read(&cursor, (RowRanges){&(RowRange){0, 1}, 1}, error));
    const Vector *names = cursor.batch.children->children;
    for (size_t i = 0; i < names->length; i++)
        TRY(look_for(search, coverage_equality_delete_path(vector_slice(names, i)), has_dropped,
                     error));
    return ICEPIN_OK;
}

static icepin_status look_for_covered(Search *search, const IndexPart *part, Arena *arena,
                                      bool *has_dropped, icepin_error *error) {
    const IndexView *view = search->view;
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    icepin_path_mapping move = {view->metadata.location};
    const Coverage *coverage;
    const char *location;
    TRY(index_store_folder(&view->table->indexes, &view->ref, arena, &move.to, error));
    TRY(path_map_apply((PathMap){&move, 1}, part->coverage_file, arena, &location, error));
    TRY(coverage_pin(index_part_io(part, search->scope.io), location, &pin, &coverage, error));
    for (size_t i = 0; i < coverage->paths.count; i++)
        TRY(look_for(search, interner_get(&coverage->paths, i), has_dropped, error));
    if (*has_dropped || coverage->paths.count == 0 || !metadata_was_ever_partitioned(search->table))
        return ICEPIN_OK;
    return look_for_equality_deletes(search, coverage, has_dropped, error);
}

/* A time far in the future is a wrong clock's, and must not put the question off for ever. */
static bool is_old(const Search *search, int64_t timestamp_ms) {
    return search->least_age_ms == 0 || timestamp_ms <= search->now_ms - search->least_age_ms ||
           timestamp_ms >= search->now_ms + search->least_age_ms;
}

/* Such a part is only unlisted, which costs nothing, so it need not wait. */
static bool is_spare_snapshot(const IndexView *view, const IndexPart *part) {
    return !part->is_layer && view->part_count > 0 && !view->parts->part->is_layer &&
           view->parts->part != part;
}

static icepin_status examine_entries(Search *search, const IndexPart *part, Arena *arena, bool *out,
                                     icepin_error *error) {
    icepin_error failure;
    *out = false;
    if (!(is_old(search, part->timestamp_ms) || is_spare_snapshot(search->view, part)) ||
        metadata_snapshot(search->table, part->source_snapshot_id))
        return ICEPIN_OK;
    icepin_status status = part->coverage_file
                               ? look_for_covered(search, part, arena, out, &failure)
                               : ICEPIN_NOT_FOUND;
    *out = *out || status != ICEPIN_OK;
    return tolerate(status, &failure, error);
}

/* Without the snapshot that it was made from, a model is good while the current one has all of
 * those files. */
static icepin_status examine_model(Search *search, const IndexPart *part, bool *out,
                                   icepin_error *error) {
    const ModelOrigin *origin = &part->model_origin;
    int64_t digest = 0;
    *out = false;
    if (!index_part_has_model(part) || !is_old(search, origin->timestamp_ms) ||
        metadata_snapshot(search->table, origin->snapshot_id))
        return ICEPIN_OK;
    if (search->snapshots_read == 0)
        TRY(read_next_snapshot(search, error));
    const CurrentFile *files = BUFFER_ITEMS(&search->current_files, CurrentFile);
    for (size_t i = 0; i < BUFFER_COUNT(&search->current_files, CurrentFile); i++)
        digest += files[i].sequence_number <= origin->sequence_number ? files[i].digest : 0;
    *out = digest != origin->digest;
    return ICEPIN_OK;
}

/* It was built from a commit that this state of the table has yet to see. */
static bool is_ahead(const Search *search, const IndexPart *part) {
    return part->sequence_number != INT64_MAX &&
           part->sequence_number > search->table->last_sequence_number;
}

icepin_status outdated_find(const IndexView *view, uint64_t most_seconds, Arena *arena,
                            OutdatedParts *out, icepin_error *error) {
    const IndexMetadata *metadata = &view->metadata;
    IndexSettings settings;
    *out = (OutdatedParts){0};
    TRY(index_settings_read(metadata, &settings, error));
    SCOPED(search_free)
    Search search = {.view = view,
                     .table = view->table->metadata,
                     .scope = table_scope(view->table, (Io){view->table->context}),
                     .now_ms = clock_now_ms(),
                     .least_age_ms = (int64_t)MIN(settings.forget_seconds, most_seconds) * 1000,
                     .manifests = interner_make(arena->allocator),
                     .files = interner_make(arena->allocator),
                     .current_files.allocator = arena->allocator};
    TRY(ARENA_NEW(arena, out->ids, index_part_count(metadata), error));
    TRY(ARENA_NEW(arena, out->has_outdated_model, index_part_count(metadata), error));
    for (size_t i = 0; i < index_part_count(metadata); i++) {
        const IndexPart *part = index_part_at(metadata, i);
        bool is_outdated;
        if (is_ahead(&search, part))
            continue;
        TRY(examine_model(&search, part, &is_outdated, error));
        out->has_outdated_model[out->count] = is_outdated;
        if (!is_outdated)
            TRY(examine_entries(&search, part, arena, &is_outdated, error));
        if (is_outdated)
            out->ids[out->count++] = part->id;
    }
    return ICEPIN_OK;
}
