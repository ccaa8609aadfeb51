#include "plan/false_stats.h"

static bool has_id(FieldIds ids, int32_t id) {
    for (size_t i = 0; i < ids.count; i++)
        if (ids.items[i] == id)
            return true;
    return false;
}

icepin_status false_stats_add(FieldIds *columns, const IndexMetadata *index, Arena *arena,
                              icepin_error *error) {
    uint32_t keys = 0;
    int32_t *ids;
    for (size_t i = 0; i < index_part_count(index); i++)
        keys |= index_part_at(index, i)->false_keys;
    if (keys == 0)
        return ICEPIN_OK;
    TRY(ARENA_NEW(arena, ids, columns->count + index->keys.count, error));
    for (size_t i = 0; i < columns->count; i++)
        ids[i] = columns->items[i];
    columns->items = ids;
    for (size_t i = 0; keys != 0; i++, keys >>= 1)
        if (keys & 1)
            ids[columns->count++] = index->keys.items[i];
    return ICEPIN_OK;
}

bool false_stats_concern(FieldIds columns, const Filter *filter) {
    for (size_t i = 0; i < filter->column_count; i++)
        if (has_id(columns, filter->columns[i].field.id))
            return true;
    return false;
}

icepin_status false_stats_mark(FieldIds columns, Filter *filter, Arena *arena,
                               icepin_error *error) {
    FilterColumn *marked;
    if (!false_stats_concern(columns, filter))
        return ICEPIN_OK;
    TRY(ARENA_COPY(arena, marked, filter->columns, filter->column_count, error));
    for (size_t i = 0; i < filter->column_count; i++)
        marked[i].has_false_stats |= has_id(columns, marked[i].field.id);
    filter->columns = marked;
    return ICEPIN_OK;
}
