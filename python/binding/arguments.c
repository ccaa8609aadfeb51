#include "arguments.h"

int as_size(PyObject *object, void *out) {
    *(size_t *)out = PyLong_AsSize_t(object);
    return !PyErr_Occurred();
}

int as_optional_count(PyObject *object, void *out) {
    OptionalCount *count = out;
    *count = (OptionalCount){0};
    if (object != Py_None)
        *count = (OptionalCount){PyLong_AsUnsignedLongLong(object), &count->value};
    return !PyErr_Occurred();
}

void *read_room(Call *call, PyObject *tuple, size_t item_size, size_t *count) {
    Py_ssize_t size = PyTuple_Size(tuple);
    *count = size < 0 ? 0 : (size_t)size;
    return size < 0 ? NULL : call_allocate(call, *count, item_size);
}

bool read_texts(Call *call, PyObject *tuple, const char *const **out, size_t *count) {
    const char **texts = read_room(call, tuple, sizeof *texts, count);
    for (size_t i = 0; texts && i < *count; i++)
        if (!PyArg_Parse(item_of(tuple, i), "s", &texts[i]))
            return false;
    *out = *count ? texts : NULL;
    return texts != NULL;
}

bool read_properties(Call *call, PyObject *tuple, const icepin_property **out, size_t *count) {
    icepin_property *properties = read_room(call, tuple, sizeof *properties, count);
    for (size_t i = 0; properties && i < *count; i++)
        if (!PyArg_ParseTuple(item_of(tuple, i), "sz", &properties[i].key, &properties[i].value))
            return false;
    *out = properties;
    return properties != NULL;
}

static bool read_value(PyObject *object, icepin_value *out) {
    Py_ssize_t size = 0;
    if (object == Py_None) {
        out->kind = ICEPIN_VALUE_NULL;
    } else if (PyBool_Check(object)) {
        *out = (icepin_value){ICEPIN_VALUE_BOOLEAN, .as.boolean = object == Py_True};
    } else if (PyLong_Check(object)) {
        *out = icepin_integer(PyLong_AsLongLong(object));
    } else if (PyFloat_Check(object)) {
        *out = (icepin_value){ICEPIN_VALUE_REAL, .as.real = PyFloat_AsDouble(object)};
    } else if (PyUnicode_Check(object)) {
        const char *text = PyUnicode_AsUTF8AndSize(object, &size);
        *out = (icepin_value){ICEPIN_VALUE_TEXT, .as.bytes = {text, (size_t)size}};
    } else {
        char *bytes = NULL;
        PyBytes_AsStringAndSize(object, &bytes, &size);
        *out = (icepin_value){ICEPIN_VALUE_BYTES, .as.bytes = {bytes, (size_t)size}};
    }
    return !PyErr_Occurred();
}

bool read_values(Call *call, PyObject *tuple, const icepin_value **out, size_t *count) {
    icepin_value *values = read_room(call, tuple, sizeof *values, count);
    for (size_t i = 0; values && i < *count; i++)
        if (!read_value(item_of(tuple, i), &values[i]))
            return false;
    *out = values;
    return values != NULL;
}

bool read_filter(Call *call, PyObject *tuple, icepin_filter *out) {
    int op;
    PyObject *values, *operands;
    if (!PyArg_ParseTuple(tuple, "izOO", &op, &out->column, &values, &operands) ||
        !read_values(call, values, &out->values, &out->value_count))
        return false;
    icepin_filter *filters = read_room(call, operands, sizeof *filters, &out->operand_count);
    if (!filters || Py_EnterRecursiveCall(" in a filter"))
        return false;
    out->op = (icepin_filter_op)op;
    out->operands = filters;
    bool ok = true;
    for (size_t i = 0; ok && i < out->operand_count; i++)
        ok = read_filter(call, item_of(operands, i), &filters[i]);
    Py_LeaveRecursiveCall();
    return ok;
}

bool read_index_options(Call *call, PyObject *tuple, icepin_index_create_options *out) {
    PyObject *key, *included, *properties;
    *out = (icepin_index_create_options)ICEPIN_INDEX_CREATE_OPTIONS_INIT;
    return PyArg_ParseTuple(tuple, "OOzOO&zzzz", &key, &included, &out->transform, &properties,
                            as_size, &out->memory, &out->type, &out->tokenizer, &out->language,
                            &out->metric) &&
           read_texts(call, key, &out->key_columns, &out->key_column_count) &&
           read_texts(call, included, &out->included_columns, &out->included_column_count) &&
           read_properties(call, properties, &out->properties, &out->property_count);
}
