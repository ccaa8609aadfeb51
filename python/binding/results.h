/* The library's answers as Python's values. */
#ifndef ICEPIN_PYTHON_RESULTS_H
#define ICEPIN_PYTHON_RESULTS_H

#include "call.h"

/* A tuple of what `convert` makes of each pointer in an array. */
PyObject *tuple_of(const void *pointers, size_t count, PyObject *(*convert)(const void *item));
PyObject *tuple_of_texts(const char *const *texts, size_t count);

/* The index's name, then the counters in the order of their struct. */
PyObject *tuple_of_stats(const icepin_stats *stats);

PyObject *tuple_of_compaction(const icepin_compact_report *report);
PyObject *tuple_of_refresh(const icepin_refresh_report *report);
PyObject *tuple_of_table_expiry(const icepin_table_expire_report *report);
PyObject *tuple_of_index_expiry(const icepin_expire_report *report);

/* Callbacks that take the GIL and add to the list that is their state: a str, and a pair of them.
 */
icepin_status gather_name(void *list, const char *name, icepin_error *error);
icepin_status gather_property(void *list, const icepin_property *property, icepin_error *error);

/* Adds to a list what Py_BuildValue makes, from a callback. */
icepin_status gather(PyObject *list, icepin_error *error, const char *format, ...);

/* Gives the list, or drops it if gathering failed. */
PyObject *gathered(PyObject *list, bool ok);

#endif
