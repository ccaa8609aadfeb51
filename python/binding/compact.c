#include "arguments.h"
#include "handle.h"
#include "module.h"
#include "results.h"

static PyObject *table_compact(Call *call, PyObject *arguments) {
    icepin_compact_options options = ICEPIN_COMPACT_OPTIONS_INIT;
    icepin_compact_report report = ICEPIN_COMPACT_REPORT_INIT;
    icepin_table *table;
    icepin_filter filter;
    PyObject *tree, *order;
    Py_ssize_t memory;
    int dry_run;
    if (!PyArg_ParseTuple(arguments, "O&zOOnp", as_table, &table, &options.where, &tree, &order,
                          &memory, &dry_run) ||
        (tree != Py_None && !read_filter(call, tree, &filter)) ||
        !read_texts(call, order, &options.sort_by, &options.sort_by_count))
        return NULL;
    options.filter = tree == Py_None ? NULL : &filter;
    options.memory = (size_t)memory;
    options.dry_run = dry_run;
    if (!RUN(call, icepin_table_compact(table, &options, &report, &call->error)))
        return NULL;
    return tuple_of_compaction(&report);
}

Function compact_functions[] = {FUNCTION(table_compact), {{0}}};
