#include "engine/readings.h"

#include "expr/builder.h"

typedef enum Reading { READING_PRUNING, READING_POSSIBLE, READING_CERTAIN } Reading;

/* The request's schema, with a computed column after its own for each partition field. */
typedef struct WideSchema {
    Field root;
    PartitionSource *sources; /* For each column. */
} WideSchema;

typedef struct FilterReader {
    const ScanRequest *request;
    const WideSchema *schema;
    Reading reading;
    FilterBuilder *builder;
} FilterReader;

static icepin_status widen(const NameScope *names, Arena *arena, WideSchema *out,
                           icepin_error *error) {
    const TableMetadata *metadata = names->metadata;
    size_t count = names->schema->child_count, room = count;
    Field *fields;
    for (size_t i = 0; i < metadata->spec_count; i++)
        room += metadata->specs[i].field_count;
    TRY(ARENA_NEW(arena, fields, room, error));
    TRY(ARENA_NEW(arena, out->sources, room, error));
    for (size_t i = 0; i < count; i++)
        fields[i] = names->schema->children[i];
    for (const PartitionSpec *spec = metadata->specs; spec < metadata->specs + metadata->spec_count;
         spec++)
        for (const PartitionField *it = spec->fields; it < spec->fields + spec->field_count; it++) {
            out->sources[count] = (PartitionSource){it->source_id, it->transform};
            fields[count++] = (Field){it->name, FIELD_ID_NONE,
                                      .type = metadata_partition_type(metadata, names->schema, it)};
        }
    out->root = field_struct(fields, count);
    return ICEPIN_OK;
}

/* Java's library orders floats and UUIDs in ways of its own. */
static bool find_column(const FilterReader *reader, const Expression *test, FieldPath *out) {
    const WideSchema *schema = reader->schema;
    if (!test->is_understood)
        return false;
    Type type = test->field->type;
    if (reader->reading == READING_CERTAIN && test->value_count > 0 &&
        (type_class(type) == CLASS_REAL ||
         (type.kind == TYPE_UUID && expression_is_ordering(test))))
        return false;
    if (test->transform.kind == TRANSFORM_IDENTITY)
        return field_find_id(&schema->root, test->field->id, out) != NULL;
    for (uint32_t i = 0; reader->reading == READING_PRUNING && i < schema->root.child_count; i++) {
        *out = (FieldPath){{i}, 1};
        if (partition_sources_equal(schema->sources[i],
                                    (PartitionSource){test->field->id, test->transform}))
            return true;
    }
    return false;
}

static PredicateOp opposite(PredicateOp op) {
    static const PredicateOp opposites[] = {[PREDICATE_IN] = PREDICATE_NOT_IN,
                                            [PREDICATE_LESS] = PREDICATE_GREATER_OR_EQUAL,
                                            [PREDICATE_LESS_OR_EQUAL] = PREDICATE_GREATER,
                                            [PREDICATE_GREATER] = PREDICATE_LESS_OR_EQUAL,
                                            [PREDICATE_GREATER_OR_EQUAL] = PREDICATE_LESS,
                                            [PREDICATE_LIKE] = PREDICATE_NOT_LIKE,
                                            [PREDICATE_IS_NULL] = PREDICATE_NOT_NULL,
                                            [PREDICATE_IS_NAN] = PREDICATE_NOT_NAN};
    return opposites[op];
}

/* Pushes what the test says of values that are neither null nor NaN. */
static icepin_status push_ordinary(FilterBuilder *builder, const Expression *test, bool negated,
                                   Predicate predicate, icepin_error *error) {
    bool is_required =
        BUFFER_ITEMS(&builder->columns, FilterColumn)[predicate.column].field.required;
    predicate.op = negated ? opposite(test->op) : test->op;
    if (test->op == PREDICATE_IS_NULL && is_required)
        return builder_push_constant(builder, negated, error);
    if (predicate.op == PREDICATE_NOT_IN && test->value_count == 0)
        return builder_push_op(builder, predicate, PREDICATE_NOT_NULL, NULL, error);
    if (test->op == PREDICATE_LIKE) {
        Like like = like_of_prefix(test->values->bytes);
        TRY(ARENA_COPY(builder->arena, predicate.like, &like, 1, error));
    } else {
        predicate.values = test->values;
        predicate.value_count = test->value_count;
    }
    return builder_push(builder, predicate, error);
}

/* Whether nulls and NaNs pass the negation of a test that they fail. When they plan, Iceberg's
 * libraries take NOT (x < 5) for x >= 5. */
static bool negation_passes_all_others(const FilterReader *reader, const Expression *test) {
    if (reader->reading == READING_CERTAIN || test->op == PREDICATE_IS_NULL)
        return false;
    return reader->reading == READING_POSSIBLE || !expression_is_ordering(test) ||
           reader->request->client == ICEPIN_PLAN_CLIENT_OTHER;
}

static icepin_status push_test(const FilterReader *reader, const Expression *test, bool negated,
                               icepin_error *error) {
    FilterBuilder *builder = reader->builder;
    size_t mark = builder_mark(builder);
    FieldPath path;
    Predicate start;
    if (!find_column(reader, test, &path))
        return builder_push_constant(builder, reader->reading != READING_CERTAIN, error);
    TRY(builder_column(builder, &path, &start, error));
    TRY(push_ordinary(builder, test, negated, start, error));
    bool nulls_pass = negated && negation_passes_all_others(reader, test),
         nan_is_greatest =
             reader->reading == READING_POSSIBLE && !predicate_is_below(&(Predicate){test->op});
    if (nulls_pass)
        TRY(builder_push_op(builder, start, PREDICATE_IS_NULL, NULL, error));
    if (type_class(start.type) == CLASS_REAL && expression_is_ordering(test) &&
        (nulls_pass || nan_is_greatest))
        TRY(builder_push_op(builder, start, PREDICATE_IS_NAN, NULL, error));
    return builder_join(builder, FILTER_OR, mark, error);
}

/* Pushes operands for a junction of the kind `above`. A long chain of one kind is joined once. */
static icepin_status push_node(const FilterReader *reader, const Expression *node, bool negated,
                               FilterNodeKind above, icepin_error *error) {
    negated = negated != node->is_negative;
    if (node->kind == EXPRESSION_TRUE)
        return builder_push_constant(reader->builder, !negated, error);
    if (node->kind == EXPRESSION_TEST)
        return push_test(reader, node, negated, error);
    if (node->kind == EXPRESSION_NOT)
        return push_node(reader, node->operands, !negated, above, error);
    FilterNodeKind kind =
        junction_under(negated, node->kind == EXPRESSION_AND ? FILTER_AND : FILTER_OR);
    size_t mark = builder_mark(reader->builder);
    TRY(push_node(reader, &node->operands[0], negated, kind, error));
    TRY(push_node(reader, &node->operands[1], negated, kind, error));
    return kind == above ? ICEPIN_OK : builder_join(reader->builder, kind, mark, error);
}

/* Java's library rules out no file by its bounds against a long list. A DELETE needs those files:
 * see keep_partial_file. */
static void distrust_for_long_lists(const FilterNode *node, FilterColumn *columns) {
    enum { JAVAS_LONGEST_LIST = 200 };
    for (size_t i = 0; i < node->operand_count; i++)
        distrust_for_long_lists(&node->operands[i], columns);
    if (node->kind == FILTER_PREDICATE && node->predicate.value_count > JAVAS_LONGEST_LIST)
        columns[node->predicate.column].has_false_stats = true;
}

static icepin_status read_as(const ScanRequest *request, const WideSchema *schema, Reading reading,
                             Arena *arena, Filter *out, icepin_error *error) {
    const Field *root = reading == READING_PRUNING ? &schema->root : request->names.schema;
    SCOPED(builder_free) FilterBuilder builder = builder_make(root, &highest_limits, arena);
    FilterColumn *columns;
    TRY(push_node(&(FilterReader){request, schema, reading, &builder}, &request->filter.root, false,
                  FILTER_AND, error));
    TRY(builder_finish(&builder, out, error));
    TRY(ARENA_COPY(arena, columns, out->columns, out->column_count, error));
    for (size_t i = 0; i < out->column_count; i++)
        columns[i].computed = schema->sources[columns[i].path.steps[0]];
    if (reading == READING_PRUNING && request->may_be_write)
        distrust_for_long_lists(&out->root, columns);
    out->columns = columns;
    return ICEPIN_OK;
}

icepin_status readings_make(const ScanRequest *request, Arena *arena, Readings *out,
                            icepin_error *error) {
    WideSchema *schema;
    TRY(ARENA_NEW(arena, schema, 1, error));
    TRY(widen(&request->names, arena, schema, error));
    TRY(read_as(request, schema, READING_PRUNING, arena, &out->pruning, error));
    TRY(read_as(request, schema, READING_POSSIBLE, arena, &out->possible, error));
    return read_as(request, schema, READING_CERTAIN, arena, &out->certain, error);
}
