#include "arguments.h"
#include "handle.h"
#include "module.h"
#include "results.h"

static PyObject *table_expire(Call *call, PyObject *arguments) {
    icepin_table_expire_report report = ICEPIN_TABLE_EXPIRE_REPORT_INIT;
    icepin_table *table;
    OptionalCount age, count, orphan_age;
    PyObject *files;
    int orphans, dry_run;
    if (!PyArg_ParseTuple(arguments, "O&O&O&pO&pO!", as_table, &table, as_optional_count, &age,
                          as_optional_count, &count, &orphans, as_optional_count, &orphan_age,
                          &dry_run, &PyList_Type, &files))
        return NULL;
    icepin_table_expire_options options = {sizeof options,
                                           age.given,
                                           count.given,
                                           orphans,
                                           orphan_age.given,
                                           dry_run,
                                           dry_run ? gather_name : NULL,
                                           files};
    if (!RUN(call, icepin_table_expire(table, &options, &report, &call->error)))
        return NULL;
    return tuple_of_table_expiry(&report);
}

Function expire_functions[] = {FUNCTION(table_expire), {{0}}};
