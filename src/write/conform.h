/* Makes rows that a caller gives into rows of a table's schema. Columns are matched by name at any
 * depth, values are converted only where nothing is lost, and what is missing takes its default. */
#ifndef ICEPIN_WRITE_CONFORM_H
#define ICEPIN_WRITE_CONFORM_H

#include "base/json.h"
#include "column/field_finder.h"
#include "column/vector.h"
#include "scan/plain.h"
#include "write/shape.h"

/* Where rows come from several files, the fields that the file of the present batch lacks. */
typedef struct Gaps {
    const char *path; /* NULL unless there are several. */
    bool *is_absent;  /* By the Field.source of the given fields. */
    /* The one file that all rows are from, or NULL. Its folders may name columns that it lacks. */
    const char *only_path;
    const PlainFiles *files;      /* The plain files that the rows are from, or NULL. */
    icepin_context *text_context; /* NULL unless the rows are all those of a text, in order. */
} Gaps;

/* Puts the file and the line of a row, counted from 0, before the message. False if it has none. */
static inline bool gaps_blame_line(const Gaps *gaps, uint64_t row, icepin_error *error) {
    return gaps && gaps->text_context &&
           plain_files_blame(gaps->text_context, gaps->files, row, error);
}

/* The same, but a row that has no line is named by its number. */
void gaps_blame(const Gaps *gaps, uint64_t row, icepin_error *error);

typedef struct ConformRules {
    const Field *schema;
    const json_t *schema_json; /* For its write defaults. May be NULL. */
    bool needs_all;            /* Columns that the rows lack are refused, and not filled. */
    const Gaps *gaps;          /* May be NULL. What is absent counts as lacking, and not as null. */
    bool drops_extras;         /* Columns that the schema lacks are passed over, and not refused. */
    bool is_partial; /* Fields of a shape that a row lacks are null, and its shape tells so. */
} ConformRules;

/* The "write-default" members of a schema's JSON, in the order of their fields' IDs. */
typedef struct WriteDefaults {
    struct WriteDefault *items;
    size_t count;
} WriteDefaults;

/* It serves one thread. A zeroed one may be freed. */
typedef struct Conformer {
    Arena arena;
    Arena scratch;
    ConformRules rules;
    WriteDefaults defaults;
    struct Fitting *root;
    Vector rows;      /* The last batch, in the schema. The caller may take its buffers. */
    Buffer shapes;    /* Of those rows, one after the other, if they are partial. */
    uint64_t counted; /* The rows of all batches so far. */
    /* For messages, if the batch is some rows of a longer one: their places in that. */
    const uint32_t *picks;
    size_t fault; /* Which value was refused, in the vector at hand. */
} Conformer;

/* Refuses what no rows of `given` could satisfy. Both schemas last as long as the conformer. */
MUST_CHECK icepin_status conformer_init(Conformer *conformer, const Field *given,
                                        ConformRules rules, const Allocator *allocator,
                                        icepin_error *error);

/* Replaces `rows`, and leaves `batch` empty. An error names the column, and the row from 1. */
MUST_CHECK icepin_status conformer_apply(Conformer *conformer, Vector *batch, icepin_error *error);

void conformer_free(Conformer *conformer);

/* Finds what stands in for one field, which has the dotted `name`, in rows that lack it. `*out`
 * lasts as long as the conformer. */
MUST_CHECK icepin_status conformer_plan_default(Conformer *conformer, const Field *field,
                                                const char *name, const struct Fitting **out,
                                                icepin_error *error);

MUST_CHECK icepin_status conform_append_default(const struct Fitting *fitting, Vector *out,
                                                size_t count, icepin_error *error);

/* INT96 does not say whether it has a zone, so the table decides. This gives the timestamps of
 * `given` the zones that they have in `table`, where `file` has them as INT96. */
void conform_adopt_zones(Field *given, const Field *file, const Field *table, Arena *arena);

MUST_CHECK icepin_status conform_list_defaults(const json_t *schema_json, Arena *arena,
                                               WriteDefaults *out, icepin_error *error);

/* NULL if the field has none. */
const json_t *conform_write_default(WriteDefaults defaults, int32_t id);

#endif
