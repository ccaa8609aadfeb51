#include "results.h"

PyObject *tuple_of(const void *pointers, size_t count, PyObject *(*convert)(const void *item)) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        const void *pointer;
        memcpy(&pointer, (const char *)pointers + i * sizeof pointer, sizeof pointer);
        PyObject *item = convert(pointer);
        if (!item || PyTuple_SetItem(tuple, (Py_ssize_t)i, item) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *convert_text(const void *text) {
    return PyUnicode_FromString(text);
}

PyObject *tuple_of_texts(const char *const *texts, size_t count) {
    return tuple_of(texts, count, convert_text);
}

PyObject *tuple_of_stats(const icepin_stats *stats) {
    return Py_BuildValue("zKKKKKKK", stats->index, stats->rows, stats->data_files_read,
                         stats->row_groups_read, stats->leaves_read, stats->uncovered_files,
                         stats->bytes_read, stats->requests);
}

icepin_status gather(PyObject *list, icepin_error *error, const char *format, ...) {
    PyGILState_STATE state = PyGILState_Ensure();
    va_list values;
    va_start(values, format);
    PyObject *item = Py_VaBuildValue(format, values);
    va_end(values);
    bool ok = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    PyGILState_Release(state);
    if (!ok && error)
        *error = (icepin_error){ICEPIN_CANCELLED, "Python could not take a result"};
    return ok ? ICEPIN_OK : ICEPIN_CANCELLED;
}

icepin_status gather_name(void *list, const char *name, icepin_error *error) {
    return gather(list, error, "s", name);
}

icepin_status gather_property(void *list, const icepin_property *property, icepin_error *error) {
    return gather(list, error, "ss", property->key, property->value);
}

PyObject *gathered(PyObject *list, bool ok) {
    if (!ok)
        Py_CLEAR(list);
    return list;
}

PyObject *tuple_of_refresh(const icepin_refresh_report *report) {
    return Py_BuildValue("iKKKKKKKKK", report->outcome, report->files_added, report->entries_added,
                         report->entries_dropped, report->layers_merged, report->leaves_written,
                         report->leaves_reused, report->bytes_written, report->files_deleted,
                         report->outdated_parts);
}

PyObject *tuple_of_index_expiry(const icepin_expire_report *report) {
    return Py_BuildValue("KKKKK", report->snapshots_removed, report->files_deleted,
                         report->bytes_deleted, report->files_waiting, report->outdated_parts);
}

PyObject *tuple_of_table_expiry(const icepin_table_expire_report *report) {
    return Py_BuildValue("KKKKKKKK", report->snapshots_removed, report->snapshots_kept,
                         report->refs_removed, report->files_deleted, report->bytes_deleted,
                         report->data_files_deleted, report->orphans_deleted, report->files_left);
}

PyObject *tuple_of_compaction(const icepin_compact_report *report) {
    return Py_BuildValue(
        "NKKKKKKKKKK",
        report->snapshot_id ? PyLong_FromLongLong(report->snapshot_id) : Py_NewRef(Py_None),
        report->commits, report->data_files_removed, report->data_files_added,
        report->delete_files_removed, report->delete_files_added, report->bytes_removed,
        report->bytes_added, report->rows_written, report->indexes_refreshed, report->attempts);
}
