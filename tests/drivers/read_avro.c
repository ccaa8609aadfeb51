/* read_avro FILE STEPS [LEFT_OUT...]
 *
 * Prints the schema of an Avro file and then its rows, as JSON Lines. STEPS such as "5,-100,7" are
 * numbers of rows to read or, if negative, to skip, and repeat until the file ends. Fields with a
 * name among LEFT_OUT are not read. A struct is an object, and a list or a map is an array. */
#include <stdio.h>
#include <stdlib.h>

#include "avro/reader.h"
#include "iceberg/schema.h"

static void prune(Field *field, char **left_out) {
    size_t kept = 0;
    for (size_t i = 0; i < field->child_count; i++) {
        char **name = left_out;
        while (*name && strcmp(*name, field->children[i].name) != 0)
            name++;
        prune(&field->children[i], left_out);
        if (!*name)
            field->children[kept++] = field->children[i];
    }
    field->child_count = kept;
}

static json_t *to_json(const Vector *vector, size_t row) {
    const Field *field = vector->field;
    json_t *json;
    if (vector_is_null(vector, row))
        return json_null();
    if (field->type.kind == TYPE_STRUCT) {
        json = json_object();
        for (size_t i = 0; i < field->child_count; i++)
            json_object_set_new(json, field->children[i].name, to_json(&vector->children[i], row));
    } else if (type_is_repeated(field->type)) {
        json = json_array();
        for (int32_t i = vector_offsets(vector)[row]; i < vector_offsets(vector)[row + 1]; i++)
            json_array_append_new(json, to_json(vector->children, (size_t)i));
    } else if (value_to_json(field->type, vector_get(vector, row), &system_allocator, &json,
                             NULL) != ICEPIN_OK) {
        abort();
    }
    return json;
}

static void print(json_t *json) {
    json_dumpf(json, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(json);
}

static icepin_status print_rows(AvroReader *reader, char *steps, Vector *batch,
                                icepin_error *error) {
    for (char *next = steps;; next = *next ? next + 1 : steps) {
        long step = strtol(next, &next, 10);
        uint64_t skipped = 0;
        size_t read = 0;
        vector_clear(batch);
        if (step < 0)
            TRY(avro_reader_skip(reader, (uint64_t)-step, &skipped, error));
        else
            TRY(avro_reader_read(reader, (size_t)step, batch, &read, error));
        for (size_t row = 0; row < batch->length; row++)
            print(to_json(batch, row));
        if (read + skipped < (uint64_t)labs(step))
            return ICEPIN_OK;
    }
}

static icepin_status run(char **arguments, icepin_error *error) {
    Arena arena = {.allocator = &system_allocator};
    Io io = {0};
    Input input = {0};
    AvroReader *reader = NULL;
    Vector batch = {0};
    Field wanted;
    json_t *schema;
    icepin_status status;
    TRY_OR_DONE(icepin_context_open(NULL, &io.context, error));
    TRY_OR_DONE(input_open(io, arguments[0], &input, error));
    TRY_OR_DONE(avro_reader_open(&input, &reader, error));
    TRY_OR_DONE(schema_to_json(avro_reader_schema(reader), arena.allocator, &schema, error));
    print(schema);
    TRY_OR_DONE(field_copy(avro_reader_schema(reader), &arena, &wanted, error));
    prune(&wanted, arguments + 2);
    TRY_OR_DONE(vector_bind(&batch, &wanted, arena.allocator, error));
    status = print_rows(reader, arguments[1], &batch, error);
done:
    vector_free(&batch);
    avro_reader_close(reader);
    input_close(&input);
    arena_free(&arena);
    icepin_context_close(io.context);
    return status;
}

int main(int count, char **arguments) {
    icepin_error error = {.message = "usage: read_avro FILE STEPS [LEFT_OUT...]"};
    if (count >= 3 && run(arguments + 1, &error) == ICEPIN_OK)
        return 0;
    (void)fprintf(stderr, "%s\n", error.message);
    return 1;
}
