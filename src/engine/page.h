/* Writes chosen files as the protocol's ScanTasks. */
#ifndef ICEPIN_ENGINE_PAGE_H
#define ICEPIN_ENGINE_PAGE_H

#include "engine/choice.h"

typedef struct Pages {
    const ScanRequest *request;
    const FileChoice *choice;
    const char *residual;
    size_t *ends; /* Among the chosen files, of each page. */
    size_t count;
} Pages;

/* Cuts the files into pages, of which there is at least one. */
MUST_CHECK icepin_status pages_make(const ScanRequest *request, const FileChoice *choice,
                                    Arena *arena, Pages *out, icepin_error *error);

MUST_CHECK icepin_status pages_write(const Pages *pages, size_t page, Buffer *out,
                                     icepin_error *error);

#endif
