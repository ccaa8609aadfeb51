#include "engine/residual.h"

enum { FLAGS = JSON_COMPACT | JSON_ENCODE_ANY, LONG_BYTES = 1024, MOST_BYTES_FOR_SPARK = 16 << 20 };

static bool has_infinity(const Expression *test) {
    for (size_t i = 0; test->is_understood && i < test->value_count; i++)
        if (test->transform.kind == TRANSFORM_IDENTITY &&
            type_class(test->field->type) == CLASS_REAL && isinf(test->values[i].real))
            return true;
    return false;
}

static bool is_partitioned(const TableMetadata *metadata) {
    for (size_t i = 0; i < metadata->spec_count; i++)
        if (metadata->specs[i].field_count > 0)
            return true;
    return false;
}

/* Java cannot read back its own infinities. In a partitioned table it looks for each name in the
 * current schema, and then again in the scan's. */
static bool java_refuses(const ScanRequest *request, const Expression *test) {
    const NameScope *names = &request->names;
    if (has_infinity(test))
        return true;
    if (!test->name || !is_partitioned(names->metadata))
        return false;
    const Field *now = names_find_in(names, &names->metadata->current_schema->root, test->name);
    return !now || !test->field || now->id != test->field->id;
}

static bool takes_identity(const Expression *test) {
    return json_is_string(json_object_get(test->json, "term")) &&
           !(test->field &&
             (type_is_nested(test->field->type) || test->field->type.alias != ALIAS_NONE));
}

/* Spark can do without a test. Other callers may not, and had better fail. A test in the protocol's
 * new form, which Java does not send today, cannot be wrapped. */
static json_t *test_for_java(const ScanRequest *request, const Expression *test, bool negated) {
    if ((request->is_spark && java_refuses(request, test)) ||
        (request->may_be_write && !json_object_get(test->json, "term")))
        return json_boolean(!negated);
    json_t *copy = json_copy((json_t *)test->json);
    if (!request->may_be_write || !takes_identity(test))
        return copy;
    return json_with(
        copy, "term",
        json_pack("{ssssss}", "type", "transform", "transform", "identity", "term", test->name));
}

/* NULL if memory runs out. */
static json_t *node_for_java(const ScanRequest *request, const Expression *node, bool negated) {
    if (node->kind == EXPRESSION_TRUE)
        return json_boolean(!node->is_negative);
    if (node->kind == EXPRESSION_TEST)
        return test_for_java(request, node, negated);
    json_t *copy = json_copy((json_t *)node->json);
    if (node->kind == EXPRESSION_NOT)
        return json_with(copy, "child", node_for_java(request, node->operands, !negated));
    copy = json_with(copy, "left", node_for_java(request, &node->operands[0], negated));
    return json_with(copy, "right", node_for_java(request, &node->operands[1], negated));
}

/* A test of the expression that is not understood, or else any. NULL if it has none. */
static const Expression *find_test(const Expression *node) {
    const Expression *found = node->kind == EXPRESSION_TEST ? node : NULL;
    for (size_t i = 0; i < expression_operand_count(node) && (!found || found->is_understood);
         i++) {
        const Expression *below = find_test(&node->operands[i]);
        found = below ? below : found;
    }
    return found;
}

/* In place of a filter that is slow to parse for each file, or that PyIceberg cannot read back. */
static icepin_status shorten_for_pyiceberg(const Expression *filter, Arena *arena,
                                           const char **text, icepin_error *error) {
    const Expression *test = find_test(filter);
    if (!test || !test->name || (test->is_understood && strlen(*text) <= LONG_BYTES))
        return ICEPIN_OK;
    json_auto_t *either =
        json_pack("{sss{ssss}s{ssss}}", "type", "or", "left", "type", "is-null", "term", test->name,
                  "right", "type", "not-null", "term", test->name);
    return json_to_text(either, FLAGS, arena, text, error);
}

icepin_status residual_make(const ScanRequest *request, size_t file_count, Arena *arena,
                            const char **out, icepin_error *error) {
    const Expression *filter = &request->filter.root;
    json_auto_t *json = request->client == ICEPIN_PLAN_CLIENT_JAVA
                            ? node_for_java(request, filter, false)
                            : json_incref((json_t *)filter->json);
    TRY(json_to_text(json, FLAGS, arena, out, error));
    if (request->is_spark && strlen(*out) > LONG_BYTES &&
        strlen(*out) * file_count > MOST_BYTES_FOR_SPARK)
        *out = "true";
    return request->client == ICEPIN_PLAN_CLIENT_PYICEBERG
               ? shorten_for_pyiceberg(filter, arena, out, error)
               : ICEPIN_OK;
}
