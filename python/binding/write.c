#include "arguments.h"
#include "arrow.h"
#include "handle.h"
#include "module.h"

static PyObject *convert_report(const icepin_write_report *report) {
    PyObject *snapshot_id =
        report->committed ? PyLong_FromLongLong(report->snapshot_id) : Py_NewRef(Py_None);
    return Py_BuildValue("NKKKKK", snapshot_id, report->rows_added, report->files_added,
                         report->bytes_added, report->files_known, report->files_rewritten);
}

static PyObject *table_create(Call *call, PyObject *arguments) {
    icepin_table_create_options options = ICEPIN_TABLE_CREATE_OPTIONS_INIT;
    icepin_catalog *catalog;
    const char *name;
    PyObject *schema, *rows, *properties;
    if (!PyArg_ParseTuple(arguments, "O&sOOzziO", as_catalog, &catalog, &name, &schema, &rows,
                          &options.location, &options.partition_by, &options.format_version,
                          &properties) ||
        (schema != Py_None && !as_schema(schema, &options.schema)) ||
        (rows != Py_None && !as_stream(rows, &options.rows)) ||
        !read_properties(call, properties, &options.properties, &options.property_count) ||
        !RUN(call, icepin_table_create(catalog, name, &options, NULL, &call->error)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *table_append(Call *call, PyObject *arguments) {
    icepin_append_options options = ICEPIN_APPEND_OPTIONS_INIT;
    icepin_write_report report = ICEPIN_WRITE_REPORT_INIT;
    icepin_table *table;
    struct ArrowArrayStream *rows;
    PyObject *properties;
    int ignore_extra_columns;
    if (!PyArg_ParseTuple(arguments, "O&O&Op", as_table, &table, as_stream, &rows, &properties,
                          &ignore_extra_columns) ||
        !read_properties(call, properties, &options.snapshot_properties,
                         &options.snapshot_property_count))
        return NULL;
    options.ignore_extra_columns = ignore_extra_columns;
    if (!RUN(call, icepin_table_append(table, rows, &options, &report, &call->error)))
        return NULL;
    return convert_report(&report);
}

static PyObject *table_set_properties(Call *call, PyObject *arguments) {
    icepin_table *table;
    PyObject *pairs;
    const icepin_property *changes;
    size_t count;
    if (!PyArg_ParseTuple(arguments, "O&O", as_table, &table, &pairs) ||
        !read_properties(call, pairs, &changes, &count) ||
        !RUN(call, icepin_table_set_properties(table, changes, count, &call->error)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *table_import(Call *call, PyObject *arguments) {
    icepin_import_options options = ICEPIN_IMPORT_OPTIONS_INIT;
    icepin_write_report report = ICEPIN_WRITE_REPORT_INIT;
    icepin_catalog *catalog;
    const char *name, *source;
    PyObject *properties;
    int resolution, ignore_vanished;
    if (!PyArg_ParseTuple(arguments, "O&ssiziOp", as_catalog, &catalog, &name, &source, &resolution,
                          &options.location, &options.format_version, &properties,
                          &ignore_vanished) ||
        !read_properties(call, properties, &options.properties, &options.property_count))
        return NULL;
    options.ignore_vanished = ignore_vanished;
    options.schema_resolution = (icepin_schema_resolution)resolution;
    if (!RUN(call, icepin_table_import(catalog, name, source, &options, &report, &call->error)))
        return NULL;
    return convert_report(&report);
}

Function write_functions[] = {FUNCTION(table_create),
                              FUNCTION(table_append),
                              FUNCTION(table_set_properties),
                              FUNCTION(table_import),
                              {{0}}};
