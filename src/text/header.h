/* Finds the separator and the header of CSV from its first lines. */
#ifndef ICEPIN_TEXT_HEADER_H
#define ICEPIN_TEXT_HEADER_H

#include "base/context.h"
#include "text/dialect.h"

/* So many lines may be titles, and as many after the header show whether it fits them. */
enum { HEADER_SAMPLE_LINES = 64 };

typedef struct HeaderRequest {
    icepin_context *context;
    const TextRules *rules;
    const char *path;  /* For warnings. */
    bool expects_tabs; /* They then have no rival, if the header has any. */
    Arena *arena;
} HeaderRequest;

/* `*records` arrives at the start of the text, and is left at its first row. */
MUST_CHECK icepin_status dialect_find(const HeaderRequest *request, TextRecords *records,
                                      Dialect *out, icepin_error *error);

#endif
