#include "arguments.h"
#include "arrow.h"
#include "handle.h"
#include "module.h"
#include "results.h"

static bool read_path_map(Call *call, PyObject *tuple, icepin_table_options *options) {
    icepin_path_mapping *map = read_room(call, tuple, sizeof *map, &options->path_map_count);
    for (size_t i = 0; map && i < options->path_map_count; i++)
        if (!PyArg_ParseTuple(item_of(tuple, i), "ss", &map[i].from, &map[i].to))
            return false;
    options->path_map = map;
    return map != NULL;
}

static bool read_text_options(PyObject *tuple, icepin_text_options *out) {
    int format, date_order, no_header, pad_rows, apostrophes, envelope;
    Py_ssize_t header_line;
    if (!PyArg_ParseTuple(tuple, "izzcicnppzii", &format, &out->encoding, &out->schema,
                          &out->decimal_mark, &date_order, &out->separator, &header_line,
                          &no_header, &pad_rows, &out->null_text, &apostrophes, &envelope))
        return false;
    out->format = (icepin_input_format)format;
    out->date_order = (icepin_date_order)date_order;
    out->header_line = (size_t)header_line;
    out->no_header = no_header;
    out->pad_rows = pad_rows;
    out->apostrophes = (icepin_apostrophes)apostrophes;
    out->envelope = (icepin_envelope)envelope;
    return true;
}

static PyObject *table_open(Call *call, PyObject *arguments) {
    icepin_table_options options = ICEPIN_TABLE_OPTIONS_INIT;
    icepin_text_options text = ICEPIN_TEXT_OPTIONS_INIT;
    icepin_context *context;
    icepin_table *table;
    const char *source;
    PyObject *catalog, *snapshot, *path_map, *text_options, *target;
    int64_t snapshot_id;
    int resolution, is_name, reads_input;
    if (!PyArg_ParseTuple(arguments, "O&sOOzzOzizzpOOp", as_context, &context, &source, &catalog,
                          &snapshot, &options.ref, &options.as_of, &path_map, &options.index_root,
                          &resolution, &options.metadata_location, &options.metadata_json, &is_name,
                          &text_options, &target, &reads_input) ||
        !read_text_options(text_options, &text) ||
        (target != Py_None && !as_table(target, &text.target)) ||
        (catalog != Py_None && !as_catalog(catalog, &options.catalog)) ||
        (snapshot != Py_None && !PyArg_Parse(snapshot, "L", &snapshot_id)) ||
        !read_path_map(call, path_map, &options))
        return NULL;
    options.snapshot_id = snapshot == Py_None ? NULL : &snapshot_id;
    static const int standard_input = 0;
    text.descriptor = reads_input ? &standard_input : NULL;
    options.text = &text;
    options.is_name = is_name;
    options.schema_resolution = (icepin_schema_resolution)resolution;
    if (!RUN(call, icepin_table_open(context, source, &options, &table, &call->error)))
        return NULL;
    return wrap_table(table);
}

static PyObject *optional_id(const int64_t *id) {
    return id ? PyLong_FromLongLong(*id) : Py_NewRef(Py_None);
}

static PyObject *table_state(Call *call, PyObject *arguments) {
    (void)call;
    icepin_table *table;
    int64_t id;
    if (!PyArg_ParseTuple(arguments, "O&", as_table, &table))
        return NULL;
    return Py_BuildValue("Nzz", optional_id(icepin_table_snapshot_id(table, &id) ? &id : NULL),
                         icepin_table_metadata_location(table), icepin_table_name(table));
}

static PyObject *table_storage_settings(Call *call, PyObject *arguments) {
    icepin_table *table;
    PyObject *list;
    if (!PyArg_ParseTuple(arguments, "O&", as_table, &table) || !(list = PyList_New(0)))
        return NULL;
    return gathered(
        list, RUN(call, icepin_table_storage_settings(table, gather_property, list, &call->error)));
}

static PyObject *table_schema(Call *call, PyObject *arguments) {
    icepin_table *table;
    struct ArrowSchema schema;
    if (!PyArg_ParseTuple(arguments, "O&", as_table, &table) ||
        !RUN(call, icepin_table_schema(table, &schema, &call->error)))
        return NULL;
    return wrap_schema(&schema);
}

static PyObject *convert_column(const void *item) {
    const icepin_column_info *column = item;
    return Py_BuildValue("{ss ss sN sz sz sN}", "name", column->name, "type", column->type,
                         "required", PyBool_FromLong(column->required), "lower_bound",
                         column->lower_bound, "upper_bound", column->upper_bound, "null_count",
                         optional_id(column->null_count < 0 ? NULL : &column->null_count));
}

static PyObject *convert_difference(const void *item) {
    const icepin_file_difference *file = item;
    return Py_BuildValue("ss", file->path, file->difference);
}

static PyObject *dict_of_properties(const icepin_property *properties, size_t count) {
    PyObject *dict = PyDict_New();
    for (size_t i = 0; dict && i < count; i++) {
        PyObject *value = PyUnicode_FromString(properties[i].value);
        if (!value || PyDict_SetItemString(dict, properties[i].key, value) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(value);
    }
    return dict;
}

static PyObject *table_info(Call *call, PyObject *arguments) {
    icepin_table *table;
    icepin_summary *summary;
    if (!PyArg_ParseTuple(arguments, "O&", as_table, &table) ||
        !RUN(call, icepin_summary_open(table, &summary, &call->error)))
        return NULL;
    const icepin_table_info *info = icepin_summary_describe(summary);
    /* clang-format off */
    PyObject *result = Py_BuildValue("{sz sz sz si sN sK sK sK sK sN sN sN sN sN}",
        "metadata_location", info->metadata_location,
        "location", info->location,
        "uuid", info->uuid,
        "format_version", info->format_version,
        "snapshot_id", optional_id(info->snapshot_id),
        "rows", info->rows,
        "bytes", info->bytes,
        "data_files", info->data_files,
        "delete_files", info->delete_files,
        "columns", tuple_of(info->columns, info->column_count, convert_column),
        "differing_files",
            tuple_of(info->differing_files, info->differing_file_count, convert_difference),
        "properties", dict_of_properties(info->properties, info->property_count),
        "summary", dict_of_properties(info->summary, info->summary_count),
        "snapshot_properties",
            dict_of_properties(info->snapshot_properties, info->snapshot_property_count));
    /* clang-format on */
    icepin_summary_close(summary);
    return result;
}

Function table_functions[] = {
    FUNCTION(table_open),   FUNCTION(table_state), FUNCTION(table_storage_settings),
    FUNCTION(table_schema), FUNCTION(table_info),  {{0}},
};
