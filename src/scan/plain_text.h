/* Plain files of CSV or JSON Lines. Their survey stands in for the footers. */
#ifndef ICEPIN_SCAN_PLAIN_TEXT_H
#define ICEPIN_SCAN_PLAIN_TEXT_H

#include "storage/glob.h"
#include "text/typing.h"

typedef struct TextSource {
    TextRules rules;
    Spool spool;
    TextFile *files;
    size_t count;
} TextSource;

/* Files are text if the options say so, or if all their extensions do. */
MUST_CHECK icepin_status text_source_is_meant(Io io, Paths paths, const TextRules *rules, bool *out,
                                              icepin_error *error);

/* Surveys the files. `*out` lies in `arena`, and is to be closed whatever the outcome. */
MUST_CHECK icepin_status text_source_open(Io io, Paths paths, const TextRules *rules, Arena *arena,
                                          TextSource **out, icepin_error *error);

/* `source` may be NULL. */
void text_source_close(TextSource *source);

#endif
