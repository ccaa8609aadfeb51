#include "arguments.h"
#include "handle.h"
#include "module.h"
#include "results.h"

static PyObject *index_create(Call *call, PyObject *arguments) {
    icepin_index_create_options options;
    icepin_table *table;
    const char *name;
    PyObject *definition;
    int define_only;
    if (!PyArg_ParseTuple(arguments, "O&sOp", as_table, &table, &name, &definition, &define_only) ||
        !read_index_options(call, definition, &options))
        return NULL;
    options.define_only = define_only;
    if (!RUN(call, icepin_index_create(table, name, &options, &call->error)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *index_register(Call *call, PyObject *arguments) {
    icepin_table *table;
    const char *name, *location;
    if (!PyArg_ParseTuple(arguments, "O&ss", as_table, &table, &name, &location) ||
        !RUN(call, icepin_index_register(table, name, location, &call->error)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *index_refresh(Call *call, PyObject *arguments) {
    icepin_refresh_options options = ICEPIN_REFRESH_OPTIONS_INIT;
    icepin_refresh_report report = ICEPIN_REFRESH_REPORT_INIT;
    icepin_table *table;
    const char *name;
    int mode;
    if (!PyArg_ParseTuple(arguments, "O&siO&", as_table, &table, &name, &mode, as_size,
                          &options.memory))
        return NULL;
    options.mode = (icepin_refresh_mode)mode;
    if (!RUN(call, icepin_index_refresh(table, name, &options, &report, &call->error)))
        return NULL;
    return tuple_of_refresh(&report);
}

static PyObject *index_expire(Call *call, PyObject *arguments) {
    icepin_expire_options options = ICEPIN_EXPIRE_OPTIONS_INIT;
    icepin_expire_report report = ICEPIN_EXPIRE_REPORT_INIT;
    icepin_table *table;
    const char *name;
    OptionalCount keep_snapshots, grace_seconds;
    int dry_run;
    if (!PyArg_ParseTuple(arguments, "O&sO&O&p", as_table, &table, &name, as_optional_count,
                          &keep_snapshots, as_optional_count, &grace_seconds, &dry_run))
        return NULL;
    options.keep_snapshots = keep_snapshots.given;
    options.grace_seconds = grace_seconds.given;
    options.dry_run = dry_run;
    if (!RUN(call, icepin_index_expire(table, name, &options, &report, &call->error)))
        return NULL;
    return tuple_of_index_expiry(&report);
}

static PyObject *index_verify(Call *call, PyObject *arguments) {
    icepin_verify_report report = ICEPIN_VERIFY_REPORT_INIT;
    icepin_table *table;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&s", as_table, &table, &name) ||
        !RUN(call, icepin_index_verify(table, name, &report, &call->error)))
        return NULL;
    return Py_BuildValue(report.recall_queries > 0 ? "KKKd" : "KKK", report.leaves, report.entries,
                         report.data_files, report.recall);
}

static PyObject *index_drop(Call *call, PyObject *arguments) {
    icepin_table *table;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&s", as_table, &table, &name) ||
        !RUN(call, icepin_index_drop(table, name, &call->error)))
        return NULL;
    Py_RETURN_NONE;
}

static icepin_status gather_index(void *list, const icepin_index_entry *index,
                                  icepin_error *error) {
    return gather_name(list, index->name, error);
}

static PyObject *index_list(Call *call, PyObject *arguments) {
    icepin_table *table;
    PyObject *list;
    if (!PyArg_ParseTuple(arguments, "O&", as_table, &table) || !(list = PyList_New(0)))
        return NULL;
    return gathered(list, RUN(call, icepin_index_list(table, gather_index, list, &call->error)));
}

static PyObject *convert_part(const void *item) {
    const icepin_index_part *part = item;
    return Py_BuildValue("LLLNKKK", part->id, part->source_snapshot_id, part->timestamp_ms,
                         PyBool_FromLong(part->in_use), part->entries, part->leaves, part->bytes);
}

static PyObject *index_info(Call *call, PyObject *arguments) {
    icepin_table *table;
    icepin_index *index;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&s", as_table, &table, &name) ||
        !RUN(call, icepin_index_open(table, name, &index, &call->error)))
        return NULL;
    const icepin_index_info *info = icepin_index_describe(index);
    /* clang-format off */
    PyObject *result = Py_BuildValue("{ss sz sz sz sz sz sz sz sN sN sN sK sK sK sK sK sK sK sK sN sN}",
        "name", info->name,
        "uuid", info->uuid,
        "type", info->type,
        "transform", info->transform,
        "metadata_location", info->metadata_location,
        "metadata_json", info->metadata_json,
        "owner", info->owner,
        "unusable", info->unusable,
        "key", tuple_of_texts(info->key_columns, info->key_column_count),
        "include", tuple_of_texts(info->included_columns, info->included_column_count),
        "inside_table", PyBool_FromLong(info->inside_table),
        "entries", info->entries,
        "leaves", info->leaves,
        "bytes", info->bytes,
        "dead_entries", info->dead_entries,
        "covered_files", info->covered_files,
        "table_files", info->table_files,
        "covered_rows", info->covered_rows,
        "table_rows", info->table_rows,
        "snapshots", tuple_of(info->snapshots, info->snapshot_count, convert_part),
        "layers", tuple_of(info->layers, info->layer_count, convert_part));
    /* clang-format on */
    icepin_index_close(index);
    return result;
}

static icepin_status gather_catalog_index(void *list, const icepin_catalog_index *index,
                                          icepin_error *error) {
    const icepin_index_info *info = index->info ? index->info : &(icepin_index_info){0};
    return gather(list, error, "(isszszsKKKKKK)", index->table_presence, index->name,
                  index->table_uuid, index->table, index->location, index->problem, index->owner,
                  index->stored_files, index->stored_bytes, info->covered_files, info->table_files,
                  info->covered_rows, info->table_rows);
}

static PyObject *catalog_indexes(Call *call, PyObject *arguments) {
    icepin_catalog_indexes_options options = ICEPIN_CATALOG_INDEXES_OPTIONS_INIT;
    icepin_catalog *catalog;
    PyObject *list;
    int removes, dry_run;
    if (!PyArg_ParseTuple(arguments, "O&zpp", as_catalog, &catalog, &options.index_root, &removes,
                          &dry_run) ||
        !(list = PyList_New(0)))
        return NULL;
    options.dry_run = dry_run;
    return gathered(
        list,
        RUN(call, (removes ? icepin_catalog_remove_gone_indexes : icepin_catalog_list_indexes)(
                      catalog, &options, gather_catalog_index, list, &call->error)));
}

Function index_functions[] = {
    FUNCTION(index_create),    FUNCTION(index_register),
    FUNCTION(index_refresh),   FUNCTION(index_expire),
    FUNCTION(index_verify),    FUNCTION(index_drop),
    FUNCTION(index_list),      FUNCTION(index_info),
    FUNCTION(catalog_indexes), {{0}},
};
