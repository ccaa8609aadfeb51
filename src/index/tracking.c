#include "index/tracking.h"

#include <limits.h>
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

static icepin_status make_schema(const IndexShape *shape, Arena *arena, Field *out,
                                 icepin_error *error) {
    Columns keys = shape->keys;
    TRY(make_struct("", FIELD_ID_NONE, COLUMN_COUNT, arena, out, error));
    Field *columns = out->children, *stats = &columns[CONTENT_STATS];
    columns[LOCATION] = (Field){"location", ID_LOCATION, true, {TYPE_STRING}};
    columns[FILE_FORMAT] = (Field){"file_format", ID_FILE_FORMAT, true, {TYPE_STRING}};
    columns[RECORD_COUNT] = (Field){"record_count", ID_RECORD_COUNT, true, {TYPE_INT64}};
    columns[FILE_SIZE] = (Field){"file_size_in_bytes", ID_FILE_SIZE, true, {TYPE_INT64}};
    columns[KEY_METADATA] = (Field){"key_metadata", ID_KEY_METADATA, false, {TYPE_BINARY}};
    TRY(make_struct("content_stats", ID_CONTENT_STATS, FIRST_KEY_STATS + keys.count, arena, stats,
                    error));
    TRY(make_end("transform_min", ID_TRANSFORM_MIN, shape->order, arena,
                 &stats->children[TRANSFORM_MIN], error));
    TRY(make_end("transform_max", ID_TRANSFORM_MAX, shape->order, arena,
                 &stats->children[TRANSFORM_MAX], error));
    for (size_t i = 0; i < keys.count; i++)
        TRY(make_key_stats(&keys.items[i].field, arena, &stats->children[FIRST_KEY_STATS + i],
                           error));
    return ICEPIN_OK;
}

static Value count_value(int64_t count) {
    return count == COUNT_UNKNOWN ? NULL_VALUE : (Value){.integer = count};
}

static icepin_status append_stats(Vector *stats, const TrackedLeaf *leaf, icepin_error *error) {
    Vector *members = stats->children;
    size_t order_count = members[TRANSFORM_MIN].field->child_count,
           lead = order_count + FIRST_KEY_STATS - stats->field->child_count;
    Slice first = leaf->first, last = leaf->last;
    for (size_t i = 0; i < order_count; i++) {
        const ColumnStats *own = &leaf->stats[i];
        Value values[] = {own->lower, own->upper, count_value(own->null_count),
                          count_value(own->nan_count)};
        TRY(key_take(&first, &members[TRANSFORM_MIN].children[i], error));
        TRY(key_take(&last, &members[TRANSFORM_MAX].children[i], error));
        for (size_t j = 0; i >= lead && j < COUNT_OF(values); j++)
            TRY(vector_append_value(&members[FIRST_KEY_STATS + i - lead].children[j], values[j], 1,
                                    error));
    }
    for (size_t i = 0; i < stats->field->child_count; i++)
        TRY(vector_commit(&members[i], NULL, 1, error));
    return vector_commit(stats, NULL, 1, error);
}

static icepin_status append_leaf(Vector *rows, const TrackedLeaf *leaf, icepin_error *error) {
    Value values[COLUMN_COUNT] = {[LOCATION] = {.bytes = slice_of(leaf->path)},
                                  [FILE_FORMAT] = {.bytes = slice_of("parquet")},
                                  [RECORD_COUNT] = {.integer = (int64_t)leaf->entry_count},
                                  [FILE_SIZE] = {.integer = (int64_t)leaf->size},
                                  [KEY_METADATA] = {.is_null = true}};
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        TRY(i == CONTENT_STATS ? append_stats(&rows->children[i], leaf, error)
                               : vector_append_value(&rows->children[i], values[i], 1, error));
    return vector_commit(rows, NULL, 1, error);
}

icepin_status tracking_write(const IndexFolder *folder, const IndexShape *shape,
                             const TrackedLeaf *leaves, size_t count, Arena *arena,
                             WrittenFile *out, icepin_error *error) {
    enum { BATCH_BYTES = 1 << 20 };
    Field schema;
    SCOPED(vector_free) Vector rows = {0};
    SCOPED(index_file_free) IndexFile file = {0};
    TRY(make_schema(shape, arena, &schema, error));
    TRY(vector_bind(&rows, &schema, arena->allocator, error));
    /* The file is always read whole. */
    WriterColumn columns[COLUMN_COUNT];
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        columns[i] = (WriterColumn){.no_page_bounds = true};
    WriterOptions options = {.row_group_bytes = 8 * BATCH_BYTES, .columns = columns};
    TRY(index_file_start(&file, folder, "tracking", &schema, &options, arena, error));
    for (size_t i = 0; i < count; i++) {
        TRY(append_leaf(&rows, &leaves[i], error));
        if (i + 1 < count && vector_bytes(&rows) < BATCH_BYTES)
            continue;
        TRY(parquet_writer_write(file.writer, &rows, error));
        vector_clear(&rows);
    }
    return index_file_finish(&file, NULL, 0, out, error);
}

typedef struct TrackingLoader {
    Io io;
    const char *location;
    const IndexShape *shape;
    Arena *arena;
    Buffer leaves;
    Buffer key;
} TrackingLoader;

/* Another writer may leave these out: they then read as null. */
static void make_optional(Field *field) {
    field->required = false;
    for (size_t i = 0; i < field->child_count; i++)
        make_optional(&field->children[i]);
}

/* What is read, as whole top-level columns. The ends of each leaf must be there. */
static icepin_status choose_columns(const TrackingLoader *loader, const Source *source,
                                    Arena *arena, Columns *out, icepin_error *error) {
    Field *schema;
    TRY(ARENA_NEW(arena, schema, 1, error));
    TRY(make_schema(loader->shape, arena, schema, error));
    Field *stats = &schema->children[CONTENT_STATS];
    for (size_t i = 0; i < stats->child_count; i++) {
        const Field *member = &stats->children[i];
        if (i >= FIRST_KEY_STATS)
            make_optional(&stats->children[i]);
        for (size_t j = 0; i < FIRST_KEY_STATS && j < member->child_count; j++)
            if (!field_find_id(&source->schema, member->children[j].id, NULL))
                return FAIL(error, ICEPIN_CORRUPT, "%s lacks the field ID %d", member->name,
                            member->children[j].id);
    }
    TRY(columns_named(schema, NULL, 0, arena, out, error));
    out->count -= !field_find_id(&source->schema, ID_KEY_METADATA, NULL);
    return ICEPIN_OK;
}

static icepin_status keep_key(TrackingLoader *loader, const Vector *columns, size_t row, Slice *out,
                              icepin_error *error) {
    return key_keep_row(columns, loader->shape->order.count, row, &loader->key, loader->arena, out,
                        error);
}

static int64_t count_at(const Vector *counts, size_t row) {
    return vector_is_null(counts, row) ? COUNT_UNKNOWN : vector_get(counts, row).integer;
}

/* The transform value has no statistics of its own, but it ascends, and nulls come first. */
static icepin_status keep_stats(const TrackingLoader *loader, const Vector *members, size_t row,
                                TrackedLeaf *leaf, icepin_error *error) {
    const IndexShape *shape = loader->shape;
    size_t lead = index_shape_lead(shape);
    TRY(ARENA_NEW(loader->arena, leaf->stats, shape->order.count, error));
    for (size_t i = 0; i < shape->order.count; i++) {
        const Vector *own = i < lead ? NULL : members[FIRST_KEY_STATS + i - lead].children;
        Value first = vector_get(&members[TRANSFORM_MIN].children[i], row),
              last = vector_get(&members[TRANSFORM_MAX].children[i], row);
        ColumnStats *stats = &leaf->stats[i];
        *stats = own ? (ColumnStats){vector_get(&own[0], row), vector_get(&own[1], row), 0,
                                     count_at(&own[2], row), count_at(&own[3], row)}
                     : (ColumnStats){first, last, 0, COUNT_UNKNOWN, 0};
        stats->value_count = (int64_t)leaf->entry_count;
        if (i == 0 && (!first.is_null || last.is_null))
            stats->null_count = first.is_null ? stats->value_count : 0;
        TRY(value_keep(shape->order.items[i].field.type, &stats->lower, loader->arena, error));
        TRY(value_keep(shape->order.items[i].field.type, &stats->upper, loader->arena, error));
    }
    return ICEPIN_OK;
}

static bool is_format(Slice recorded, const char *name) {
    return recorded.size == strlen(name) &&
           strncasecmp((const char *)recorded.data, name, recorded.size) == 0;
}

static icepin_status keep_format(const TrackingLoader *loader, Slice recorded, TrackedLeaf *leaf,
                                 icepin_error *error) {
    leaf->format = is_format(recorded, "avro") ? CONTENT_AVRO : CONTENT_PARQUET;
    if (is_format(recorded, "orc"))
        return FAIL(error, ICEPIN_UNSUPPORTED, "the leaf %s is an ORC file, which is not supported",
                    leaf->path);
    if (leaf->format != CONTENT_AVRO && !is_format(recorded, "parquet"))
        return FAIL(error, ICEPIN_UNSUPPORTED, "the leaf %s is in the unsupported format '%.*s'",
                    leaf->path, SLICE_ARGS(recorded));
    if (leaf->format == CONTENT_AVRO && loader->io.is_sealed)
        return FAIL(error, ICEPIN_CORRUPT,
                    "the leaf %s is an Avro file, but this index has checksums, which only Parquet "
                    "leaves can hold",
                    leaf->path);
    return ICEPIN_OK;
}

static icepin_status visit_leaves(void *state, const Vector *batch, uint64_t first_row,
                                  icepin_error *error) {
    (void)first_row;
    TrackingLoader *loader = state;
    const Vector *columns = batch->children, *members = columns[CONTENT_STATS].children;
    if (batch->field->child_count > KEY_METADATA &&
        columns[KEY_METADATA].null_count < batch->length)
        return FAIL(error, ICEPIN_UNSUPPORTED, "encrypted leaves are not supported");
    for (size_t row = 0; row < batch->length; row++) {
        Slice path = vector_slice(&columns[LOCATION], row);
        TrackedLeaf leaf = {.size = (uint64_t)vector_get(&columns[FILE_SIZE], row).integer,
                            .entry_count =
                                (uint64_t)vector_get(&columns[RECORD_COUNT], row).integer};
        TRY(ARENA_COPY(loader->arena, leaf.path, path.data, path.size, error));
        TRY(keep_format(loader, vector_slice(&columns[FILE_FORMAT], row), &leaf, error));
        TRY(keep_key(loader, members[TRANSFORM_MIN].children, row, &leaf.first, error));
        TRY(keep_key(loader, members[TRANSFORM_MAX].children, row, &leaf.last, error));
        TRY(keep_stats(loader, members, row, &leaf, error));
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

icepin_status tracking_format(Io io, const char *location, ContentFormat *out,
                              icepin_error *error) {
    enum { TELLING_BYTES = 3 };
    *out = CONTENT_PARQUET;
    if (io.is_sealed)
        return ICEPIN_OK;
    SCOPED(input_close) Input input = {0};
    SCOPED(buffer_free) Buffer start = {.allocator = &io.context->allocator};
    TRY(input_open(io, location, &input, error));
    TRY(input_read(&input, 0, MIN(input.size, TELLING_BYTES), &start, error));
    if (slice_equal(buffer_slice(&start), slice_of("ORC")))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the tracking file %s is an ORC file, which is not supported", location);
    if (slice_equal(buffer_slice(&start), slice_of("Obj")))
        *out = CONTENT_AVRO;
    return ICEPIN_OK;
}

static icepin_status load(void *state, Arena *arena, void **value, icepin_error *error) {
    TrackingLoader *loader = state;
    SCOPED(source_close) Source source = {0};
    Columns columns;
    ContentFormat format;
    uint64_t row_count;
    Tracking *tracking;
    icepin_status status;
    loader->arena = arena;
    loader->leaves.allocator = loader->key.allocator = arena->allocator;
    TRY_OR_DONE(tracking_format(loader->io, loader->location, &format, error));
    TRY_OR_DONE(source_open(&source, loader->io, loader->location, format, error));
    TRY_OR_DONE(source.format->count_rows(&source, &row_count, error));
    /* Each leaf has a name of its own, which no compression gets below a bit. */
    if (row_count / CHAR_BIT > source_input(&source)->size)
        TRY_OR_DONE(
            FAIL(error, ICEPIN_CORRUPT, "it claims more leaves than a file of its size can list"));
    TRY_OR_DONE(choose_columns(loader, &source, arena, &columns, error));
    TRY_OR_DONE(source_read_all(&source, columns, visit_leaves, loader, error));
    TRY_OR_DONE(ARENA_NEW(arena, tracking, 1, error));
    *value = tracking;
    tracking->size = source_input(&source)->size;
    TRY_OR_DONE(BUFFER_KEEP(&loader->leaves, arena, tracking->leaves, tracking->leaf_count, error));
    status = prepare_search(tracking, arena, error);
done:
    buffer_free(&loader->leaves);
    buffer_free(&loader->key);
    return error_in(status, loader->location, error);
}

icepin_status tracking_pin(Io io, const char *location, const IndexShape *shape, CacheEntry **pin,
                           const Tracking **out, icepin_error *error) {
    TrackingLoader loader = {.io = {io.context, io.counters, true, .is_sealed = io.is_sealed,
                                    .tail_bytes = INDEX_TAIL_BYTES},
                             .location = location,
                             .shape = shape};
    TRY(cache_pin(&io.context->cache,
                  (CacheKey){load, location, io.is_sealed, columns_hash(shape->order)}, &loader,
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
    BISECT(low, tracking->leaf_count, middle, slice_compare(leaves[middle].last, key) < 0);
    return low;
}
