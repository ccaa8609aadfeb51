#include "arguments.h"
#include "arrow.h"
#include "handle.h"
#include "module.h"
#include "results.h"

static int as_job_options(PyObject *tuple, void *out) {
    icepin_job_options *options = out;
    size_t task_entries;
    *options = (icepin_job_options)ICEPIN_JOB_OPTIONS_INIT;
    if (!PyArg_ParseTuple(tuple, "O&O&", as_size, &options->parallelism, as_size, &task_entries))
        return 0;
    options->task_entries = task_entries;
    return 1;
}

static PyObject *job_plan_create(Call *call, PyObject *arguments) {
    icepin_index_create_options index;
    icepin_job_options options;
    icepin_table *table;
    icepin_job *job;
    const char *name;
    PyObject *definition;
    if (!PyArg_ParseTuple(arguments, "O&sOO&", as_table, &table, &name, &definition, as_job_options,
                          &options) ||
        !read_index_options(call, definition, &index) ||
        !RUN(call, icepin_job_plan_create(table, name, &index, &options, &job, &call->error)))
        return NULL;
    return wrap_job(job);
}

static PyObject *job_plan_refresh(Call *call, PyObject *arguments) {
    icepin_refresh_options refresh = ICEPIN_REFRESH_OPTIONS_INIT;
    icepin_job_options options;
    icepin_table *table;
    icepin_job *job;
    const char *name;
    int mode;
    if (!PyArg_ParseTuple(arguments, "O&siO&O&", as_table, &table, &name, &mode, as_size,
                          &refresh.memory, as_job_options, &options))
        return NULL;
    refresh.mode = (icepin_refresh_mode)mode;
    if (!RUN(call, icepin_job_plan_refresh(table, name, &refresh, &options, &job, &call->error)))
        return NULL;
    return wrap_job(job);
}

static PyObject *job_describe(Call *call, PyObject *arguments) {
    (void)call;
    icepin_job *job;
    if (!PyArg_ParseTuple(arguments, "O&", as_job, &job))
        return NULL;
    const icepin_job_info *info = icepin_job_describe(job);
    return Py_BuildValue("nnN", (Py_ssize_t)info->shares, (Py_ssize_t)info->ranges,
                         PyBytes_FromStringAndSize(info->plan, (Py_ssize_t)info->plan_size));
}

static PyObject *job_sort(Call *call, PyObject *arguments) {
    icepin_context *context;
    const char *plan;
    Py_ssize_t size;
    size_t share;
    struct ArrowArrayStream messages;
    if (!PyArg_ParseTuple(arguments, "O&y#O&", as_context, &context, &plan, &size, as_size,
                          &share) ||
        !RUN(call, icepin_job_sort(context, plan, (size_t)size, share, &messages, &call->error)))
        return NULL;
    return wrap_library_stream(&messages);
}

static PyObject *job_merge(Call *call, PyObject *arguments) {
    icepin_context *context;
    const char *plan;
    Py_ssize_t size;
    struct ArrowArrayStream *messages, receipts;
    if (!PyArg_ParseTuple(arguments, "O&y#O&", as_context, &context, &plan, &size, as_stream,
                          &messages) ||
        !RUN(call,
             icepin_job_merge(context, plan, (size_t)size, messages, &receipts, &call->error)))
        return NULL;
    return wrap_library_stream(&receipts);
}

static PyObject *job_commit(Call *call, PyObject *arguments) {
    icepin_refresh_report report = ICEPIN_REFRESH_REPORT_INIT;
    icepin_job *job;
    PyObject *capsule;
    struct ArrowArrayStream *receipts = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O", as_job, &job, &capsule) ||
        (capsule != Py_None && !as_stream(capsule, &receipts)) ||
        !RUN(call, icepin_job_commit(job, receipts, &report, &call->error)))
        return NULL;
    return tuple_of_refresh(&report);
}

Function job_functions[] = {
    FUNCTION(job_plan_create),
    FUNCTION(job_plan_refresh),
    FUNCTION(job_describe),
    FUNCTION(job_sort),
    FUNCTION(job_merge),
    FUNCTION(job_commit),
    {{0}},
};
