/* The columns that folder names such as year=2026 give to the files under them.
 *
 * Names and values are percent-decoded, as Hive encodes them. A column is a long or a date if every
 * value is one, spelled as we would spell it, and otherwise a string: so 007 keeps its zeros. */
#ifndef ICEPIN_SCAN_FOLDER_COLUMNS_H
#define ICEPIN_SCAN_FOLDER_COLUMNS_H

#include "column/field.h"

/* A struct of the columns, in order of first appearance. With `must_agree`, it fails unless all
 * paths have the same ones. */
MUST_CHECK icepin_status folder_columns_find(const char *const *paths, size_t count,
                                             bool must_agree, FrontEnd front_end, Arena *arena,
                                             Field *out, icepin_error *error);

/* The column of a schema that folders of this name stand for, in any letter case, or NULL. */
const Field *folder_column_in(const Field *schema, const char *name);

/* Whether a folder of the path names the column, be its value null. */
bool folder_column_is_given(const char *path, const char *name);

/* The value that a path gives to a column, which is null if it gives none. */
MUST_CHECK icepin_status folder_column_value(const char *path, const Field *column, Arena *arena,
                                             Value *out, icepin_error *error);

/* Parses a folder's text for a write, which must lose nothing: 00501 is no integer. Only a part of
 * a date or a time may be padded, as in month=01. */
MUST_CHECK icepin_status folder_column_parse(const Field *column, Slice text, Arena *arena,
                                             Value *out, icepin_error *error);

/* As folder_column_value, but parsed that way. */
MUST_CHECK icepin_status folder_column_exact_value(const char *path, const Field *column,
                                                   Arena *arena, Value *out, icepin_error *error);

#endif
