/* Arrow's PyCapsule interface. */
#ifndef ICEPIN_PYTHON_ARROW_H
#define ICEPIN_PYTHON_ARROW_H

#include "call.h"

/* These move the struct into a capsule, and release it if they fail. */
PyObject *wrap_schema(struct ArrowSchema *schema);
PyObject *wrap_stream(struct ArrowArrayStream *stream);

/* The same for a stream of the library, which then heeds signals and forks. */
PyObject *wrap_library_stream(struct ArrowArrayStream *inner);

/* Converters for "O&", to a pointer into the capsule. */
int as_schema(PyObject *capsule, void *out);
int as_stream(PyObject *capsule, void *out);
int as_stream_to_move(PyObject *capsule, void *out); /* For one who takes it from the capsule. */

/* As icepin_stream_keep_all, which it lets see the library's stream behind ours. */
void stream_keep_all(struct ArrowArrayStream *stream);

/* As icepin_stream_error, which it lets see the library's stream behind ours. */
icepin_status stream_check(struct ArrowArrayStream *stream, int code, icepin_error *error);

#endif
