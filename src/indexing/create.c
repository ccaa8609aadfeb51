#include "indexing/create.h"

#include "base/text.h"
#include "expr/operand.h"
#include "index/key_expressions.h"
#include "index/types/registry.h"
#include "indexing/abandoned.h"
#include "indexing/files.h"

static icepin_status check_property(const icepin_property *property, FrontEnd front_end,
                                    icepin_error *error) {
    if (!property->key || !property->value || !text_is_utf8(slice_of(property->key)) ||
        !text_is_utf8(slice_of(property->value)))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a property needs a key and a value, both in UTF-8");
    return index_settings_check_key(property->key, front_end, error);
}

enum { MOST_OWNER_PROPERTIES = 3 };

static icepin_status add_owner(Creation *creation, icepin_property *properties, size_t *count,
                               icepin_error *error) {
    const TableState *table = creation->table;
    const char *folder;
    properties[(*count)++] = (icepin_property){
        INDEX_OWNER_PROPERTY, table->indexes.catalog ? INDEX_OWNER_CATALOG : INDEX_OWNER_STORAGE};
    if (table->indexes.catalog || !table->catalog || !table->metadata_location)
        return ICEPIN_OK;
    const char *label = icepin_catalog_label(table->catalog);
    TRY(path_parent(&creation->arena, table->metadata_location, &folder, error));
    if (!text_is_utf8(slice_of(label)) || !text_is_utf8(slice_of(folder)))
        return ICEPIN_OK;
    properties[(*count)++] = (icepin_property){INDEX_CATALOG_PROPERTY, label};
    properties[(*count)++] = (icepin_property){INDEX_TABLE_FOLDER_PROPERTY, folder};
    return ICEPIN_OK;
}

static icepin_status define_properties(Creation *creation,
                                       const icepin_index_create_options *options,
                                       icepin_error *error) {
    icepin_property *properties;
    size_t count = options->properties ? options->property_count : 0;
    TRY(ARENA_NEW(&creation->arena, properties, count + MOST_OWNER_PROPERTIES, error));
    for (size_t i = 0; i < count; i++) {
        TRY(check_property(&options->properties[i], creation->table->context->front_end, error));
        TRY(arena_text(&creation->arena, options->properties[i].key, &properties[i].key, error));
        TRY(arena_text(&creation->arena, options->properties[i].value, &properties[i].value,
                       error));
    }
    TRY(add_owner(creation, properties, &count, error));
    creation->metadata.properties = properties;
    creation->metadata.property_count = count;
    return index_settings_read(&creation->metadata, &creation->build.settings, error);
}

static bool holds_field(Columns columns, int32_t id) {
    for (size_t i = 0; i < columns.count; i++)
        if (columns.items[i].field.id == id || field_find_id(&columns.items[i].field, id, NULL))
            return true;
    return false;
}

/* A leaf has each field once. So what it has already is passed over, and of a struct of which it
 * has a part, the other parts are taken. */
static icepin_status include(Creation *creation, Columns keys, const Field *field, Buffer *included,
                             icepin_error *error) {
    Columns held[] = {keys, {BUFFER_ITEMS(included, Column), BUFFER_COUNT(included, Column)}};
    bool is_held_in_part = false;
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        if (holds_field(held[i], field->id))
            return ICEPIN_OK;
        for (size_t j = 0; j < held[i].count; j++)
            is_held_in_part =
                is_held_in_part || field_find_id(field, held[i].items[j].field.id, NULL);
    }
    for (size_t i = 0; is_held_in_part && i < field->child_count; i++)
        TRY(include(creation, keys, &field->children[i], included, error));
    if (is_held_in_part)
        return ICEPIN_OK;
    Column column;
    TRY(column_with_id(creation->table->schema, field->id, &creation->arena, &column, error));
    return buffer_append(included, &column, sizeof column, error);
}

static bool lies_in_another(Columns columns, const Column *column) {
    for (const Column *other = columns.items; other < columns.items + columns.count; other++)
        if (other != column && field_find_id(&other->field, column->field.id, NULL))
            return true;
    return false;
}

static icepin_status find_columns(Creation *creation, const char *const *names, const int32_t *ids,
                                  size_t count, Columns *out, icepin_error *error) {
    const Field *schema = creation->table->schema;
    Column *columns;
    if (!ids)
        return columns_named(schema, names, count, &creation->arena, out, error);
    if (names)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "give columns by name or by ID, and not both");
    TRY(ARENA_NEW(&creation->arena, columns, count, error));
    for (size_t i = 0; i < count; i++) {
        if (ids[i] == FIELD_ID_NONE || !field_find_id(schema, ids[i], NULL))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s has no column with the field ID %d",
                        creation->table->name, ids[i]);
        TRY(column_with_id(schema, ids[i], &creation->arena, &columns[i], error));
    }
    *out = (Columns){columns, count};
    return ICEPIN_OK;
}

static icepin_status choose_included(Creation *creation, Columns keys,
                                     const icepin_index_create_options *options, Columns *out,
                                     icepin_error *error) {
    SCOPED(buffer_free) Buffer included = {.allocator = creation->arena.allocator};
    Columns named = {0};
    if (options->included_column_count > 0)
        TRY(find_columns(creation, options->included_columns, options->included_field_ids,
                         options->included_column_count, &named, error));
    for (const Column *column = named.items; named.count > 0 && column < named.items + named.count;
         column++) {
        if (!column->schema || column->field.id == FIELD_ID_NONE)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "%s cannot be included: it is not a column of the table",
                        column->field.name);
        if (!lies_in_another(named, column))
            TRY(include(creation, keys, &column->field, &included, error));
    }
    return BUFFER_KEEP(&included, &creation->arena, out->items, out->count, error);
}

static icepin_status list_ids(Columns columns, Arena *arena, FieldIds *out, icepin_error *error) {
    TRY(ARENA_NEW(arena, out->items, columns.count, error));
    for (out->count = 0; out->count < columns.count; out->count++)
        out->items[out->count] = columns.items[out->count].field.id;
    return ICEPIN_OK;
}

static icepin_status check_expression_ids(const IndexShape *shape, const Field *schema,
                                          icepin_error *error) {
    for (size_t i = 0; i < shape->keys.count; i++) {
        const Field *key = &shape->keys.items[i].field;
        if (key_is_expression(&shape->row_keys.items[i]) && field_find_id(schema, key->id, NULL))
            return FAIL(error, ICEPIN_UNSUPPORTED,
                        "the key '%s' needs the field ID %d, which a column of the table has",
                        key->name, key->id);
    }
    return ICEPIN_OK;
}

static icepin_status spell_metric(const icepin_index_create_options *options, Arena *arena,
                                  const char **out, icepin_error *error) {
    if (options->transform || options->tokenizer || options->language || !options->type ||
        strcasecmp(options->type, INDEX_TYPE_VECTOR) != 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a metric is only for an index of the type vector, which takes no transform, "
                    "tokenizer or language beside it");
    return arena_format(arena, out, error, VECTOR_TRANSFORM "[%s]", options->metric);
}

/* A tokenizer, a language and a metric are spelled as a transform. */
static icepin_status choose_transform(const icepin_index_create_options *options, Arena *arena,
                                      const char **out, icepin_error *error) {
    *out = options->transform;
    if (options->metric)
        return spell_metric(options, arena, out, error);
    if (!options->tokenizer && !options->language)
        return ICEPIN_OK;
    if (options->transform || !options->type || strcasecmp(options->type, INDEX_TYPE_TERM) != 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a tokenizer and a language are only for an index of the type term, and take "
                    "the place of a transform");
    *out = options->tokenizer ? options->tokenizer : TOKENIZER_WORDS;
    if (strcasecmp(*out, TOKENIZER_WORDS) != 0 && strcasecmp(*out, TOKENIZER_NGRAMS) != 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "'%s' is no tokenizer; the choice is " TOKENIZER_WORDS " and " TOKENIZER_NGRAMS,
                    *out);
    return options->language ? arena_format(arena, out, error, "%s[%s]", *out, options->language)
                             : ICEPIN_OK;
}

static icepin_status define(Creation *creation, const icepin_index_create_options *options,
                            icepin_error *error) {
    IndexMetadata *metadata = &creation->metadata;
    Arena *arena = &creation->arena;
    IndexShape *shape = &creation->shape;
    Columns keys;
    if (options->key_column_count == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "an index needs at least one key column");
    TRY(options->key_field_ids
            ? find_columns(creation, options->key_columns, options->key_field_ids,
                           options->key_column_count, &keys, error)
            : key_columns_named(creation->table->schema, options->key_columns,
                                options->key_column_count, arena, &keys, error));
    TRY(uuid_generate(creation->uuid, error));
    const char *transform;
    TRY(choose_transform(options, arena, &transform, error));
    TRY(index_shape_make(options->type, transform, keys, (Columns){0}, arena, shape, error));
    if (shape->bundle && options->included_column_count > 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "an index of the type %s cannot include columns", shape->type->name);
    TRY(choose_included(creation, shape->keys, options, &shape->included, error));
    TRY(check_expression_ids(shape, creation->table->schema, error));
    *metadata = (IndexMetadata){.uuid = creation->uuid,
                                .table_uuid = creation->table->indexes.table_uuid,
                                .type = creation->shape.type->name,
                                .transform = creation->shape.transform};
    TRY(list_ids(keys, arena, &metadata->keys, error));
    if (!index_shape_has_embeddings(shape)) {
        for (size_t i = 0; i < keys.count; i++)
            metadata->keys.items[i] = key_field_id(&keys.items[i], i);
        TRY(key_expressions_format(keys, arena, &metadata->key_expressions, error));
    }
    if (metadata->key_expressions && texts_equal(metadata->type, INDEX_TYPE_SCALAR))
        metadata->type = INDEX_TYPE_EXPRESSION;
    TRY(list_ids(shape->included, arena, &metadata->included, error));
    return define_properties(creation, options, error);
}

static icepin_status plan_build(Creation *creation, icepin_error *error) {
    const TableState *table = creation->table;
    ManifestScope scope = table_scope(table, (Io){table->context});
    IndexBuild *build = &creation->build;
    build->shape = &creation->shape;
    build->is_strict = true;
    build->source = table->snapshot;
    build->arena = &creation->arena;
    build->files = (PartFiles){{scope.io, scope.metadata, scope.schema}, &creation->plan};
    TRY(index_files_folder(table, &creation->base, &creation->metadata, build->arena,
                           &build->folder, error));
    TRY(abandoned_tidy(table, creation->metadata.location,
                       (AbandonedRules){creation->uuid, .deletes = true}, build->arena, error));
    TRY(claim_acquire(table->context, build->folder.path, &creation->claim, error));
    build->files.reads_table = true;
    return index_build_plan(&scope, table->snapshot, creation->shape.row_keys, build->arena,
                            &creation->plan, error);
}

icepin_status creation_begin(Creation *creation, icepin_table *table, const char *name,
                             const icepin_index_create_options *options, icepin_error *error) {
    icepin_index_create_options chosen;
    TableState *state = table_state_of(table);
    *creation = (Creation){.table = state, .arena.allocator = &state->context->allocator};
    TRY(options_copy(&chosen, sizeof chosen, options, error));
    creation->build.memory = chosen.memory;
    TRY(arena_text(&creation->arena, name, &creation->name, error));
    TRY(index_check_table(state, error));
    TRY(index_store_check_listing(&state->indexes, error));
    TRY(index_files_check_free(state, creation->name, &creation->arena, &creation->base, error));
    TRY(define(creation, &chosen, error));
    bool builds = !chosen.define_only && state->snapshot;
    if (builds)
        TRY(index_store_check_exclusive(&state->indexes, &creation->base, &creation->arena, error));
    TRY(index_store_folder(&state->indexes, &creation->base, &creation->arena,
                           &creation->metadata.location, error));
    return builds ? plan_build(creation, error) : ICEPIN_OK;
}

static icepin_status attempt(Creation *creation, Slice text, icepin_error *error) {
    TRY(context_check_cancelled(creation->table->context, error));
    TRY(index_files_check_free(creation->table, creation->name, &creation->arena, &creation->base,
                               error));
    return index_store_swap(&creation->table->indexes, &creation->base, text, &creation->arena,
                            error);
}

/* A conflict need not mean that the name is taken: another index may have come and gone. */
static icepin_status commit(Creation *creation, icepin_error *error) {
    SCOPED(buffer_free) Buffer text = {.allocator = creation->arena.allocator};
    Backoff backoff = {0};
    icepin_status status;
    creation->metadata.snapshots = &creation->build.part;
    creation->metadata.snapshot_count = creation->build.source != NULL;
    TRY(index_metadata_format(&creation->metadata, &text, error));
    do
        status = attempt(creation, buffer_slice(&text), error);
    while (backoff_retry(&backoff, creation->table->context, &status, error));
    return status;
}

/* A table's folder may be read-only or full, and its index can lie elsewhere. */
static void suggest_index_root(const Creation *creation, icepin_error *error) {
    if (!error || creation->build.files.reads_table ||
        !path_within(creation->metadata.location, creation->table->folder))
        return;
    icepin_error cause = *error;
    error_set(error, cause.status, "%s; %s keeps indexes outside the table's folder", cause.message,
              advice(creation->table->context->front_end, ADVICE_INDEX_ROOT));
}

icepin_status creation_end(Creation *creation, icepin_status status, icepin_error *error) {
    index_build_free(&creation->build);
    icepin_status settled = claim_release(&creation->claim, status == ICEPIN_OK ? error : NULL);
    if (status == ICEPIN_OK)
        status = settled;
    /* A commit through a server mostly fails for the server's own reasons. */
    const icepin_catalog *catalog = creation->table->indexes.catalog;
    bool blames_folder = status != ICEPIN_OK || !catalog || !catalog_is_server(catalog);
    if (status == ICEPIN_OK)
        status = commit(creation, error);
    if (creation->metadata.location && status != ICEPIN_OK && status != ICEPIN_OUTCOME_UNKNOWN)
        index_files_delete(creation->table, creation->metadata.location, creation->uuid);
    if (creation->metadata.location && status == ICEPIN_IO_ERROR && blames_folder)
        suggest_index_root(creation, error);
    arena_free(&creation->arena);
    table_state_release(&creation->table);
    return status;
}

icepin_status icepin_index_create(icepin_table *table, const char *name,
                                  const icepin_index_create_options *options, icepin_error *error) {
    Creation creation;
    icepin_status status;
    TRY_OR_DONE(creation_begin(&creation, table, name, options, error));
    if (!creation.build.source)
        goto done;
    TRY_OR_DONE(index_build_sort(&creation.build, error));
    status = index_build_write(&creation.build, false, error);
done:
    return creation_end(&creation, status, error);
}
