/* A column that was dropped and added again has a new ID, so no filter sees the values that files
 * still store under the old one. Whoever erases by its name means those too. */
#include "erase/erasure.h"
#include "iceberg/reachable.h"
#include "scan/source.h"

#define REMEDY                                                                                     \
    "it stores a dropped column with the name of one that chooses the rows; rewrite all files, "   \
    "as a compaction that is given an order does, expire the older snapshots, and erase again"

typedef struct NamesakeCheck {
    Erasure *erasure;
    Buffer ids; /* int32_t */
    Interner seen;
} NamesakeCheck;

static icepin_status find_ids(NamesakeCheck *check, const Column *column, icepin_error *error) {
    const TableMetadata *metadata = check->erasure->first->metadata;
    const char *name;
    TRY(field_path_name(column->schema, &column->path, &check->erasure->arena, &name, error));
    for (size_t i = 0; i < metadata->schema_count; i++) {
        const Field *old;
        if (field_find_name(&metadata->schemas[i].root, name, &old, &(FieldPath){0},
                            &(icepin_error){0}) == ICEPIN_OK &&
            !field_find_id(column->schema, old->id, NULL))
            buffer_put(&check->ids, &old->id, sizeof old->id);
    }
    return buffer_status(&check->ids, error);
}

static icepin_status check_file(void *state, FileRole role, const char *path, icepin_error *error) {
    NamesakeCheck *check = state;
    SCOPED(source_close) Source source = {0};
    size_t count = check->seen.count, number;
    Finding finding = FOUND_NOTHING;
    icepin_error failure;
    if (role != ROLE_CONTENT || text_ends_with(path, ".puffin"))
        return ICEPIN_OK;
    TRY(interner_add(&check->seen, slice_of(path), &number, error));
    if (number < count)
        return ICEPIN_OK;
    TRY(finding_of_failure(
        source_open(&source, check->erasure->evidence.matcher.spec.io, path,
                    text_ends_with(path, ".avro") ? CONTENT_AVRO : CONTENT_PARQUET, &failure),
        &failure, &finding, error));
    for (size_t i = 0; finding == FOUND_NOTHING && i < BUFFER_COUNT(&check->ids, int32_t); i++)
        if (field_find_id(&source.schema, BUFFER_ITEMS(&check->ids, int32_t)[i], NULL))
            finding = FOUND_ROWS;
    return finding_may_hold(finding)
               ? erasure_add_remnant(check->erasure, "dropped-column", path, REMEDY, error)
               : ICEPIN_OK;
}

static icepin_status check_all(NamesakeCheck *check, Reachability *reach, icepin_error *error) {
    const LoadedTable *table = &check->erasure->expiry.table;
    Columns columns = check->erasure->evidence.matcher.columns;
    for (size_t i = 0; i < columns.count; i++)
        TRY(find_ids(check, &columns.items[i], error));
    if (check->ids.size == 0)
        return ICEPIN_OK;
    TRY(reach_table(reach, table->location, table->json, error));
    return reach->unread.status == ICEPIN_OK ? ICEPIN_OK : error_copy(error, &reach->unread);
}

icepin_status erase_check_namesakes(Erasure *erasure, icepin_error *error) {
    const Allocator *allocator = erasure->arena.allocator;
    NamesakeCheck check = {erasure, {.allocator = allocator}, interner_make(allocator)};
    Reachability reach = {{erasure->context}, check_file, &check, interner_make(allocator)};
    icepin_status status = check_all(&check, &reach, error);
    interner_free(&reach.opened);
    interner_free(&check.seen);
    buffer_free(&check.ids);
    return status;
}
