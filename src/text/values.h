/* Appends cells of CSV and values of JSON to vectors, parsed as the vectors' types. The usual forms
 * of numbers and times take a short way, and all others go through column/parse.h. */
#ifndef ICEPIN_TEXT_VALUES_H
#define ICEPIN_TEXT_VALUES_H

#include "column/vector.h"
#include "text/names.h"
#include "text/notation.h"
#include "text/tokens.h"

/* How one vector is filled. */
typedef struct TextSlot {
    const char *name; /* With dots, for messages. */
    Type type;
    Notation notation;
    uint8_t short_mark; /* For short_number_read. */
    Int128 least;       /* Of an integer or a decimal, unscaled. */
    Int128 greatest;
    struct TextSlot *children; /* One for each of the vector's. */
    size_t element_bytes;      /* The least that an element of a list or a map takes. */
    /* Of a struct: all its members, and for each the child that it goes to, or NAME_NONE. */
    NameIndex members;
    size_t *places;
    Slice *names;
} TextSlot;

/* It starts with its limits and its allocators, and serves one thread. */
typedef struct ValueWriter {
    const Limits *limits;
    bool drops_inner_extras;
    Buffer unescaped;
    Buffer tokens;
    Arena scratch;
    size_t
        row_bytes; /* What the elements of the row at hand take at least. The caller zeroes it. */
} ValueWriter;

void value_writer_free(ValueWriter *writer);

/* `wanted` is `whole`, or that without some fields of its structs. */
MUST_CHECK icepin_status slot_plan(const Field *whole, const Field *wanted, const char *name,
                                   Notation notation, Arena *arena, TextSlot *out,
                                   icepin_error *error);

/* Blank text is null, except in a string or a binary. A nested value is written as JSON. */
MUST_CHECK icepin_status slot_append_text(const TextSlot *slot, ValueWriter *writer, Slice text,
                                          Vector *out, icepin_error *error);

/* Appends the members that an object has to the children of a struct. The caller then gives the
 * others their nulls with slot_finish_struct. */
MUST_CHECK icepin_status slot_append_members(const TextSlot *slot, ValueWriter *writer,
                                             const JsonToken *object, Vector *out,
                                             icepin_error *error);
MUST_CHECK icepin_status slot_finish_struct(Vector *out, icepin_error *error);

#endif
