/* Gives the columns of surveyed files their names and types.
 *
 * A column that a table or the caller's schema names has that type. Any other has the narrowest
 * that holds its values in all the files without loss, which in the end is always a string. */
#ifndef ICEPIN_TEXT_TYPING_H
#define ICEPIN_TEXT_TYPING_H

#include "text/notation.h"
#include "text/survey.h"

/* Where pandas stores an index that has no name. In CSV it is a first column without one. */
#define PANDAS_INDEX_COLUMN "__index_level_0__"

/* See TextTarget. */
#define TEXT_GIVEN_COLUMN HIDDEN_COLUMN_PREFIX "given"

/* What a write wants of the rows. A string column takes any value of JSON, and an array or an
 * object as its JSON text. */
typedef struct TextTarget {
    const Field *schema; /* Columns that it lacks are kept, with inferred types. */
    /* What it lacks will be dropped. Such members of inner objects are passed over, and such
     * columns are strings, which no value can fail. */
    bool drops_extras;
    /* Files of JSON get a last column TEXT_GIVEN_COLUMN: a struct with a mark for each of their
     * other columns, which is null in the rows that lack the member. The mark of a struct is such a
     * struct again, and any other is a MemberNote. */
    bool marks_given;
    /* The names of columns that are not dropped, though the schema may lack them. */
    const char *const *steering;
    size_t steering_count;
} TextTarget;

typedef struct TextColumn {
    size_t cell;       /* In CSV. */
    Slice member;      /* In JSON. */
    size_t first_line; /* That has the member. */
    Notation notation;
} TextColumn;

typedef struct TypedText {
    const TextFile *file;
    Field schema; /* The `source` of a column is its place. */
    TextColumn *columns;
    size_t column_count; /* Without TEXT_GIVEN_COLUMN. */
    icepin_apostrophes apostrophes;
    bool quotes_nulls; /* "" is null, and not the empty string. */
    bool drops_inner_extras;
    bool has_row_numbers; /* PANDAS_INDEX_COLUMN is of integers. */
} TypedText;

/* Fills one of `out` for each file. `target` may be NULL, for that of the rules. `*inferred` lists
 * the inferred columns as the option `schema` would, or is NULL if there are none. */
MUST_CHECK icepin_status text_type_files(icepin_context *context, const TextRules *rules,
                                         const TextTarget *target, const TextFile *files,
                                         size_t count, Arena *arena, TypedText *out,
                                         const char **inferred, icepin_error *error);

#endif
