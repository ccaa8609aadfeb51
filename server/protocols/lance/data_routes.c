/* The routes of Lance's protocol that would read or write its files. A 404 for them could pass for
 * a table that is not there, so each is refused by name. */
#include "server/protocols/lance/protocol.h"
#include "server/protocols/lance/routes.h"

#define PREFIX "lance"
#define REFUSED(operation, path)                                                                   \
    { PREFIX #operation, NULL, path, ACCESS_READ, refuse }

static icepin_status refuse(HttpRequest *request) {
    return lance_refuse(request, request->route->name + strlen(PREFIX));
}

static const HttpRoute routes[] = {
    REFUSED(RestoreTable, LANCE_TABLE_PATH "/restore"),
    REFUSED(UpdateTableSchemaMetadata, LANCE_TABLE_PATH "/schema_metadata/update"),
    REFUSED(ListTableVersions, LANCE_TABLE_PATH "/version/list"),
    REFUSED(CreateTableVersion, LANCE_TABLE_PATH "/version/create"),
    REFUSED(DescribeTableVersion, LANCE_TABLE_PATH "/version/describe"),
    REFUSED(BatchDeleteTableVersions, LANCE_TABLE_PATH "/version/delete"),
    REFUSED(BatchCreateTableVersions, "/v1/table/version/batch-create"),
    REFUSED(BatchCommitTables, "/v1/table/batch-commit"),
    REFUSED(AlterTableAlterColumns, LANCE_TABLE_PATH "/alter_columns"),
    REFUSED(UpdateFieldMetadata, LANCE_TABLE_PATH "/update_field_metadata"),
    REFUSED(AlterTableDropColumns, LANCE_TABLE_PATH "/drop_columns"),
    REFUSED(GetTableStats, LANCE_TABLE_PATH "/stats"),
    REFUSED(InsertIntoTable, LANCE_TABLE_PATH "/insert"),
    REFUSED(MergeInsertIntoTable, LANCE_TABLE_PATH "/merge_insert"),
    REFUSED(UpdateTable, LANCE_TABLE_PATH "/update"),
    REFUSED(DeleteFromTable, LANCE_TABLE_PATH "/delete"),
    REFUSED(QueryTable, LANCE_TABLE_PATH "/query"),
    REFUSED(CountTableRows, LANCE_TABLE_PATH "/count_rows"),
    REFUSED(CreateTable, LANCE_TABLE_PATH "/create"),
    REFUSED(ExplainTableQueryPlan, LANCE_TABLE_PATH "/explain_plan"),
    REFUSED(AnalyzeTableQueryPlan, LANCE_TABLE_PATH "/analyze_plan"),
    REFUSED(AlterTableAddColumns, LANCE_TABLE_PATH "/add_columns"),
    REFUSED(AlterTableBackfillColumns, LANCE_TABLE_PATH "/backfill_column"),
    REFUSED(RefreshMaterializedView, "/v1/materialized_view/{id}/refresh"),
    REFUSED(CreateMaterializedView, "/v1/materialized_view/{id}/create"),
    REFUSED(CreateTableIndex, LANCE_TABLE_PATH "/create_index"),
    REFUSED(CreateTableScalarIndex, LANCE_TABLE_PATH "/create_scalar_index"),
    REFUSED(ListTableIndices, LANCE_TABLE_PATH "/index/list"),
    REFUSED(DescribeTableIndexStats, LANCE_TABLE_PATH "/index/{index_name}/stats"),
    REFUSED(DropTableIndex, LANCE_TABLE_PATH "/index/{index_name}/drop"),
    REFUSED(ListTableTags, LANCE_TABLE_PATH "/tags/list"),
    REFUSED(GetTableTagVersion, LANCE_TABLE_PATH "/tags/version"),
    REFUSED(CreateTableTag, LANCE_TABLE_PATH "/tags/create"),
    REFUSED(DeleteTableTag, LANCE_TABLE_PATH "/tags/delete"),
    REFUSED(UpdateTableTag, LANCE_TABLE_PATH "/tags/update"),
    REFUSED(ListTableBranches, LANCE_TABLE_PATH "/branches/list"),
    REFUSED(CreateTableBranch, LANCE_TABLE_PATH "/branches/create"),
    REFUSED(DeleteTableBranch, LANCE_TABLE_PATH "/branches/delete"),
    REFUSED(DescribeTransaction, "/v1/transaction/{id}/describe"),
    REFUSED(AlterTransaction, "/v1/transaction/{id}/alter"),
};

const RouteTable lance_data_routes = {routes, COUNT_OF(routes), lance_write_table_failure};
