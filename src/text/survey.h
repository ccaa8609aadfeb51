/* src/text reads CSV and JSON Lines. A source is read twice, both times in parallel:
 *
 *   survey.h   checks every row, gathers evidence of the types, and notes where blocks of rows lie
 *   typing.h   gives the columns their types, from the evidence or from a table, without reading
 *   reader.h   turns chosen rows and columns into vectors, for the scan
 *
 * Both passes get their rows from dialect.h, which stands on records.h and tokens.h. Files of keys
 * use those two and inflow.h.
 *
 * A plain UTF-8 file is read where it lies. Any other text cannot be entered in the middle, so the
 * survey copies it to the spool, a temporary file. A thread holds about one block at a time. */
#ifndef ICEPIN_TEXT_SURVEY_H
#define ICEPIN_TEXT_SURVEY_H

#include "column/rows.h"
#include "storage/spill.h"
#include "storage/storage.h"
#include "text/dialect.h"
#include "text/profile.h"

/* One serves all files of a source. It starts with its mutex, and is opened on first use. */
typedef struct Spool {
    pthread_mutex_t mutex;
    SpillFile file;
} Spool;

/* Whole lines, about a megabyte of them. */
typedef struct TextBlock {
    uint64_t offset; /* In the file or in the spool. */
    size_t size;
    size_t first_line;
    RowRange rows;
    size_t header_count; /* Of its lines that equal the header, and the number of the first. */
    size_t header_line;
} TextBlock;

typedef struct TextFile {
    /* The caller sets these two. */
    const char *path;
    const char *location;

    uint64_t size;
    uint64_t version;
    int64_t modified_ms;
    bool has_escaped_formulas; /* By its mark. */
    const SpillFile *spool;    /* NULL if the blocks lie in the file itself. */
    Dialect dialect;
    TextBlock *blocks;
    size_t block_count;
    uint64_t row_count;
    ProfileNode *nodes; /* For CSV, that of cell 0 is node 1, and so on. */
} TextFile;

/* `rules` last as long as `arena`. An error names the file, and its first bad line. */
MUST_CHECK icepin_status text_survey(Io io, const TextRules *rules, Spool *spool, Arena *arena,
                                     TextFile *file, icepin_error *error);

#endif
