/* How CSV, TSV and JSON Lines are read as a source. A field that is left zero is detected from the
 * text where possible. docs/text-files.md has the rules. */
#ifndef ICEPIN_TEXT_H
#define ICEPIN_TEXT_H

#include "icepin/base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum icepin_input_format {
    /* By the files' extensions. A descriptor's format is told by its content. */
    ICEPIN_INPUT_DETECT = 0,
    ICEPIN_INPUT_PARQUET = 1,
    ICEPIN_INPUT_CSV = 2, /* With any separator. */
    ICEPIN_INPUT_TSV = 3,
    ICEPIN_INPUT_JSONL = 4
} icepin_input_format;

/* How to read a date such as 03/04/2026. */
typedef enum icepin_date_order {
    ICEPIN_DATE_ORDER_UNKNOWN = 0,
    ICEPIN_DATE_ORDER_DMY = 1,
    ICEPIN_DATE_ORDER_MDY = 2
} icepin_date_order;

/* Whether to keep or drop the apostrophe that `escape_formulas` puts before text such as +1555. */
typedef enum icepin_apostrophes {
    ICEPIN_APOSTROPHES_UNKNOWN = 0,
    ICEPIN_APOSTROPHES_KEEP = 1,
    ICEPIN_APOSTROPHES_DROP = 2
} icepin_apostrophes;

/* What each JSON row is wrapped in. */
typedef enum icepin_envelope {
    ICEPIN_ENVELOPE_NONE = 0,
    ICEPIN_ENVELOPE_DEBEZIUM = 1 /* A change event, with or without its schema. */
} icepin_envelope;

typedef struct icepin_text_options {
    size_t struct_size;
    icepin_input_format format;
    /* If not NULL, the text is read from this file descriptor to its end, and `source` is only a
     * label for messages. Such a table cannot be refreshed. */
    const int *descriptor;
    const char *encoding; /* As iconv names it. By default UTF-8. */

    /* The table that the rows are meant for, which gives the columns their names and types. It is
     * not used after the call. */
    struct icepin_table *target;
    /* Types in place of the inferred ones: "zip string, price decimal(9,2)", or Iceberg's JSON. */
    const char *schema;
    char decimal_mark; /* '.' or ','. */
    icepin_date_order date_order;

    /* These are only for CSV and TSV. */
    char separator;
    size_t header_line;    /* From 1. The lines above it are skipped. */
    bool no_header;        /* The columns are those of `target` or `schema`, in their order. */
    bool pad_rows;         /* A row may leave out its last cells, which are then null. */
    const char *null_text; /* Unquoted, this text means null, as an empty cell does. */
    icepin_apostrophes apostrophes;

    /* An envelope needs `target`. Pass a scan of the opened text to icepin_table_upsert. */
    icepin_envelope envelope;
} icepin_text_options;

#define ICEPIN_TEXT_OPTIONS_INIT ICEPIN_INIT(icepin_text_options)

#ifdef __cplusplus
}
#endif

#endif
