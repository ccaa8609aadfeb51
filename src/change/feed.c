#include "change/feed.h"

#include <inttypes.h>

#include "change/delete_marker.h"
#include "change/text_order.h"
#include "column/convert.h"
#include "column/format.h"
#include "column/meaning.h"
#include "query/key_stream.h"
#include "text/debezium.h"

/* The members of an event that tell its table. */
static const char *const origin_names[] = {
    DEBEZIUM_SOURCE_PREFIX "db", DEBEZIUM_SOURCE_PREFIX "schema", DEBEZIUM_SOURCE_PREFIX "table"};

typedef struct FeedReader {
    Feed *feed;
    Edit *edit;
    Arena arena;
    RowStream *stream;
    const icepin_upsert_options *options;
    bool has_envelope;
    bool is_partial;
    const Field *marks;                   /* With an envelope, TEXT_GIVEN_COLUMN. */
    Slice origin[COUNT_OF(origin_names)]; /* Of the first event that tells. */
    uint64_t count;

    Columns keys;       /* The table's. */
    Columns given_keys; /* The rest are the stream's. */
    Columns given_order;
    Columns marker_column; /* At most one. */
    DeleteMarker marker;
    Buffer key_values; /* Row after row, in the table's types. */

    Field stored; /* The stream's columns without those that only steer. */
    size_t *stored_places;
    Vector picked;
    Buffer picks;
    Conformer conformer;
} FeedReader;

static const Vector *column_in(const Vector *batch, const Column *column) {
    for (size_t i = 0; i < column->path.depth; i++)
        batch = &batch->children[column->path.steps[i]];
    return batch;
}

static icepin_status find_given(FeedReader *reader, const char *const *names, size_t count,
                                Columns *out, icepin_error *error) {
    if (count == 0)
        return ICEPIN_OK;
    TRY(error_in(columns_named(&reader->stream->schema, names, count, &reader->arena, out, error),
                 "the rows", error));
    for (size_t i = 0; i < count; i++)
        TRY(column_check_key(&out->items[i], error));
    return ICEPIN_OK;
}

static icepin_status check_type(const char *name, Type given, Type wanted, icepin_error *error) {
    if (given.kind != TYPE_UNKNOWN && !type_may_convert(given, wanted))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "column '%s' is of type %s in the rows, but %s in the table; cast it first",
                    name, type_name(given).text, type_name(wanted).text);
    return ICEPIN_OK;
}

/* A key is taken from the very column that will be stored as it. */
static icepin_status find_given_key(FeedReader *reader, const Column *key, Column *out,
                                    icepin_error *error) {
    const Field *wanted = key->schema, *given = &reader->stream->schema;
    for (; out->path.depth < key->path.depth; out->path.depth++) {
        const Field *child = &wanted->children[key->path.steps[out->path.depth]];
        uint32_t *place = &out->path.steps[out->path.depth];
        size_t count = given->type.kind == TYPE_STRUCT ? given->child_count : 0;
        FieldFinder in_wanted = {wanted, &reader->arena}, in_given = {given, &reader->arena};
        while (*place < count &&
               field_finder_match(&in_wanted, &in_given, given->children[*place].name) != child)
            ++*place;
        if (*place == count)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the rows lack the key column '%s'",
                        key->field.name);
        wanted = child;
        given = &given->children[*place];
    }
    out->field = *given;
    TRY(meaning_check_key(given, &key->field, error));
    return check_type(key->field.name, given->type, wanted->type, error);
}

static icepin_status find_keys(FeedReader *reader, const icepin_upsert_options *options,
                               icepin_error *error) {
    Column *given;
    if (options->key_column_count == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "an upsert needs at least one key column");
    TRY(columns_named(reader->edit->first->schema, options->key_columns, options->key_column_count,
                      &reader->edit->arena, &reader->keys, error));
    TRY(ARENA_NEW(&reader->arena, given, reader->keys.count, error));
    reader->given_keys = (Columns){given, reader->keys.count};
    for (size_t i = 0; i < reader->keys.count; i++) {
        TRY(column_check_key(&reader->keys.items[i], error));
        TRY(find_given_key(reader, &reader->keys.items[i], &given[i], error));
    }
    return ICEPIN_OK;
}

/* Where a column of the stream will be stored. False if it will not. */
static bool find_stored(FeedReader *reader, const Column *column, FieldPath *out) {
    const Field *wanted = reader->edit->first->schema, *given = &reader->stream->schema;
    for (out->depth = 0; out->depth < column->path.depth; out->depth++) {
        const Field *child = &given->children[column->path.steps[out->depth]],
                    *match = wanted->type.kind != TYPE_STRUCT
                                 ? NULL
                                 : field_finder_match(&(FieldFinder){wanted, &reader->arena},
                                                      &(FieldFinder){given, &reader->arena},
                                                      child->name);
        if (!match)
            return false;
        out->steps[out->depth] = (uint32_t)(match - wanted->children);
        wanted = match;
        given = child;
    }
    return true;
}

static icepin_status find_order(FeedReader *reader, const icepin_upsert_options *options,
                                icepin_error *error) {
    Edit *edit = reader->edit;
    size_t count = options->order_column_count, stored = 0;
    Column *order;
    FieldPath path;
    TRY(find_given(reader, options->order_columns, count, &reader->given_order, error));
    const Column *given = reader->given_order.items;
    TRY(ARENA_NEW(&edit->arena, order, count, error));
    for (; stored < count && find_stored(reader, &given[stored], &path); stored++) {
        TRY(column_at(edit->first->schema, &path, &edit->arena, &order[stored], error));
        TRY(check_type(order[stored].field.name, given[stored].field.type, order[stored].field.type,
                       error));
    }
    for (size_t i = stored; i < count; i++) {
        order[i].field.type = given[i].field.type;
        if (find_stored(reader, &given[i], &path))
            context_warn(edit->context,
                         "%s stores '%s' but not '%s', which comes first in the order, so '%s' is "
                         "not used to skip events that are older than the table's rows",
                         edit->first->name, given[i].field.name, given[stored].field.name,
                         given[i].field.name);
    }
    reader->feed->order = (Columns){order, count};
    reader->feed->stored_order = (Columns){order, stored};
    return ICEPIN_OK;
}

static icepin_status find_marker(FeedReader *reader, const icepin_upsert_options *options,
                                 icepin_error *error) {
    const char *name = reader->has_envelope ? DEBEZIUM_DELETE_COLUMN : options->marker_column;
    if (reader->has_envelope && options->marker_column)
        return FAIL(
            error, ICEPIN_INVALID_ARGUMENT,
            "change events in an envelope say which rows they delete, so give no delete marker");
    if (!options->marker_column && options->marker_value)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a value for the delete marker is given, but no marker column");
    if (!name)
        return ICEPIN_OK;
    TRY(find_given(reader, &name, 1, &reader->marker_column, error));
    return delete_marker_init(&reader->marker, &reader->marker_column.items->field,
                              options->marker_value, &reader->arena, error);
}

static bool any_lies_in(Columns columns, size_t place) {
    for (size_t i = 0; i < columns.count; i++)
        if (columns.items[i].path.steps[0] == place)
            return true;
    return false;
}

static icepin_status choose_stored(FeedReader *reader, icepin_error *error) {
    const Field *given = &reader->stream->schema;
    Field *stored = &reader->stored;
    *stored = *given;
    stored->child_count = 0;
    TRY(ARENA_NEW(&reader->arena, stored->children, given->child_count, error));
    TRY(ARENA_NEW(&reader->arena, reader->stored_places, given->child_count, error));
    for (size_t i = 0; i < given->child_count; i++) {
        bool steers = any_lies_in(reader->given_order, i) ||
                      any_lies_in(reader->marker_column, i) ||
                      (reader->has_envelope &&
                       text_starts_with(given->children[i].name, DEBEZIUM_SOURCE_PREFIX));
        if (steers &&
            !field_finder_match(&(FieldFinder){reader->edit->first->schema, &reader->arena},
                                &(FieldFinder){given, &reader->arena}, given->children[i].name))
            continue;
        reader->stored_places[stored->child_count] = i;
        stored->children[stored->child_count++] = given->children[i];
    }
    return ICEPIN_OK;
}

/* It waits for the first row that is no delete, since deletes need only their keys. */
static icepin_status start_conformer(FeedReader *reader, icepin_error *error) {
    ConformRules rules = {
        reader->edit->first->schema, .needs_all = true, .gaps = &reader->stream->gaps,
        .drops_extras = reader->options->ignore_extra_columns, .is_partial = reader->is_partial};
    return reader->conformer.root ? ICEPIN_OK
                                  : conformer_init(&reader->conformer, &reader->stored, rules,
                                                   reader->arena.allocator, error);
}

/* Gives the value that a row would be stored with. Text goes into bytes as it is, unparsed. */
static icepin_status convert_as_stored(Type from, Type to, Arena *arena, Value *value,
                                       icepin_error *error) {
    return type_is_variable(from) && to.kind == TYPE_BINARY
               ? ICEPIN_OK
               : value_convert(from, to, arena, value, error);
}

/* The row under the old key would stay in the table. */
static icepin_status check_key_is_kept(FeedReader *reader, const Column *given, size_t row,
                                       icepin_error *error) {
    const Vector *batch = &reader->stream->batch,
                 *marks = &batch->children[reader->marks - batch->field->children];
    const Field *mark = field_child(reader->marks, given->field.name);
    if (!mark ||
        vector_get(&marks->children[mark - reader->marks->children], row).integer != MEMBER_CHANGED)
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "row %" PRIu64 ": the update changes the key '%s'; upsert by the primary key of "
                "the source's table",
                reader->count + row + 1, given->field.name);
}

/* An event of another table would change or delete the row that happens to have its key. */
static icepin_status check_origin(FeedReader *reader, size_t row, icepin_error *error) {
    const Field *schema = &reader->stream->schema;
    for (size_t i = 0; i < COUNT_OF(origin_names); i++) {
        const Field *field = field_child(schema, origin_names[i]);
        if (!field || field->type.kind != TYPE_STRING)
            continue;
        Value value = vector_get(&reader->stream->batch.children[field - schema->children], row);
        if (value.is_null || slice_equal(value.bytes, reader->origin[i]))
            continue;
        if (reader->origin[i].size > 0)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "'%s' is '%.*s', but an earlier event has '%.*s'; give the events of only "
                        "one table",
                        field->name, SLICE_ARGS(value.bytes), SLICE_ARGS(reader->origin[i]));
        TRY(value_keep(field->type, &value, &reader->arena, error));
        reader->origin[i] = value.bytes;
    }
    return ICEPIN_OK;
}

static icepin_status take_key(FeedReader *reader, size_t row, icepin_error *error) {
    for (size_t i = 0; i < reader->keys.count; i++) {
        const Column *given = &reader->given_keys.items[i];
        const Field *key = &reader->keys.items[i].field;
        Value value = vector_get(column_in(&reader->stream->batch, given), row);
        icepin_status status =
            convert_as_stored(given->field.type, key->type, &reader->arena, &value, error);
        if (status != ICEPIN_OK) {
            error_add_prefix(error, "row %" PRIu64 ": the key '%s'", reader->count + row + 1,
                             key->name);
            return status;
        }
        TRY(key_check_value(key, value, reader->count + row, error));
        if (reader->marks)
            TRY(check_key_is_kept(reader, given, row, error));
        TRY(value_keep(key->type, &value, &reader->arena, error));
        buffer_put(&reader->key_values, &value, sizeof value);
    }
    return buffer_status(&reader->key_values, error);
}

static icepin_status take_order(FeedReader *reader, size_t row, icepin_error *error) {
    Feed *feed = reader->feed;
    uint64_t number = reader->count + row + 1;
    for (size_t i = 0; i < feed->order.count; i++) {
        const Column *given = &reader->given_order.items[i];
        Type from = given->field.type, to = feed->order.items[i].field.type;
        Value value = vector_get(column_in(&reader->stream->batch, given), row);
        if (value.is_null || value_is_nan(from, value))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "row %" PRIu64
                        ": '%s' is %s, so the row cannot be ordered among those with its key",
                        number, given->field.name, value.is_null ? "null" : "NaN");
        icepin_status status = convert_as_stored(from, to, &reader->edit->arena, &value, error);
        if (status == ICEPIN_INVALID_ARGUMENT)
            return FAIL(error, status,
                        "row %" PRIu64
                        ": column '%s' has a %s which its type %s cannot hold exactly, so the row "
                        "cannot be compared with the table's rows",
                        number, given->field.name, type_name(from).text, type_name(to).text);
        TRY(status);
        TRY(value_keep(to, &value, &reader->edit->arena, error));
        TRY(buffer_append(&feed->order_values, &value, sizeof value, error));
    }
    return ICEPIN_OK;
}

static icepin_status is_marked(const FeedReader *reader, size_t row, bool *out,
                               icepin_error *error) {
    if (reader->marker_column.count == 0)
        return ICEPIN_OK;
    Value value = vector_get(column_in(&reader->stream->batch, reader->marker_column.items), row);
    return delete_marker_test(&reader->marker, value, reader->count + row, out, error);
}

static icepin_status conform_picks(FeedReader *reader, icepin_error *error) {
    const uint32_t *picks = BUFFER_ITEMS(&reader->picks, uint32_t);
    size_t count = BUFFER_COUNT(&reader->picks, uint32_t);
    Vector *batch = &reader->stream->batch, *picked = &reader->picked;
    TRY(start_conformer(reader, error));
    TRY(vector_bind(picked, &reader->stored, reader->arena.allocator, error));
    for (size_t i = 0; i < reader->stored.child_count; i++) {
        Vector *column = &batch->children[reader->stored_places[i]];
        if (count == batch->length)
            vector_swap(column, &picked->children[i]);
        else
            TRY(vector_append_rows(&picked->children[i], column, picks, count, error));
    }
    TRY(vector_commit(picked, NULL, count, error));
    reader->conformer.counted = reader->count;
    reader->conformer.picks = picks;
    return conformer_apply(&reader->conformer, picked, error);
}

static icepin_status keep_batch(FeedReader *reader, icepin_error *error) {
    uint32_t *numbers;
    size_t count = BUFFER_COUNT(&reader->picks, uint32_t);
    TRY(ARENA_COPY(&reader->edit->arena, numbers, reader->picks.data, count, error));
    for (size_t i = 0; i < count; i++)
        numbers[i] += (uint32_t)reader->count;
    return feed_batches_add(&reader->feed->batches, &reader->conformer.rows, numbers, error);
}

static icepin_status keep_shapes(FeedReader *reader, size_t row_count, icepin_error *error) {
    Feed *feed = reader->feed;
    const uint32_t *picks = BUFFER_ITEMS(&reader->picks, uint32_t);
    size_t pick_count = BUFFER_COUNT(&reader->picks, uint32_t),
           size = shape_size(reader->edit->first->schema) - 1;
    for (size_t row = 0, next = 0, number; row < row_count; row++) {
        Slice shape = slice_of("");
        if (next < pick_count && picks[next] == row)
            shape = (Slice){reader->conformer.shapes.data + size * next++, size};
        feed->has_patches |= !shape_is_whole(shape);
        TRY(interner_add(&feed->shapes, shape, &number, error));
        TRY(buffer_append(&feed->shape_numbers, &(uint32_t){(uint32_t)number}, sizeof(uint32_t),
                          error));
    }
    return ICEPIN_OK;
}

static icepin_status take_row(FeedReader *reader, size_t row, bool *is_delete,
                              icepin_error *error) {
    if (reader->has_envelope)
        TRY(check_origin(reader, row, error));
    TRY(take_key(reader, row, error));
    TRY(take_order(reader, row, error));
    return is_marked(reader, row, is_delete, error);
}

static icepin_status take_batch(FeedReader *reader, icepin_error *error) {
    size_t count = reader->stream->batch.length;
    if (reader->count + count >= FEED_LOSER)
        return FAIL(error, ICEPIN_UNSUPPORTED, "an upsert of 2^32 rows or more is not supported");
    buffer_clear(&reader->picks);
    for (uint32_t row = 0; row < count; row++) {
        bool is_delete = false;
        icepin_status status = take_row(reader, row, &is_delete, error);
        if (status == ICEPIN_INVALID_ARGUMENT)
            gaps_blame_line(&reader->stream->gaps, reader->count + row, error);
        TRY(status);
        if (!is_delete)
            TRY(buffer_append(&reader->picks, &row, sizeof row, error));
    }
    if (reader->picks.size > 0) {
        TRY(conform_picks(reader, error));
        TRY(keep_batch(reader, error));
    }
    if (reader->is_partial)
        TRY(keep_shapes(reader, count, error));
    reader->count += count;
    context_progress(reader->edit->context, "reading rows", reader->count, 0);
    return context_check_cancelled(reader->edit->context, error);
}

static icepin_status refuse_repeat(const FeedReader *reader, uint32_t first, uint32_t second,
                                   icepin_error *error) {
    const Value *key = BUFFER_ITEMS(&reader->key_values, Value) + first * reader->keys.count;
    SCOPED(buffer_free) Buffer text = {.allocator = reader->arena.allocator};
    for (size_t i = 0; i < reader->keys.count; i++) {
        buffer_put_format(&text, "%s%s=", i > 0 ? ", " : "", reader->keys.items[i].field.name);
        value_format(reader->keys.items[i].field.type, key[i], &text);
    }
    icepin_status status =
        FAIL(error, ICEPIN_INVALID_ARGUMENT,
             "rows %u and %u both have the key %.500s; give a column to order by, so that the last "
             "one wins",
             first + 1, second + 1, buffer_text(&text));
    gaps_blame_line(&reader->stream->gaps, second, error);
    return status;
}

bool feed_comes_before(Columns order, const Value *a, const Value *b) {
    int sign = 0;
    for (size_t i = 0; sign == 0 && i < order.count; i++)
        sign = value_compare(order.items[i].field.type, a[i], b[i]);
    return sign < 0;
}

static icepin_status choose_winners(FeedReader *reader, icepin_error *error) {
    Feed *feed = reader->feed;
    KeySet *keys = &feed->keys;
    TRY(key_set_make(reader->keys, BUFFER_ITEMS(&reader->key_values, Value), reader->count,
                     &reader->edit->arena, keys, error));
    TRY(ARENA_NEW(&reader->edit->arena, feed->firsts, reader->count, error));
    memset(feed->firsts, 0xFF, reader->count * sizeof *feed->firsts);
    for (size_t i = 0; i < keys->distinct.count; i++) {
        uint32_t first = keys->first[i], winner = first;
        if (keys->next[first] && feed->order.count == 0 && !reader->is_partial)
            return refuse_repeat(reader, first, keys->next[first], error);
        for (uint32_t row = keys->next[first]; row; row = keys->next[row]) {
            TRY(text_order_check(feed, feed->order, row, feed_order_of(feed, winner), error));
            if (!feed_comes_before(feed->order, feed_order_of(feed, row),
                                   feed_order_of(feed, winner)))
                winner = row;
        }
        feed->firsts[winner] = first;
    }
    keys->has_repeats = false;
    return ICEPIN_OK;
}

static icepin_status open_stream(FeedReader *reader, struct ArrowArrayStream *stream,
                                 icepin_error *error) {
    const icepin_upsert_options *options = reader->options;
    size_t count = options->order_column_count;
    const char **steering;
    reader->has_envelope = stream_has_envelope(stream);
    reader->is_partial = options->partial || reader->has_envelope;
    TRY(ARENA_NEW(&reader->arena, steering, count + 1, error));
    for (size_t i = 0; i < count; i++)
        steering[i] = options->order_columns[i];
    if (reader->has_envelope || options->marker_column)
        steering[count++] = reader->has_envelope ? DEBEZIUM_DELETE_COLUMN : options->marker_column;
    TextTarget target = {reader->edit->first->schema, options->ignore_extra_columns,
                         reader->is_partial, steering, count};
    TRY(row_stream_open(reader->stream, stream, &target, reader->arena.allocator, error));
    reader->stream->memory = reader->feed->memory / 2;
    if (reader->has_envelope)
        reader->marks = field_child(&reader->stream->schema, TEXT_GIVEN_COLUMN);
    return ICEPIN_OK;
}

/* A text without rows has no columns of its own, so none can be missing from it. */
static bool is_empty_text(const Gaps *gaps) {
    for (size_t i = 0; gaps->text_context && i < gaps->files->count; i++)
        if (gaps->files->files[i].content.record_count > 0)
            return false;
    return gaps->text_context != NULL;
}

static icepin_status read_all(FeedReader *reader, const icepin_upsert_options *options,
                              icepin_error *error) {
    TRY(find_keys(reader, options, error));
    if (is_empty_text(&reader->stream->gaps))
        return choose_winners(reader, error);
    TRY(find_order(reader, options, error));
    TRY(find_marker(reader, options, error));
    TRY(choose_stored(reader, error));
    if (reader->marker_column.count == 0)
        TRY(start_conformer(reader, error));
    for (;;) {
        TRY(row_stream_next(reader->stream, error));
        if (reader->stream->batch.length == 0)
            return choose_winners(reader, error);
        TRY(take_batch(reader, error));
    }
}

icepin_status feed_read(Feed *feed, Edit *edit, struct ArrowArrayStream *stream,
                        const icepin_upsert_options *options, icepin_error *error) {
    Buffer empty = {.allocator = edit->arena.allocator};
    FeedReader reader = {
        feed, edit, {empty.allocator}, &feed->stream, options, .key_values = empty, .picks = empty};
    feed->batches = (FeedBatches){feed->memory / 4, empty, empty};
    feed->order_values = feed->shape_numbers = empty;
    feed->shapes = interner_make(empty.allocator);
    icepin_status status = open_stream(&reader, stream, error);
    if (status == ICEPIN_OK)
        status = read_all(&reader, options, error);
    conformer_free(&reader.conformer);
    vector_free(&reader.picked);
    buffer_free(&reader.picks);
    delete_marker_free(&reader.marker);
    buffer_free(&reader.key_values);
    arena_free(&reader.arena);
    return status;
}

void feed_free(Feed *feed) {
    row_stream_close(&feed->stream);
    feed_batches_free(&feed->batches);
    interner_free(&feed->shapes);
    buffer_free(&feed->shape_numbers);
    buffer_free(&feed->order_values);
}
