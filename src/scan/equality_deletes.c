#include "scan/equality_deletes.h"

#include "column/key.h"
#include "scan/position_deletes.h"

typedef struct DeletedKeys {
    const Interner *keys;
    CacheEntry *pin;
    struct DeletedKeys *next;
} DeletedKeys;

typedef struct EqualityGroup {
    Slice ids;
    Columns columns;
    uint64_t types_hash;
    size_t *places; /* Of the columns in a batch. */
    DeletedKeys *sets;
    uint64_t sets_hash;
    const Interner *merged; /* Stands for all the sets, if not NULL. */
} EqualityGroup;

typedef struct DeletedKeysLoader {
    const ScanSpec *spec;
    const ContentFile *file;
    Columns columns;
    Interner keys;
    Buffer key;
} DeletedKeysLoader;

static icepin_status collect(void *state, const Vector *batch, uint64_t first_row,
                             icepin_error *error) {
    (void)first_row;
    DeletedKeysLoader *loader = state;
    for (size_t row = 0, number; row < batch->length; row++) {
        buffer_clear(&loader->key);
        key_put_row(&loader->key, batch->children, loader->columns.count, row);
        TRY(buffer_status(&loader->key, error));
        TRY(interner_add(&loader->keys, buffer_slice(&loader->key), &number, error));
    }
    return ICEPIN_OK;
}

static icepin_status load_keys(void *state, Arena *arena, void **value, icepin_error *error) {
    DeletedKeysLoader *loader = state;
    Io io = {loader->spec->io.context, loader->spec->io.counters, true};
    SCOPED(source_close) Source source = {0};
    Interner *keys;
    icepin_status status;
    TRY_OR_DONE(source_open_deletes(&source, io, loader->file, loader->spec->metadata->name_mapping,
                                    arena, error));
    TRY_OR_DONE(source_read_all(&source, loader->columns, collect, loader, error));
    TRY_OR_DONE(ARENA_NEW(arena, keys, 1, error));
    *value = keys;
    status = interner_freeze(&loader->keys, arena, keys, error);
done:
    interner_free(&loader->keys);
    buffer_free(&loader->key);
    return status;
}

icepin_status equality_deletes_pin(const ScanSpec *spec, const ContentFile *file, Columns columns,
                                   CacheEntry **pin, const Interner **out, icepin_error *error) {
    const Allocator *allocator = &spec->io.context->allocator;
    DeletedKeysLoader loader = {
        spec, file, columns, interner_make(allocator), {.allocator = allocator}};
    CacheKey key = {load_keys, file->location, delete_file_hash(file, 0), columns_hash(columns)};
    TRY(cache_pin(&spec->io.context->cache, key, &loader, pin, error));
    *out = cache_value(*pin);
    return ICEPIN_OK;
}

/* The column may have been dropped since, or added after the snapshot's schema. */
static icepin_status find_column(const ScanSpec *spec, const ContentFile *file, int32_t id,
                                 Arena *arena, Column *out, icepin_error *error) {
    const Field *schema = spec->schema;
    FieldPath path;
    const Field *field = field_find_id(schema, id, &path);
    if (!field)
        field = metadata_find_field(spec->metadata, id, &schema, &path);
    if (!field || type_is_nested(field->type))
        return FAIL(error, ICEPIN_CORRUPT,
                    "%s deletes by field ID %d, which is no primitive column of the table",
                    file->path, id);
    return column_at(schema, &path, arena, out, error);
}

static icepin_status start_group(EqualityGroup *group, const ScanSpec *spec,
                                 const ContentFile *file, Buffer *read, Arena *arena,
                                 icepin_error *error) {
    Column *columns;
    size_t count = file->equality_id_count;
    if (count == 0)
        return FAIL(error, ICEPIN_CORRUPT, "the equality deletes of %s name no columns",
                    file->path);
    TRY(ARENA_NEW(arena, columns, count, error));
    TRY(ARENA_NEW(arena, group->places, count, error));
    group->columns = (Columns){columns, count};

    for (size_t i = 0; i < count; i++) {
        TRY(find_column(spec, file, file->equality_ids[i], arena, &columns[i], error));

        group->places[i] = columns_find(
            (Columns){BUFFER_ITEMS(read, Column), BUFFER_COUNT(read, Column)}, &columns[i]);
        if (group->places[i] == BUFFER_COUNT(read, Column))
            TRY(buffer_append(read, &columns[i], sizeof columns[i], error));
    }
    group->types_hash = columns_hash(group->columns);
    return ICEPIN_OK;
}

static icepin_status add_file(EqualityDeletes *deletes, const ScanSpec *spec,
                              const ContentFile *file, Buffer *columns, Arena *arena,
                              icepin_error *error) {
    Slice ids = {(const uint8_t *)file->equality_ids,
                 file->equality_id_count * sizeof *file->equality_ids};
    EqualityGroup *group = deletes->groups;
    while (group < deletes->groups + deletes->group_count && !slice_equal(group->ids, ids))
        group++;
    if (group == deletes->groups + deletes->group_count) {
        deletes->group_count++;
        group->ids = ids;
        TRY(start_group(group, spec, file, columns, arena, error));
    }
    DeletedKeys *set;
    TRY(ARENA_NEW(arena, set, 1, error));
    TRY(equality_deletes_pin(spec, file, group->columns, &set->pin, &set->keys, error));
    set->next = group->sets;
    group->sets = set;
    group->sets_hash = delete_file_hash(file, group->sets_hash ^ group->types_hash);
    return ICEPIN_OK;
}

static icepin_status merge_if_worthwhile(EqualityDeletes *deletes, EqualityGroup *group,
                                         uint64_t row_count, icepin_error *error) {
    enum { PROBES_PER_ADDITION = 4 };
    uint64_t sets = 0, keys = 0;
    for (const DeletedKeys *set = group->sets; set; set = set->next, sets++)
        keys += set->keys->count;
    if (deletes->merged_from != group->sets_hash) {
        if (row_count * (sets - 1) <= PROBES_PER_ADDITION * keys)
            return ICEPIN_OK;
        interner_clear(&deletes->merged);
        deletes->merged_from = 0;
        for (const DeletedKeys *set = group->sets; set; set = set->next)
            for (size_t i = 0, number; i < set->keys->count; i++)
                TRY(interner_add(&deletes->merged, interner_get(set->keys, i), &number, error));
        deletes->merged_from = group->sets_hash;
    }
    group->merged = &deletes->merged;
    return ICEPIN_OK;
}

icepin_status equality_deletes_start(EqualityDeletes *deletes, const ScanSpec *spec,
                                     const Task *task, uint64_t row_count, Buffer *columns,
                                     Arena *arena, icepin_error *error) {
    if (!task_has_equality_deletes(task))
        return ICEPIN_OK;
    if (!deletes->key.allocator) {
        deletes->key.allocator = arena->allocator;
        deletes->merged = interner_make(arena->allocator);
    }
    TRY(ARENA_NEW(arena, deletes->groups, task->deletes.count, error));
    for (DeleteReach reach = DELETES_PARTITION_EQUALITY; reach <= DELETES_GLOBAL_EQUALITY; reach++)
        for (size_t i = 0; i < task->deletes.lists[reach].count; i++)
            TRY(add_file(deletes, spec, task->deletes.lists[reach].files[i], columns, arena,
                         error));
    return merge_if_worthwhile(deletes, deletes->groups, row_count, error);
}

static bool group_holds(const EqualityGroup *group, Slice key) {
    size_t number;
    if (group->merged)
        return interner_find(group->merged, key, &number);
    for (const DeletedKeys *set = group->sets; set; set = set->next)
        if (interner_find(set->keys, key, &number))
            return true;
    return false;
}

icepin_status equality_deletes_apply(EqualityDeletes *deletes, const Vector *batch, uint8_t *alive,
                                     icepin_error *error) {
    for (size_t i = 0; i < deletes->group_count; i++) {
        const EqualityGroup *group = &deletes->groups[i];
        for (size_t row = 0; row < batch->length; row++) {
            if (!bit_get(alive, row))
                continue;
            buffer_clear(&deletes->key);
            for (size_t j = 0; j < group->columns.count; j++)
                key_put_row(&deletes->key, &batch->children[group->places[j]], 1, row);
            TRY(buffer_status(&deletes->key, error));
            bit_put(alive, row, !group_holds(group, buffer_slice(&deletes->key)));
        }
    }
    return ICEPIN_OK;
}

void equality_deletes_stop(EqualityDeletes *deletes) {
    for (size_t i = 0; i < deletes->group_count; i++)
        for (DeletedKeys *set = deletes->groups[i].sets; set; set = set->next)
            cache_unpin(&set->pin);
    deletes->group_count = 0;
}

void equality_deletes_free(EqualityDeletes *deletes) {
    equality_deletes_stop(deletes);
    buffer_free(&deletes->key);
    interner_free(&deletes->merged);
}
