/* A partition as JSON, for running it in another process. docs/scans.md describes the form. */
#ifndef ICEPIN_SCAN_PORTABLE_H
#define ICEPIN_SCAN_PORTABLE_H

#include "scan/split.h"

typedef struct PortablePartition {
    ScanSpec spec; /* Without its `io`. */
    Splits splits;
    uint64_t limit; /* UINT64_MAX for none. */
    bool string_views;
} PortablePartition;

MUST_CHECK icepin_status portable_write(const PortablePartition *partition, Buffer *out,
                                        icepin_error *error);
MUST_CHECK icepin_status portable_read(Slice text, const Limits *limits, Arena *arena,
                                       PortablePartition *out, icepin_error *error);

enum { PORTABLE_VERSION = 1 };

/* By ContentFormat and by DeleteReach. */
extern const char *const portable_formats[CONTENT_PUFFIN + 1];
extern const char *const portable_reaches[DELETE_REACH_COUNT];

#endif
