#include "arguments.h"
#include "handle.h"
#include "module.h"
#include "results.h"

/* As a converter for "O&", it runs while `gather` holds the GIL. */
static PyObject *convert_report(void *item) {
    const icepin_maintain_step *step = item;
    if (step->compacted)
        return tuple_of_compaction(step->compacted);
    if (step->expired)
        return tuple_of_table_expiry(step->expired);
    return step->index_refreshed ? tuple_of_refresh(step->index_refreshed)
                                 : tuple_of_index_expiry(step->index_expired);
}

static icepin_status gather_step(void *list, const icepin_maintain_step *step,
                                 icepin_error *error) {
    return gather(list, error, "(izizO&)", step->action, step->index, step->outcome, step->reason,
                  convert_report, step);
}

/* The steps go into the caller's list, so that they outlast an exception. */
static PyObject *table_maintain(Call *call, PyObject *arguments) {
    icepin_maintain_options options = {sizeof options, .on_step = gather_step};
    icepin_table *table;
    PyObject *steps;
    if (!PyArg_ParseTuple(arguments, "O&O&O!", as_table, &table, as_size, &options.memory,
                          &PyList_Type, &steps))
        return NULL;
    options.callback_state = steps;
    if (!RUN(call, icepin_table_maintain(table, &options, &call->error)))
        return NULL;
    Py_RETURN_NONE;
}

Function maintain_functions[] = {FUNCTION(table_maintain), {{0}}};
