/* Python's values as the library takes them.
 *
 * Sequences must be tuples, so that no other thread can change them while the GIL is released. The
 * results point into them and into the call's memory. False means that an exception is set. */
#ifndef ICEPIN_PYTHON_ARGUMENTS_H
#define ICEPIN_PYTHON_ARGUMENTS_H

#include "call.h"

/* An integer or None. `given` points at `value`, or is NULL. */
typedef struct OptionalCount {
    uint64_t value;
    const uint64_t *given;
} OptionalCount;

/* Converters for "O&": to a size_t, and to an OptionalCount. */
int as_size(PyObject *object, void *out);
int as_optional_count(PyObject *object, void *out);

/* Room for as many items as `tuple` has, or NULL. */
void *read_room(Call *call, PyObject *tuple, size_t item_size, size_t *count);

static inline PyObject *item_of(PyObject *tuple, size_t index) {
    return PyTuple_GetItem(tuple, (Py_ssize_t)index);
}

bool read_texts(Call *call, PyObject *tuple, const char *const **out, size_t *count);

/* From pairs of a key and a value, which may be None. */
bool read_properties(Call *call, PyObject *tuple, const icepin_property **out, size_t *count);

/* Each is None, a bool, an int of 64 bits, a float, a str or bytes. */
bool read_values(Call *call, PyObject *tuple, const icepin_value **out, size_t *count);

/* From a tuple of the operator, the column or None, the values and the operands. */
bool read_filter(Call *call, PyObject *tuple, icepin_filter *out);

/* From a tuple of the key, the included columns, the transform, the properties, the memory, the
 * type, the tokenizer, the language and the metric. */
bool read_index_options(Call *call, PyObject *tuple, icepin_index_create_options *out);

#endif
