#include "change/lineage.h"

#include "change/matched_rows.h"

static Field lineage_fields[LINEAGE_COUNT] = {
    {"_row_id", FIELD_ID_ROW_ID, false, {TYPE_INT64}},
    {"_last_updated_sequence_number", FIELD_ID_LAST_UPDATED, false, {TYPE_INT64}}};

static const Field lineage_schema = {
    "", FIELD_ID_NONE, true, {TYPE_STRUCT}, lineage_fields, LINEAGE_COUNT};

icepin_status lineage_extend(const Field *schema, Arena *arena, const Field **out,
                             icepin_error *error) {
    Field *wider;
    for (size_t i = 0; i < LINEAGE_COUNT; i++)
        if (field_child(schema, lineage_fields[i].name))
            return FAIL(error, ICEPIN_UNSUPPORTED,
                        "its column '%s' has a name that version 3 reserves; rename it",
                        lineage_fields[i].name);
    TRY(ARENA_COPY(arena, wider, schema, 1, error));
    TRY(ARENA_NEW(arena, wider->children, schema->child_count + LINEAGE_COUNT, error));
    memcpy(wider->children, schema->children, schema->child_count * sizeof *schema->children);
    memcpy(wider->children + schema->child_count, lineage_fields, sizeof lineage_fields);
    wider->child_count += LINEAGE_COUNT;
    *out = wider;
    return ICEPIN_OK;
}

Column lineage_column(size_t which) {
    return (Column){lineage_fields[which], &lineage_schema, {{(uint32_t)which}, 1}};
}

Value lineage_inherit(const ContentFile *file, size_t which, Value stored, uint64_t position) {
    if (!stored.is_null || !file->has_row_ids)
        return stored;
    return (Value){.integer = which == LINEAGE_ROW_ID ? file->first_row_id + (int64_t)position
                                                      : file->sequence_number};
}

static icepin_status note_ids(void *state, const ContentFile *file, const Vector *batch,
                              const uint32_t *keys, icepin_error *error) {
    (void)error;
    int64_t *ids = state;
    for (size_t i = 0; i < batch->length; i++) {
        Value id = lineage_inherit(file, LINEAGE_ROW_ID, vector_get(&batch->children[1], i),
                                   (uint64_t)vector_get(&batch->children[0], i).integer);
        int64_t *least = &ids[keys[i]];
        if (!id.is_null && (*least == NO_ROW_ID || id.integer < *least))
            *least = id.integer;
    }
    return ICEPIN_OK;
}

icepin_status lineage_of_keys(const Candidates *candidates, Matches matches, int64_t *ids,
                              icepin_error *error) {
    const Column columns[] = {position_column, lineage_column(LINEAGE_ROW_ID)};
    return matched_rows_visit(candidates, matches, (Columns){columns, COUNT_OF(columns)}, note_ids,
                              ids, error);
}
