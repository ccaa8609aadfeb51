#include "table/index_view.h"

#include <inttypes.h>
#include <strings.h>

#include "column/computed.h"
#include "index/key_expressions.h"
#include "index/types/registry.h"
#include "index/vectors/embedding.h"

static icepin_status read_version(IndexView *view, const TableState *table, Io io,
                                  const IndexRef *ref, Arena *arena, icepin_error *error) {
    *view = (IndexView){.table = table, .ref = *ref};
    SCOPED(buffer_free) Buffer text = {.allocator = arena->allocator};
    TRY(path_map_apply(table->callers_map, ref->location, arena, &view->ref.location, error));
    TRY(storage_read_file(io, view->ref.location, &text, error));
    TRY(ARENA_COPY(arena, view->text.data, text.data, text.size, error));
    view->text.size = text.size;
    TRY(error_in(index_metadata_parse(view->text, arena, &view->metadata, error),
                 view->ref.location, error));
    view->is_read = true;
    return ICEPIN_OK;
}

/* A commit empties or deletes the version before it, which a reader may just have found. */
icepin_status index_view_read(IndexView *view, const TableState *table, Io io, const IndexRef *ref,
                              Arena *arena, icepin_error *error) {
    enum { MOST_ATTEMPTS = 64 };
    IndexStore store = table->indexes;
    IndexRef found = *ref;
    store.io = io;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        const char *tried_location = found.location;
        icepin_status status = read_version(view, table, io, &found, arena, error);
        if (status != ICEPIN_CORRUPT && status != ICEPIN_NOT_FOUND)
            return status;
        icepin_error failure;
        if (index_store_find(&store, found.name, arena, &found, &failure) != ICEPIN_OK)
            return error_copy(error, &failure);
        if (strcmp(found.location, tried_location) == 0)
            return status;
    }
    return FAIL(error, ICEPIN_CONFLICT, "the index '%s' changes faster than it can be read",
                found.name);
}

/* Finds those of the fields that the schema has. */
static icepin_status find_columns(const Field *schema, FieldIds ids, Arena *arena, Columns *out,
                                  icepin_error *error) {
    Column *columns;
    TRY(ARENA_NEW(arena, columns, ids.count, error));
    *out = (Columns){columns, 0};
    for (size_t i = 0; i < ids.count; i++)
        if (field_find_id(schema, ids.items[i], NULL))
            TRY(column_with_id(schema, ids.items[i], arena, &columns[out->count++], error));
    return ICEPIN_OK;
}

icepin_status index_view_shape_in(const IndexView *view, const Field *schema, Arena *arena,
                                  IndexShape *out, icepin_error *error) {
    size_t count = view->metadata.keys.count;
    Column *keys;
    Columns included;
    TRY(ARENA_NEW(arena, keys, count, error));
    for (size_t i = 0; i < count; i++)
        TRY(index_key_in(&view->metadata, i, schema, arena, &keys[i], error));
    TRY(find_columns(schema, view->metadata.included, arena, &included, error));
    return index_shape_make(view->metadata.type, view->metadata.transform, (Columns){keys, count},
                            included, arena, out, error);
}

/* Fails with the reason if the metadata shows that a part cannot serve the view's snapshot. */
static icepin_status index_view_check_part(const IndexView *view, const IndexPart *part,
                                           icepin_error *error) {
    if (!part->coverage_file && (part->is_layer || !index_view_is_source(view, part)))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "it has no coverage file, and was built from another snapshot of the table");
    if (part->is_encrypted)
        return FAIL(error, ICEPIN_UNSUPPORTED, "encrypted indexes are not supported");
    return ICEPIN_OK;
}

icepin_status index_view_check_sum(const IndexView *view, const IndexPart *part,
                                   icepin_error *error) {
    if (!part->is_damaged)
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_CORRUPT,
                "%s is damaged: the checksum of the index's %s %" PRId64 " does not match",
                view->ref.location, part->is_layer ? "layer" : "snapshot", part->id);
}

static icepin_status find_freshest(IndexView *view, icepin_error *error) {
    const IndexMetadata *metadata = &view->metadata;
    icepin_status status = ICEPIN_OK;
    icepin_error reason;
    for (size_t i = 0; i < index_part_count(metadata); i++) {
        const IndexPart *part = index_part_at(metadata, i);
        status = index_view_check_part(view, part, &reason);
        if (status == ICEPIN_OK &&
            (!view->freshest || !index_view_prefers(view, view->freshest, part)))
            view->freshest = part;
    }
    return view->freshest || status == ICEPIN_OK ? ICEPIN_OK : error_copy(error, &reason);
}

icepin_status index_view_bind(IndexView *view, Arena *arena, icepin_error *error) {
    const TableState *table = view->table;
    icepin_path_mapping *mappings;
    TRY(ARENA_NEW(arena, mappings, 1 + table->path_map.count, error));
    mappings->from = view->metadata.location;
    TRY(index_store_folder(&table->indexes, &view->ref, arena, &mappings->to, error));
    memcpy(mappings + 1, table->path_map.mappings, table->path_map.count * sizeof *mappings);
    view->path_map = (PathMap){mappings, 1 + table->path_map.count};
    if (strcasecmp(view->metadata.table_uuid, table->metadata->uuid) != 0)
        return FAIL(error, ICEPIN_UNSUPPORTED, "it belongs to another table, whose UUID is %s",
                    view->metadata.table_uuid);
    TRY(index_view_shape_in(view, table->schema, arena, &view->shape, error));
    return find_freshest(view, error);
}

/* Leaves serve a field in its old type, or in one that keeps its values apart and in order. */
static bool is_readable_as(const Field *then, const Field *now) {
    if (!then || type_is_nested(now->type) != type_is_nested(then->type))
        return false;
    if (!type_is_nested(now->type))
        return cast_between(then->type, now->type) != CAST_IMPOSSIBLE ||
               cast_for_table(then->type, now->type) == CAST_DATE_TO_TIMESTAMP;
    bool by_place = now->type.kind != TYPE_STRUCT || now->type.alias == ALIAS_VARIANT,
         holds = then->type.kind == now->type.kind;
    for (size_t i = 0; holds && i < now->child_count; i++)
        holds = is_readable_as(by_place ? (i < then->child_count ? &then->children[i] : NULL)
                                        : field_find_id(then, now->children[i].id, NULL),
                               &now->children[i]);
    return holds;
}

/* A key's own type lies at the end of any maps and lists. */
static TypeKind innermost_kind(const Field *field) {
    while (field->child_count > 0)
        field = &field->children[field->child_count - 1];
    return field->type.kind;
}

static icepin_status check_key_types(const IndexFiles *files, icepin_error *error) {
    const IndexShape *shape = files->shape;
    for (size_t i = 0; i < shape->keys.count; i++) {
        const Field *now = field_stored(&shape->row_keys.items[i].field),
                    *then = field_find_id(&files->coverage->schema, now->id, NULL);
        if (!then)
            return FAIL(error, ICEPIN_CORRUPT, "it was not built with column '%s'", now->name);
        /* Codes are made of floats, also for a column of doubles. */
        if (index_shape_has_embeddings(shape) && field_holds_embeddings(then))
            continue;
        if (!is_readable_as(then, now) ||
            (i < shape->computed_keys && innermost_kind(then) == TYPE_DATE &&
             innermost_kind(now) != TYPE_DATE))
            return FAIL(error, ICEPIN_UNSUPPORTED,
                        "it was built with column '%s' as %s, but this snapshot has it as %s",
                        now->name, type_name(then->type).text, type_name(now->type).text);
    }
    return ICEPIN_OK;
}

/* Another version has other letters, so the part may have a row under another key. */
static icepin_status check_unicode(const IndexShape *shape, const IndexPart *part,
                                   icepin_error *error) {
    const char *ours = shape->unicode_version;
    if (!ours || texts_equal(ours, part->unicode_version))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_UNSUPPORTED,
                "it was built with Unicode %s, and this icepin uses %s; a refresh rebuilds it",
                part->unicode_version ? part->unicode_version : "of no stated version", ours);
}

/* A column that is computed from an included one is as good as held. */
static bool is_held_by(const IndexView *view, const Column *column) {
    const Field *field = field_stored(&column->field);
    bool is_held = !view->shape.type->is_multivalued &&
                   index_shape_find_whole_key(&view->shape, column) < view->shape.keys.count;
    for (size_t i = 0; !is_held && i < view->shape.included.count; i++) {
        const Field *included = &view->shape.included.items[i].field;
        is_held = field->id != FIELD_ID_NONE &&
                  (included->id == field->id || field_find_id(included, field->id, NULL));
    }
    return is_held;
}

bool part_view_serves(const IndexView *view, const PartView *part, const Column *column) {
    const Field *field = field_stored(&column->field);
    return is_held_by(view, column) &&
           is_readable_as(field_find_id(&part->files.coverage->schema, field->id, NULL), field);
}

bool index_view_serves(const IndexView *view, const Column *column) {
    for (size_t i = 0; i < view->part_count; i++)
        if (!part_view_serves(view, &view->parts[i], column))
            return false;
    return is_held_by(view, column);
}

/* Without a coverage file, the entries are taken to have the schema of their source snapshot. */
static icepin_status assume_coverage(const TableState *table, Io io, Arena *arena,
                                     const Coverage **out, icepin_error *error) {
    const TableSchema *schema = metadata_schema(table->metadata, table->snapshot->schema_id);
    FilePlan all;
    Coverage *assumed;
    TRY(ARENA_NEW(arena, assumed, 1, error));
    TRY(table_plan(table, io, &(Filter){0}, (Columns){0}, arena, &all, error));
    TRY(coverage_assume(&all, arena, assumed, error));
    assumed->schema = schema ? schema->root : *table->schema;
    *out = assumed;
    return ICEPIN_OK;
}

icepin_status part_view_open(const IndexView *view, const IndexPart *part, Io io, Arena *arena,
                             PartView *out, icepin_error *error) {
    *out = (PartView){.part = part,
                      .files = {.io = index_part_io(part, (Io){io.context, io.counters}),
                                .shape = &view->shape,
                                .path_map = view->path_map,
                                .asks_blooms = part->is_layer &&
                                               !storage_is_remote(io.context, view->ref.location)},
                      .is_exact =
                          index_view_is_source(view, part) && !view->shape.type->ignores_deletes};
    TRY(index_view_check_sum(view, part, error));
    TRY(index_view_check_part(view, part, error));
    TRY(check_unicode(&view->shape, part, error));
    if (part->coverage_file) {
        const char *location;
        TRY(path_map_apply(view->path_map, part->coverage_file, arena, &location, error));
        TRY(coverage_pin(index_part_io(part, io), location, &out->coverage_pin,
                         &out->files.coverage, error));
    } else {
        TRY(assume_coverage(view->table, io, arena, &out->files.coverage, error));
    }
    return check_key_types(&out->files, error);
}

icepin_status part_view_open_tracking(PartView *part, Arena *arena, icepin_error *error) {
    IndexFiles *files = &part->files;
    const char *location;
    TRY(path_map_apply(files->path_map, part->part->tracking_file, arena, &location, error));
    TRY(tracking_pin(files->io, location, files->shape, &part->tracking_pin, &files->tracking,
                     error));
    files->numbering = hash_bytes(slice_of(location), 0);
    for (size_t i = 0; i < files->tracking->leaf_count; i++)
        part->entries += files->tracking->leaves[i].entry_count;
    return ICEPIN_OK;
}

icepin_status part_view_open_alone(const IndexView *view, const IndexPart *part, Io io,
                                   Arena *arena, IndexShape *shape, PartView *out,
                                   icepin_error *error) {
    const char *location = view->ref.location;
    const Field *schema = view->table->schema;
    *out = (PartView){part, {index_part_io(part, io), shape, .path_map = view->path_map}};
    if (part->coverage_file) {
        TRY(path_map_apply(view->path_map, part->coverage_file, arena, &location, error));
        TRY(coverage_pin(out->files.io, location, &out->coverage_pin, &out->files.coverage, error));
        schema = &out->files.coverage->schema;
    }
    TRY(error_in(index_view_shape_in(view, schema, arena, shape, error), location, error));
    return part_view_open_tracking(out, arena, error);
}

icepin_status index_view_model(const IndexView *view, const IndexPart *part, Io io, Arena *arena,
                               ModelFile *out, icepin_error *error) {
    out->io = io;
    return path_map_apply(view->path_map, part->model_file, arena, &out->location, error);
}

icepin_status index_view_for_each_part(const IndexView *view, PoolBody body, void *state,
                                       icepin_error *error) {
    icepin_context *context = view->table->context;
    size_t workers = storage_is_remote(context, view->ref.location) ? view->part_count : 1;
    return pool_for_each_among(&context->waiters, workers, view->part_count, body, state, error);
}

icepin_status index_view_equip(const IndexView *view, size_t number, Arena *arena, Task *task,
                               icepin_error *error) {
    const PartView *part = index_view_part_of(view, number);
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    Slice maps;
    task->indexed = index_view_fingerprint(view, number);
    TRY(coverage_pin_page_maps(part->files.io, part->files.coverage,
                               (size_t)view->covers[number].row, &pin, &maps, error));
    task->page_maps.size = maps.size;
    return ARENA_COPY(arena, task->page_maps.data, maps.data, maps.size, error);
}

void part_view_close(PartView *part) {
    cache_unpin(&part->tracking_pin);
    cache_unpin(&part->coverage_pin);
    *part = (PartView){0};
}

void index_view_close(IndexView *view) {
    for (size_t i = 0; i < view->part_count; i++)
        part_view_close(&view->parts[i]);
    cache_unpin(&view->cover_pin);
    *view = (IndexView){0};
}

void part_view_resolve(const PartView *part, Buffer *hits, size_t first) {
    Hit *items = BUFFER_ITEMS(hits, Hit);
    size_t kept = first;
    for (size_t i = first; i < BUFFER_COUNT(hits, Hit); i++) {
        Hit hit = items[i];
        int32_t task = part->tasks[row_file(hit.row)];
        hit.row = row_make((uint32_t)task, row_position(hit.row));
        items[kept] = hit;
        kept += task != NOT_COVERED;
    }
    hits->size = kept * sizeof(Hit);
}
