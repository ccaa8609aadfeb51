#include "index/tracking.h"

#include <strings.h>

#include "column/key.h"
#include "index/search.h"
#include "scan/source.h"

enum {
    ID_LOCATION = 100,
    ID_FILE_FORMAT = 101,
    ID_RECORD_COUNT = 103,
    ID_FILE_SIZE = 104,
    ID_KEY_METADATA = 131,
    ID_CONTENT_STATS = 146,
    ID_TRANSFORM_MIN = 9600,
    ID_TRANSFORM_MAX = 9800,
    ID_FIRST_STATS = 10000,
    IDS_PER_STATS = 200,
    MOST_STATS_ID = (FIELD_ID_DELETE_POS - ID_FIRST_STATS) / IDS_PER_STATS - 2
};

/* The places of the columns, and of the members of content_stats. */
enum { LOCATION, FILE_FORMAT, RECORD_COUNT, FILE_SIZE, CONTENT_STATS, KEY_METADATA, COLUMN_COUNT };
enum { TRANSFORM_MIN, TRANSFORM_MAX, FIRST_KEY_STATS };

static icepin_status make_struct(const char *name, int32_t id, size_t child_count, Arena *arena,
                                 Field *out, icepin_error *error) {
    *out = (Field){.name = name,
                   .id = id,
                   .required = true,
                   .type.kind = TYPE_STRUCT,
                   .child_count = child_count};
    return ARENA_NEW(arena, out->children, child_count, error);
}

static icepin_status make_end(const char *name, int32_t id, Columns keys, Arena *arena, Field *out,
                              icepin_error *error) {
    TRY(make_struct(name, id, keys.count, arena, out, error));
    for (size_t i = 0; i < keys.count; i++)
        out->children[i] = (Field){.name = keys.items[i].field.name,
                                   .id = id + 1 + (int32_t)i,
                                   .type = keys.items[i].field.type};
    return ICEPIN_OK;
}

static icepin_status make_key_stats(const Field *key, Arena *arena, Field *out,
                                    icepin_error *error) {
    if (key->id > MOST_STATS_ID)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "column '%s' has the field ID %d, and one above %d cannot be indexed",
                    key->name, key->id, MOST_STATS_ID);
    int32_t id = ID_FIRST_STATS + IDS_PER_STATS * key->id;
    const char *name;
    TRY(arena_format(arena, &name, error, "%d", key->id));
    TRY(make_struct(name, id, 4, arena, out, error));
    out->children[0] = (Field){.name = "lower_bound", .id = id + 1, .type = key->type};
    out->children[1] = (Field){.name = "upper_bound", .id = id + 2, .type = key->type};
    out->children[2] = (Field){.name = "null_value_count", .id = id + 5, .type.kind = TYPE_INT64};
    out->children[3] = (Field){.name = "nan_value_count", .id = id + 6, .type.kind = TYPE_INT64};
    return ICEPIN_OK;
}

static icepin_status make_schema(Columns keys, Arena *arena, Field *out, icepin_error *error) {
    TRY(make_struct("", FIELD_ID_NONE, COLUMN_COUNT, arena, out, error));
    Field *columns = out->children, *stats = &columns[CONTENT_STATS];
    columns[LOCATION] = (Field){"location", ID_LOCATION, true, {TYPE_STRING}};
    columns[FILE_FORMAT] = (Field){"file_format", ID_FILE_FORMAT, true, {TYPE_STRING}};
    columns[RECORD_COUNT] = (Field){"record_count", ID_RECORD_COUNT, true, {TYPE_INT64}};
    columns[FILE_SIZE] = (Field){"file_size_in_bytes", ID_FILE_SIZE, true, {TYPE_INT64}};
    columns[KEY_METADATA] = (Field){"key_metadata", ID_KEY_METADATA, false, {TYPE_BINARY}};
    TRY(make_struct("content_stats", ID_CONTENT_STATS, FIRST_KEY_STATS + keys.count, arena, stats,
                    error));
    TRY(make_end("transform_min", ID_TRANSFORM_MIN, keys, arena, &stats->children[TRANSFORM_MIN],
                 error));
    TRY(make_end("transform_max", ID_TRANSFORM_MAX, keys, arena, &stats->children[TRANSFORM_MAX],
                 error));
    for (size_t i = 0; i < keys.count; i++)
        TRY(make_key_stats(&keys.items[i].field, arena, &stats->children[FIRST_KEY_STATS + i],
                           error));
    return ICEPIN_OK;
}

static icepin_status append_stats(Vector *stats, const LeafSummary *leaf, icepin_error *error) {
    Vector *members = stats->children;
    for (size_t i = 0; i + FIRST_KEY_STATS < stats->field->child_count; i++) {
        const KeySummary *key = &leaf->keys[i];
        Value values[] = {key->stats.lower,
                          key->stats.upper,
                          {.integer = key->stats.null_count},
                          {.integer = key->stats.nan_count}};
        TRY(vector_append_value(&members[TRANSFORM_MIN].children[i], key->first, 1, error));
        TRY(vector_append_value(&members[TRANSFORM_MAX].children[i], key->last, 1, error));
        for (size_t j = 0; j < COUNT_OF(values); j++)
            TRY(vector_append_value(&members[FIRST_KEY_STATS + i].children[j], values[j], 1,
                                    error));
    }
    for (size_t i = 0; i < stats->field->child_count; i++)
        TRY(vector_commit(&members[i], NULL, 1, error));
    return vector_commit(stats, NULL, 1, error);
}

static icepin_status append_leaf(Vector *rows, const LeafSummary *leaf, icepin_error *error) {
    Value values[COLUMN_COUNT] = {[LOCATION] = {.bytes = slice_of(leaf->file.location)},
                                  [FILE_FORMAT] = {.bytes = slice_of("parquet")},
                                  [RECORD_COUNT] = {.integer = (int64_t)leaf->entry_count},
                                  [FILE_SIZE] = {.integer = (int64_t)leaf->file.size},
                                  [KEY_METADATA] = {.is_null = true}};
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        TRY(i == CONTENT_STATS ? append_stats(&rows->children[i], leaf, error)
                               : vector_append_value(&rows->children[i], values[i], 1, error));
    return vector_commit(rows, NULL, 1, error);
}

icepin_status tracking_write(icepin_context *context, const char *folder, Columns keys,
                             const LeafSummary *leaves, size_t count, Arena *arena,
                             const char **location, icepin_error *error) {
    Field schema;
    Vector rows = {0};
    WrittenFile written;
    icepin_status status;
    TRY_OR_DONE(make_schema(keys, arena, &schema, error));
    TRY_OR_DONE(vector_bind(&rows, &schema, arena->allocator, error));
    for (size_t i = 0; i < count; i++)
        TRY_OR_DONE(append_leaf(&rows, &leaves[i], error));
    TRY_OR_DONE(index_file_write(context, folder, &(IndexFile){"tracking", &schema, &rows}, NULL,
                                 arena, &written, error));
    *location = written.location;
done:
    vector_free(&rows);
    return status;
}

typedef struct Loader {
    Io io;
    const char *location;
    Columns keys;
    Arena *arena;
    Buffer leaves;
    Buffer key;
} Loader;

/* What is read: the columns before content_stats, the first keys, the last keys, and key_metadata
 * if the file has it. */
static icepin_status choose_columns(const Loader *loader, const Source *source, Arena *arena,
                                    Columns *out, icepin_error *error) {
    Field *schema;
    Column *columns;
    size_t key_count = loader->keys.count, count = 0;
    TRY(ARENA_NEW(arena, schema, 1, error));
    TRY(make_schema(loader->keys, arena, schema, error));
    TRY(ARENA_NEW(arena, columns, COLUMN_COUNT + 2 * key_count, error));
    for (; count < CONTENT_STATS; count++)
        TRY(column_with_id(schema, schema->children[count].id, arena, &columns[count], error));
    for (int32_t end = ID_TRANSFORM_MIN; end <= ID_TRANSFORM_MAX;
         end += ID_TRANSFORM_MAX - ID_TRANSFORM_MIN)
        for (size_t i = 0; i < key_count; i++)
            TRY(column_with_id(schema, end + 1 + (int32_t)i, arena, &columns[count++], error));
    if (field_find_id(&source->schema, ID_KEY_METADATA, NULL))
        TRY(column_with_id(schema, ID_KEY_METADATA, arena, &columns[count++], error));
    *out = (Columns){columns, count};
    return ICEPIN_OK;
}

static icepin_status keep_key(Loader *loader, const Vector *columns, size_t row, Slice *out,
                              icepin_error *error) {
    buffer_clear(&loader->key);
    key_put_row(&loader->key, columns, loader->keys.count, row);
    TRY(buffer_status(&loader->key, error));
    out->size = loader->key.size;
    return ARENA_COPY(loader->arena, out->data, loader->key.data, out->size, error);
}

static icepin_status visit_leaves(void *state, const Vector *batch, uint64_t first_row,
                                  icepin_error *error) {
    (void)first_row;
    Loader *loader = state;
    const Vector *columns = batch->children, *firsts = columns + CONTENT_STATS,
                 *lasts = firsts + loader->keys.count;
    const Vector *key_metadata = lasts + loader->keys.count;
    if (key_metadata < columns + batch->field->child_count &&
        key_metadata->null_count < batch->length)
        return FAIL(error, ICEPIN_UNSUPPORTED, "encrypted leaves are not supported");
    for (size_t row = 0; row < batch->length; row++) {
        Slice path = vector_slice(&columns[LOCATION], row),
              format = vector_slice(&columns[FILE_FORMAT], row);
        if (format.size != strlen("parquet") ||
            strncasecmp((const char *)format.data, "parquet", format.size) != 0)
            return FAIL(error, ICEPIN_UNSUPPORTED, "leaves in the format '%.*s' are not supported",
                        SLICE_ARGS(format));
        TrackedLeaf leaf = {.size = (uint64_t)vector_get(&columns[FILE_SIZE], row).integer,
                            .entry_count =
                                (uint64_t)vector_get(&columns[RECORD_COUNT], row).integer};
        TRY(ARENA_COPY(loader->arena, leaf.path, path.data, path.size, error));
        TRY(keep_key(loader, firsts, row, &leaf.first, error));
        TRY(keep_key(loader, lasts, row, &leaf.last, error));
        if (leaf.entry_count > 0)
            TRY(buffer_append(&loader->leaves, &leaf, sizeof leaf, error));
    }
    return ICEPIN_OK;
}

static icepin_status prepare_search(Tracking *tracking, Arena *arena, icepin_error *error) {
    const TrackedLeaf *leaves = tracking->leaves;
    size_t count = tracking->leaf_count;
    TRY(ARENA_NEW(arena, tracking->last_words, count, error));
    tracking->shared = count ? slice_shared(leaves[0].first, leaves[count - 1].last) : 0;
    for (size_t i = 0; i < count; i++) {
        if (slice_compare(leaves[i].first, leaves[i].last) > 0 ||
            (i > 0 && slice_compare(leaves[i - 1].last, leaves[i].first) > 0))
            return FAIL(error, ICEPIN_CORRUPT, "its leaves are out of order");
        tracking->last_words[i] = key_word_at(leaves[i].last, tracking->shared);
    }
    return ICEPIN_OK;
}

static icepin_status load(void *state, Arena *arena, void **value, icepin_error *error) {
    Loader *loader = state;
    Source source = {0};
    Columns columns;
    Tracking *tracking;
    icepin_status status;
    loader->arena = arena;
    loader->leaves.allocator = loader->key.allocator = arena->allocator;
    TRY_OR_DONE(source_open(&source, loader->io, loader->location, CONTENT_PARQUET, error));
    TRY_OR_DONE(choose_columns(loader, &source, arena, &columns, error));
    TRY_OR_DONE(source_read_all(&source, columns, visit_leaves, loader, error));
    TRY_OR_DONE(ARENA_NEW(arena, tracking, 1, error));
    *value = tracking;
    tracking->size = source.parquet.input.size;
    tracking->leaf_count = BUFFER_COUNT(&loader->leaves, TrackedLeaf);
    TRY_OR_DONE(
        ARENA_COPY(arena, tracking->leaves, loader->leaves.data, tracking->leaf_count, error));
    status = prepare_search(tracking, arena, error);
done:
    source_close(&source);
    buffer_free(&loader->leaves);
    buffer_free(&loader->key);
    return error_in(status, loader->location, error);
}

icepin_status tracking_pin(Io io, const char *location, Columns keys, CacheEntry **pin,
                           const Tracking **out, icepin_error *error) {
    Loader loader = {.io = {io.context, io.counters, true}, .location = location, .keys = keys};
    TRY(cache_pin(&io.context->cache, (CacheKey){load, location, 0, columns_hash(keys)}, &loader,
                  pin, error));
    *out = cache_value(*pin);
    return ICEPIN_OK;
}

size_t tracking_find(const Tracking *tracking, Slice key) {
    const TrackedLeaf *leaves = tracking->leaves;
    if (tracking->leaf_count == 0)
        return 0;
    Slice shared = {leaves->first.data, tracking->shared};
    if (!search_has_prefix(key, shared))
        return slice_compare(key, shared) < 0 ? 0 : tracking->leaf_count;
    uint64_t word = key_word_at(key, shared.size);
    size_t low = search_words(tracking->last_words, 1, tracking->leaf_count, word);
    if (low == tracking->leaf_count || tracking->last_words[low] != word)
        return low;
    for (size_t high = tracking->leaf_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (slice_compare(leaves[middle].last, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
