#include "arguments.h"
#include "arrow.h"
#include "batches.h"
#include "handle.h"
#include "module.h"
#include "results.h"

/* From a Search of _search.py. The bytes of a Python object are aligned for any number. */
static bool read_search(PyObject *tuple, icepin_search *out) {
    const char *near;
    Py_ssize_t size;
    int exact;
    if (!PyArg_ParseTuple(tuple, "zzzz#O&zdp", &out->on, &out->text, &out->language, &near, &size,
                          as_size, &out->query_count, &out->metric, &out->recall, &exact))
        return false;
    out->near = (const float *)(const void *)near;
    out->dimensions = (size_t)size / sizeof(float) / (out->query_count ? out->query_count : 1);
    out->exact = exact;
    return true;
}

static PyObject *scan_open(Call *call, PyObject *arguments) {
    icepin_scan_options options = ICEPIN_SCAN_OPTIONS_INIT;
    icepin_table *table;
    icepin_scan *scan;
    icepin_filter filter;
    icepin_search search = ICEPIN_SEARCH_INIT;
    PyObject *columns, *tree, *keys, *order_by, *sought;
    OptionalCount limit, max_scan_bytes;
    int no_index, unordered, no_pruning, string_views, ignore_case;
    size_t memory;
    if (!PyArg_ParseTuple(arguments, "O&O&OzOO&OzpO&ppppOO&O", as_table, &table, as_size,
                          &options.partitions, &columns, &options.where, &tree, as_optional_count,
                          &limit, &keys, &options.index, &no_index, as_optional_count,
                          &max_scan_bytes, &unordered, &no_pruning, &string_views, &ignore_case,
                          &order_by, as_size, &memory, &sought) ||
        !read_search(sought, &search) ||
        !read_texts(call, order_by, &options.order_by, &options.order_by_count) ||
        !read_texts(call, columns, &options.columns, &options.column_count) ||
        (tree != Py_None && !read_filter(call, tree, &filter)) ||
        (keys != Py_None && !(options.keys = batches_lend(call, keys))))
        return NULL;
    options.filter = tree == Py_None ? NULL : &filter;
    options.limit = limit.given;
    options.max_scan_bytes = max_scan_bytes.given;
    options.no_index = no_index;
    options.unordered = unordered;
    options.no_pruning = no_pruning;
    options.string_views = string_views;
    options.ignore_case = ignore_case;
    options.memory = memory;
    options.search = search.on ? &search : NULL;
    if (!RUN(call, icepin_scan_open(table, &options, &scan, &call->error)))
        return NULL;
    return wrap_scan(scan);
}

static PyObject *scan_from_json(Call *call, PyObject *arguments) {
    icepin_context *context;
    icepin_scan *scan;
    const char *json;
    if (!PyArg_ParseTuple(arguments, "O&s", as_context, &context, &json) ||
        !RUN(call, icepin_scan_from_json(context, json, &scan, &call->error)))
        return NULL;
    return wrap_scan(scan);
}

typedef icepin_status (*StreamOpener)(icepin_scan *scan, struct ArrowArrayStream *out,
                                      icepin_error *error);

static PyObject *open_stream(Call *call, PyObject *arguments, StreamOpener opener) {
    icepin_scan *scan;
    struct ArrowArrayStream stream;
    if (!PyArg_ParseTuple(arguments, "O&", as_scan, &scan) ||
        !RUN(call, opener(scan, &stream, &call->error)))
        return NULL;
    return wrap_library_stream(&stream);
}

static PyObject *scan_stream(Call *call, PyObject *arguments) {
    return open_stream(call, arguments, icepin_scan_stream);
}

static icepin_status open_first_partition(icepin_scan *scan, struct ArrowArrayStream *out,
                                          icepin_error *error) {
    return icepin_scan_partition_stream(scan, 0, out, error);
}

static PyObject *scan_partition_stream(Call *call, PyObject *arguments) {
    return open_stream(call, arguments, open_first_partition);
}

static PyObject *scan_unmatched(Call *call, PyObject *arguments) {
    return open_stream(call, arguments, icepin_scan_unmatched);
}

static PyObject *stream_request_views(Call *call, PyObject *arguments) {
    struct ArrowArrayStream *stream;
    struct ArrowSchema *requested = NULL;
    if (!PyArg_ParseTuple(arguments, "O&|O&", as_stream, &stream, as_schema, &requested) ||
        !RUN(call, icepin_stream_request_views(stream, requested, &call->error)))
        return NULL;
    Py_RETURN_NONE;
}

/* A partition's stream does nothing until it is read. */
static icepin_status find_schema(icepin_scan *scan, struct ArrowSchema *out, icepin_error *error) {
    struct ArrowArrayStream stream;
    icepin_status status = open_first_partition(scan, &stream, error);
    if (status != ICEPIN_OK)
        return status;
    status = icepin_stream_error(&stream, stream.get_schema(&stream, out), error);
    stream.release(&stream);
    return status;
}

static PyObject *scan_schema(Call *call, PyObject *arguments) {
    icepin_scan *scan;
    struct ArrowSchema schema;
    if (!PyArg_ParseTuple(arguments, "O&", as_scan, &scan) ||
        !RUN(call, find_schema(scan, &schema, &call->error)))
        return NULL;
    return wrap_schema(&schema);
}

static PyObject *scan_count(Call *call, PyObject *arguments) {
    icepin_scan *scan;
    uint64_t count;
    if (!PyArg_ParseTuple(arguments, "O&", as_scan, &scan) ||
        !RUN(call, icepin_scan_count(scan, &count, &call->error)))
        return NULL;
    return PyLong_FromUnsignedLongLong(count);
}

static PyObject *scan_explain(Call *call, PyObject *arguments) {
    icepin_scan *scan;
    const char *text;
    if (!PyArg_ParseTuple(arguments, "O&", as_scan, &scan) ||
        !RUN(call, icepin_scan_explain(scan, &text, &call->error)))
        return NULL;
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

static icepin_status spell_partitions(icepin_scan *scan, const char **texts, icepin_error *error) {
    icepin_status status = ICEPIN_OK;
    for (size_t i = 0; status == ICEPIN_OK && i < icepin_scan_partition_count(scan); i++)
        status = icepin_scan_partition_json(scan, i, &texts[i], error);
    return status;
}

static PyObject *scan_partitions(Call *call, PyObject *arguments) {
    icepin_scan *scan;
    if (!PyArg_ParseTuple(arguments, "O&", as_scan, &scan))
        return NULL;
    size_t count = icepin_scan_partition_count(scan);
    const char **texts = call_allocate(call, count, sizeof *texts);
    if (!texts || !RUN(call, spell_partitions(scan, texts, &call->error)))
        return NULL;
    return tuple_of_texts(texts, count);
}

static PyObject *scan_stats(Call *call, PyObject *arguments) {
    (void)call;
    icepin_scan *scan;
    icepin_stats stats = ICEPIN_STATS_INIT;
    if (!PyArg_ParseTuple(arguments, "O&", as_scan, &scan))
        return NULL;
    icepin_scan_stats(scan, &stats);
    return tuple_of_stats(&stats);
}

Function scan_functions[] = {
    FUNCTION(scan_open),
    FUNCTION(scan_from_json),
    FUNCTION(scan_stream),
    FUNCTION(scan_unmatched),
    FUNCTION(scan_schema),
    FUNCTION(scan_count),
    FUNCTION(scan_explain),
    FUNCTION(scan_partitions),
    FUNCTION(scan_stats),
    FUNCTION(scan_partition_stream),
    FUNCTION(stream_request_views),
    {{0}},
};
