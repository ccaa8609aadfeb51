/* A namespace exists while any row names it or one below it. One that was created has a row for
 * each property, and one that only says that it exists. */
#include "catalog/sql_database.h"

#define MARKER "exists"
#define OF_NAMESPACE " FROM iceberg_namespace_properties WHERE catalog_name = $1 AND namespace = $2"
#define IS_BELOW "substr(name, 1, length($2) + 1) = $2 || '.'"

/* Selects from the namespaces that rows name, as `name`, with whether the row is of a table. */
static icepin_status select_names(SqlCall *call, const char *what, const char *condition,
                                  const char *spelled, SqlCells *out, icepin_error *error) {
    SqlShape shape = call->shape;
    SqlStatement statement = {.parameters = {NULL, spelled}};
    *out = (SqlCells){0};
    if (!shape.has_tables)
        return ICEPIN_OK;
    TRY(arena_format(&call->arena, &statement.sql, error,
                     "SELECT %s FROM (SELECT catalog_name, table_namespace AS name, 1 AS is_table "
                     "FROM iceberg_tables%s%s) AS named WHERE catalog_name = $1 AND (%s",
                     what,
                     shape.has_namespaces ? " UNION ALL SELECT catalog_name, namespace, 0 FROM "
                                            "iceberg_namespace_properties"
                                          : "",
                     shape.has_datasets
                         ? " UNION ALL SELECT catalog_name, table_namespace, 1 FROM icepin_datasets"
                         : "",
                     condition));
    return sql_run(call, statement, out, error);
}

static icepin_status exists(SqlCall *call, const char *spelled, bool *out, icepin_error *error) {
    SqlCells found;
    TRY(select_names(call, "1", "name = $2 OR " IS_BELOW ") LIMIT 1", spelled, &found, error));
    *out = found.count > 0;
    return ICEPIN_OK;
}

icepin_status sql_need_namespace(SqlCall *call, const char *spelled, icepin_error *error) {
    bool is_there;
    TRY(exists(call, spelled, &is_there, error));
    if (!is_there)
        return FAIL(error, ICEPIN_NO_SUCH_NAMESPACE,
                    "there is no namespace '%s' in the catalog %s%s", spelled,
                    call->database->label, sql_absence(call));
    return ICEPIN_OK;
}

static icepin_status store(SqlCall *call, const char *spelled, const icepin_property *changes,
                           size_t count, icepin_error *error) {
    for (size_t i = 0; i <= count; i++) {
        icepin_property change = i < count ? changes[i] : (icepin_property){MARKER, "true"};
        SqlStatement statement = {"DELETE" OF_NAMESPACE " AND property_key = $3",
                                  {NULL, spelled, change.key, change.value}};
        if (i < count && strcmp(change.key, MARKER) == 0)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "an SQL catalog keeps the property '" MARKER "' for itself");
        TRY(sql_run(call, statement, NULL, error));
        statement.sql = "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, "
                        "property_key, property_value) VALUES ($1, $2, $3, $4)";
        if (change.value)
            TRY(sql_run(call, statement, NULL, error));
    }
    return ICEPIN_OK;
}

static icepin_status create_namespace(void *state, icepin_name name,
                                      const icepin_property *properties, size_t count,
                                      icepin_error *error) {
    SqlCall call;
    const char *spelled;
    bool is_there;
    icepin_status status;
    TRY_OR_DONE(sql_call_start(&call, state, SQL_CREATE, error));
    TRY_OR_DONE(sql_namespace(&call, name, name.count, &spelled, error));
    TRY_OR_DONE(exists(&call, spelled, &is_there, error));
    status = is_there
                 ? FAIL(error, ICEPIN_ALREADY_EXISTS, "the namespace '%s' exists already", spelled)
                 : store(&call, spelled, properties, count, error);
done:
    return sql_call_free(&call, sql_call_end(&call, status, error));
}

/* Starts a call on a namespace that must exist, unless it is the top. */
static icepin_status start_on(SqlCall *call, Database *database, SqlAccess access, icepin_name name,
                              const char **spelled, icepin_error *error) {
    TRY(sql_call_start(call, database, access, error));
    TRY(sql_namespace(call, name, name.count, spelled, error));
    return name.count > 0 ? sql_need_namespace(call, *spelled, error) : ICEPIN_OK;
}

static icepin_status list_namespaces(void *state, icepin_name parent, icepin_name_callback callback,
                                     void *callback_state, icepin_error *error) {
    SqlCall call;
    const char *spelled, *level;
    SqlCells below = {0};
    icepin_status status = start_on(&call, state, SQL_READ, parent, &spelled, error);
    if (status == ICEPIN_OK)
        status = select_names(&call, "DISTINCT name", parent.count ? IS_BELOW ")" : "name <> '')",
                              spelled, &below, error);
    TRY_OR_DONE(sql_call_end(&call, status, error));
    for (size_t i = 0; i < below.count; i++) {
        const char *rest = below.items[i] + strlen(spelled) + (parent.count > 0);
        TRY_OR_DONE(ARENA_COPY(&call.arena, level, rest, strcspn(rest, "."), error));
        TRY_OR_DONE(callback(callback_state, level, error));
    }
done:
    return sql_call_free(&call, status);
}

static icepin_status load_namespace(void *state, icepin_name name,
                                    icepin_property_callback callback, void *callback_state,
                                    icepin_error *error) {
    SqlCall call;
    SqlStatement statement = {"SELECT property_key, property_value" OF_NAMESPACE
                              " AND property_key <> '" MARKER "' AND property_value IS NOT NULL"};
    SqlCells pairs = {0};
    icepin_status status = start_on(&call, state, SQL_READ, name, &statement.parameters[1], error);
    if (status == ICEPIN_OK && call.shape.has_namespaces)
        status = sql_run(&call, statement, &pairs, error);
    status = sql_call_end(&call, status, error);
    for (size_t i = 0; status == ICEPIN_OK && i < pairs.count; i += 2)
        status =
            callback(callback_state, &(icepin_property){pairs.items[i], pairs.items[i + 1]}, error);
    return sql_call_free(&call, status);
}

static icepin_status update_namespace(void *state, icepin_name name, const icepin_property *changes,
                                      size_t count, icepin_error *error) {
    SqlCall call;
    const char *spelled;
    icepin_status status = start_on(&call, state, SQL_CHANGE, name, &spelled, error);
    if (status == ICEPIN_OK)
        status = store(&call, spelled, changes, count, error);
    return sql_call_free(&call, sql_call_end(&call, status, error));
}

static icepin_status drop_namespace(void *state, icepin_name name, icepin_error *error) {
    SqlCall call;
    const char *spelled;
    SqlCells inside;
    icepin_status status;
    TRY_OR_DONE(start_on(&call, state, SQL_CHANGE, name, &spelled, error));
    TRY_OR_DONE(select_names(&call, "1", "(name = $2 AND is_table = 1) OR " IS_BELOW ") LIMIT 1",
                             spelled, &inside, error));
    status =
        inside.count > 0
            ? FAIL(error, ICEPIN_NOT_EMPTY,
                   "the namespace '%s' is not empty; drop what lies in it first", spelled)
            : sql_run(&call, (SqlStatement){"DELETE" OF_NAMESPACE, {NULL, spelled}}, NULL, error);
done:
    return sql_call_free(&call, sql_call_end(&call, status, error));
}

void sql_offer_namespaces(icepin_backend *backend) {
    backend->create_namespace = create_namespace;
    backend->list_namespaces = list_namespaces;
    backend->load_namespace = load_namespace;
    backend->update_namespace = update_namespace;
    backend->drop_namespace = drop_namespace;
}
