#include "support/sample_batch.h"

#include <stdio.h>

static Field x = {.name = "x", .id = 6, .required = true, .type.kind = TYPE_INT32};
static Field element = {.name = "element", .id = 7, .type.kind = TYPE_INT32};
static Field columns[] = {
    {.name = "id", .id = 1, .required = true, .type.kind = TYPE_INT64},
    {.name = "name", .id = 2, .type.kind = TYPE_STRING},
    {.name = "flag", .id = 3, .type.kind = TYPE_BOOLEAN},
    {.name = "point", .id = 4, .type.kind = TYPE_STRUCT, .children = &x, .child_count = 1},
    {.name = "tags", .id = 5, .type.kind = TYPE_LIST, .children = &element, .child_count = 1},
};

const Field sample_schema = {.name = "",
                             .id = FIELD_ID_NONE,
                             .required = true,
                             .type.kind = TYPE_STRUCT,
                             .children = columns,
                             .child_count = COUNT_OF(columns)};

static icepin_status append_integer(Vector *vector, int64_t integer, icepin_error *error) {
    return vector_append_value(vector, (Value){.integer = integer}, 1, error);
}

static icepin_status append_row(Vector *column, int64_t n, icepin_error *error) {
    TRY(append_integer(&column[SAMPLE_ID], n, error));
    TRY(append_integer(&column[SAMPLE_FLAG], n % 3 == 0, error));
    for (int64_t tag = 0; tag < n % 3; tag++)
        TRY(append_integer(column[SAMPLE_TAGS].children, tag, error));
    TRY(vector_commit_list(&column[SAMPLE_TAGS], error));
    if (n % 4 == 1) {
        TRY(vector_append_nulls(&column[SAMPLE_NAME], 1, error));
        return vector_append_nulls(&column[SAMPLE_POINT], 1, error);
    }
    char name[32];
    (void)snprintf(name, sizeof name, "row %d", (int)n);
    TRY(vector_append_value(&column[SAMPLE_NAME], (Value){.bytes = slice_of(name)}, 1, error));
    TRY(append_integer(column[SAMPLE_POINT].children, -n, error));
    return vector_commit(&column[SAMPLE_POINT], NULL, 1, error);
}

icepin_status sample_append(Vector *batch, size_t first, size_t count, icepin_error *error) {
    for (size_t n = first; n < first + count; n++)
        TRY(append_row(batch->children, (int64_t)n, error));
    return vector_commit(batch, NULL, count, error);
}
