#include "index/vectors/embedding.h"

#include <math.h>
#include <strings.h>

/* Distances between vectors of this squared length, and their bounds, still fit a float. */
static const double longest_square = 1e30;

static const char *const metric_names[] = {
    [METRIC_COSINE] = "cosine", [METRIC_L2] = "l2", [METRIC_DOT] = "dot"};

icepin_status metric_find(Slice name, Metric *out, icepin_error *error) {
    for (*out = 0; *out < COUNT_OF(metric_names); ++*out)
        if (name.size == strlen(metric_names[*out]) &&
            strncasecmp((const char *)name.data, metric_names[*out], name.size) == 0)
            return ICEPIN_OK;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "'%.*s' is no metric; the choice is cosine, l2 and dot", SLICE_ARGS(name));
}

const char *metric_name(Metric metric) {
    return metric_names[metric];
}

float metric_distance(Metric metric, float score) {
    float opposite = 0 - score; /* Never -0. */
    return metric == METRIC_DOT  ? opposite
           : metric == METRIC_L2 ? sqrtf(opposite)
                                 : MIN(opposite / 2, 2);
}

icepin_status embeddings_check_column(const Column *column, icepin_error *error) {
    const Field *field = &column->field;
    bool is_list = field->type.kind == TYPE_LIST;
    if (field->computation)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "vectors must lie in a column of their own, which '%s' is not", field->name);
    if (field_holds_embeddings(field))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "column '%s': its type is %s%s, and a vector is a list of floats or doubles",
                field->name, is_list ? "a list of " : "", type_name(key_type(field)).text);
}

const char *flaw_text(Flaw flaw) {
    return flaw == FLAW_NULL           ? "is null"
           : flaw == FLAW_NO_DIRECTION ? "is all zeros, and so has no direction for the cosine"
           : flaw == FLAW_NOT_FINITE ? "holds a null, a NaN or a number that is infinite as a float"
                                     : "has a norm of over 1e15";
}

Flaw embedding_prepare(Metric metric, const float *numbers, size_t count, float *out) {
    double square = kernels()->square(numbers, count);
    if (!isfinite(square))
        return FLAW_NOT_FINITE;
    if (metric != METRIC_COSINE) {
        memmove(out, numbers, count * sizeof *out);
        return square > longest_square ? FLAW_TOO_LONG : FLAW_NONE;
    }
    if (square == 0)
        return FLAW_NO_DIRECTION;
    /* In two steps where the factor itself would not fit a float. */
    float factor = (float)(1 / sqrt(square));
    if (!isnormal(factor)) {
        factor = (float)(1 / sqrt(sqrt(square)));
        kernels()->scale(numbers, factor, count, out);
        numbers = out;
    }
    kernels()->scale(numbers, factor, count, out);
    return FLAW_NONE;
}

static double number_at(const Vector *numbers, size_t place) {
    ValueClass class = type_class(numbers->field->type);
    Value value = vector_get(numbers, place);
    return class == CLASS_REAL   ? value.real
           : class == CLASS_WIDE ? (double)value.wide
                                 : (double)value.integer;
}

Flaw embedding_read(Metric metric, const Vector *lists, size_t row, size_t count, float *out) {
    const Vector *numbers = lists->children;
    size_t start = (size_t)vector_offsets(lists)[row];
    if (vector_is_null(lists, row))
        return FLAW_NULL;
    if (embedding_length(lists, row) != count || count == 0)
        return FLAW_LENGTH;
    for (size_t i = 0; numbers->null_count > 0 && i < count; i++)
        if (vector_is_null(numbers, start + i))
            return FLAW_NOT_FINITE;
    TypeKind kind = numbers->field->type.kind;
    if (kind == TYPE_FLOAT)
        return embedding_prepare(metric, BUFFER_ITEMS(&numbers->values, float) + start, count, out);
    for (size_t i = 0; i < count; i++)
        out[i] = (float)(kind == TYPE_DOUBLE ? BUFFER_ITEMS(&numbers->values, double)[start + i]
                                             : number_at(numbers, start + i));
    return embedding_prepare(metric, out, count, out);
}

bool embeddings_include(const float *all, size_t count, size_t stride, const float *embedding,
                        size_t dimensions) {
    for (size_t i = 0; i < count; i++)
        if (memcmp(all + i * stride, embedding, dimensions * sizeof *all) == 0)
            return true;
    return false;
}
