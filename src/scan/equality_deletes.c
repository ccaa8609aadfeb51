#include "scan/equality_deletes.h"

#include "column/key.h"
#include "iceberg/delete_history.h"

enum {
    SMALLEST_SEGMENT = 8,
    FILES_AT_ONCE = 64,
    /* A segment may have this many times the keys that a task needs of it. */
    MOST_EXCESS = 4
};

typedef struct DeletedKeys {
    const Interner *keys;
    size_t count; /* Those with lower numbers apply. */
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

typedef struct Segment {
    Interner keys;
    size_t *counts; /* For each file, how many keys it and the newer ones have. */
} Segment;

typedef struct SegmentLoader {
    const ScanSpec *spec;
    Columns columns;
    const ContentFile *const *files;
    size_t count;
    size_t first_pinned;
    CacheEntry *pins[FILES_AT_ONCE];
} SegmentLoader;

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

static icepin_status pin_file(const ScanSpec *spec, const ContentFile *file, Columns columns,
                              bool in_passing, CacheEntry **pin, icepin_error *error) {
    const Allocator *allocator = &spec->io.context->allocator;
    DeletedKeysLoader loader = {
        spec, file, columns, interner_make(allocator), {.allocator = allocator}};
    CacheKey key = {load_keys, file->location, delete_file_hash(file, 0), columns_hash(columns),
                    in_passing};
    return cache_pin(&spec->io.context->cache, key, &loader, pin, error);
}

icepin_status equality_deletes_pin(const ScanSpec *spec, const ContentFile *file, Columns columns,
                                   CacheEntry **pin, const Interner **out, icepin_error *error) {
    TRY(pin_file(spec, file, columns, false, pin, error));
    *out = cache_value(*pin);
    return ICEPIN_OK;
}

static icepin_status add_keys(Interner *all, const Interner *keys, size_t count,
                              icepin_error *error) {
    for (size_t i = 0, number; i < count; i++)
        TRY(interner_add(all, interner_get(keys, i), &number, error));
    return ICEPIN_OK;
}

static icepin_status pin_member(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    SegmentLoader *loader = state;
    TRY(context_check_cancelled(loader->spec->io.context, error));
    return pin_file(loader->spec, loader->files[loader->first_pinned + item], loader->columns, true,
                    &loader->pins[item], error);
}

/* Adds the keys of the files from `first_pinned` to `end`, which are read side by side. */
static icepin_status merge_files(SegmentLoader *loader, size_t end, Interner *all, size_t *counts,
                                 icepin_error *error) {
    size_t count = end - loader->first_pinned;
    Pool *pool = storage_pool(loader->spec->io.context, loader->files[0]->location);
    icepin_status status = pool_for_each(pool, count, pin_member, loader, error);
    for (size_t i = count; i-- > 0; cache_unpin(&loader->pins[i])) {
        if (status != ICEPIN_OK)
            continue;
        const Interner *keys = cache_value(loader->pins[i]);
        status = add_keys(all, keys, keys->count, error);
        counts[loader->first_pinned + i] = all->count;
    }
    return status;
}

static icepin_status load_segment(void *state, Arena *arena, void **value, icepin_error *error) {
    SegmentLoader *loader = state;
    SCOPED(interner_free) Interner all = interner_make(arena->allocator);
    Segment *segment;
    TRY(ARENA_NEW(arena, segment, 1, error));
    TRY(ARENA_NEW(arena, segment->counts, loader->count, error));
    *value = segment;
    for (size_t end = loader->count; end > 0; end = loader->first_pinned) {
        loader->first_pinned = end - MIN(end, FILES_AT_ONCE);
        TRY(merge_files(loader, end, &all, segment->counts, error));
    }
    return interner_freeze(&all, arena, &segment->keys, error);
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

/* One task's use of one series. */
typedef struct SeriesUse {
    const ScanSpec *spec;
    const DeleteSeries *series;
    size_t start; /* The oldest file that applies. */
    EqualityGroup *group;
} SeriesUse;

/* How many files the set that ends before `end` should have. */
static size_t choose_size(const SeriesUse *use, size_t end) {
    const SeriesTotals *totals = use->series->totals;
    size_t size = end & -end;
    uint64_t needed = totals[end].keys - totals[use->start].keys;
    while (size / 2 >= end - use->start ||
           (size > end - use->start &&
            (totals[end].keys - totals[end - size].keys) / MOST_EXCESS > needed))
        size /= 2;
    return size < SMALLEST_SEGMENT ? 1 : size;
}

static icepin_status pin_set(const SeriesUse *use, size_t first, size_t end, CacheEntry **pin,
                             DeletedKeys *out, icepin_error *error) {
    const DeleteSeries *series = use->series;
    if (end - first == 1) {
        TRY(equality_deletes_pin(use->spec, series->files[first], use->group->columns, pin,
                                 &out->keys, error));
        out->count = out->keys->count;
        return ICEPIN_OK;
    }
    SegmentLoader loader = {use->spec, use->group->columns, series->files + first, end - first};
    CacheKey key = {load_segment, series->files[first]->location,
                    series->totals[end].hash - series->totals[first].hash, use->group->types_hash};
    TRY(cache_pin(&use->spec->io.context->cache, key, &loader, pin, error));
    const Segment *segment = cache_value(*pin);
    out->keys = &segment->keys;
    out->count = segment->counts[MAX(use->start, first) - first];
    return ICEPIN_OK;
}

/* A file that does not apply must not fail the task. So a segment that has such files, and cannot
 * be read, gives way to smaller ones. */
static icepin_status add_sets(EqualityDeletes *deletes, const SeriesUse *use, Arena *arena,
                              icepin_error *error) {
    for (size_t end = use->series->count, most = end; end > use->start;) {
        size_t size = MIN(choose_size(use, end), most);
        DeletedKeys *set;
        CacheEntry *pin = NULL;
        icepin_error failure;
        TRY(ARENA_NEW(arena, set, 1, error));
        TRY(buffer_reserve(&deletes->pins, sizeof pin, error));
        icepin_status status = pin_set(use, end - size, end, &pin, set, &failure);
        if (status != ICEPIN_OK) {
            if (size <= end - use->start || status == ICEPIN_OUT_OF_MEMORY ||
                status == ICEPIN_CANCELLED)
                return error_copy(error, &failure);
            most = size / 2;
            continue;
        }
        buffer_put(&deletes->pins, &pin, sizeof pin);
        set->next = use->group->sets;
        use->group->sets = set;
        end -= size;
    }
    return ICEPIN_OK;
}

static icepin_status add_series(EqualityDeletes *deletes, SeriesUse use, Buffer *columns,
                                Arena *arena, icepin_error *error) {
    const DeleteSeries *series = use.series;
    if (use.start == series->count)
        return ICEPIN_OK;
    const ContentFile *file = series->files[use.start];
    Slice ids = {(const uint8_t *)file->equality_ids,
                 file->equality_id_count * sizeof *file->equality_ids};
    EqualityGroup *group = deletes->groups;
    while (group < deletes->groups + deletes->group_count && !slice_equal(group->ids, ids))
        group++;
    if (group == deletes->groups + deletes->group_count) {
        deletes->group_count++;
        group->ids = ids;
        TRY(start_group(group, use.spec, file, columns, arena, error));
        group->sets_hash = group->types_hash;
    }
    group->sets_hash += series->totals[series->count].hash - series->totals[use.start].hash;
    use.group = group;
    return add_sets(deletes, &use, arena, error);
}

static icepin_status merge_if_worthwhile(EqualityDeletes *deletes, EqualityGroup *group,
                                         uint64_t row_count, icepin_error *error) {
    enum { PROBES_PER_ADDITION = 4 };
    uint64_t sets = 0, keys = 0;
    for (const DeletedKeys *set = group->sets; set; set = set->next, sets++)
        keys += set->count;
    if (deletes->merged_from != group->sets_hash) {
        if (row_count * (sets - 1) <= PROBES_PER_ADDITION * keys)
            return ICEPIN_OK;
        interner_clear(&deletes->merged);
        deletes->merged_from = 0;
        for (const DeletedKeys *set = group->sets; set; set = set->next)
            TRY(add_keys(&deletes->merged, set->keys, set->count, error));
        deletes->merged_from = group->sets_hash;
    }
    group->merged = &deletes->merged;
    return ICEPIN_OK;
}

static void unpin_first(Buffer *pins, size_t count) {
    CacheEntry **items = BUFFER_ITEMS(pins, CacheEntry *);
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++)
        cache_unpin(&items[i]);
    pins->size -= count * sizeof *items;
    memmove(items, items + count, pins->size);
}

icepin_status equality_deletes_start(EqualityDeletes *deletes, const ScanSpec *spec,
                                     const Task *task, uint64_t row_count, Buffer *columns,
                                     Arena *arena, icepin_error *error) {
    const DeleteList *lists = task->deletes.lists + DELETES_PARTITION_EQUALITY;
    size_t earlier_pins = BUFFER_COUNT(&deletes->pins, CacheEntry *);
    if (!task_has_equality_deletes(task))
        return ICEPIN_OK;
    if (!deletes->key.allocator) {
        deletes->key.allocator = deletes->pins.allocator = arena->allocator;
        deletes->merged = interner_make(arena->allocator);
    }
    TRY(ARENA_NEW(arena, deletes->groups,
                  delete_list_series_count(lists[0]) + delete_list_series_count(lists[1]), error));
    for (const DeleteList *list = lists; list < lists + 2; list++) {
        for (size_t i = 0; i < delete_list_series_count(*list); i++) {
            const DeleteSeries *series = &list->history->series[i];
            TRY(add_series(deletes, (SeriesUse){spec, series, delete_series_start(series, *list)},
                           columns, arena, error));
        }
    }
    unpin_first(&deletes->pins, earlier_pins);
    return merge_if_worthwhile(deletes, deletes->groups, row_count, error);
}

static bool group_holds(const EqualityGroup *group, Slice key) {
    size_t number;
    if (group->merged)
        return interner_find(group->merged, key, &number);
    uint64_t hash = hash_bytes(key, 0);
    for (const DeletedKeys *set = group->sets; set; set = set->next)
        if (interner_find_hashed(set->keys, key, hash, &number) && number < set->count)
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
    deletes->group_count = 0;
}

void equality_deletes_free(EqualityDeletes *deletes) {
    equality_deletes_stop(deletes);
    unpin_first(&deletes->pins, BUFFER_COUNT(&deletes->pins, CacheEntry *));
    buffer_free(&deletes->pins);
    buffer_free(&deletes->key);
    interner_free(&deletes->merged);
}
