#include "base/json_vectors.h"

static icepin_status refuse(icepin_error *error) {
    return FAIL(
        error, ICEPIN_INVALID_ARGUMENT,
        "a query is an array of numbers, such as [0.12, -0.4], and a batch is an array of those");
}

icepin_status json_to_queries(const json_t *json, Arena *arena, icepin_search *out,
                              icepin_error *error) {
    const json_t *first = json_array_get(json, 0);
    size_t batch = json_is_array(first) ? json_array_size(json) : 0,
           length = json_array_size(batch ? first : json);
    float *numbers;
    if (length == 0)
        return refuse(error);
    for (size_t i = 1; i < batch; i++)
        if (json_array_size(json_array_get(json, i)) != length)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "the query in row %zu has %zu numbers, and the first has %zu", i + 1,
                        json_array_size(json_array_get(json, i)), length);
    TRY(ARENA_NEW(arena, numbers, MAX(batch, 1) * length, error));
    for (size_t i = 0; i < MAX(batch, 1) * length; i++) {
        const json_t *number =
            json_array_get(batch ? json_array_get(json, i / length) : json, i % length);
        if (!json_is_number(number))
            return refuse(error);
        numbers[i] = (float)json_number_value(number);
    }
    out->near = numbers;
    out->dimensions = length;
    out->query_count = batch;
    return ICEPIN_OK;
}
