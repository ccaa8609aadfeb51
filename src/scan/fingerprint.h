/* Tells whether a data file is still the one that was read before.
 *
 * A table's own files never change, so their size is check enough. A borrowed file (see borrowed.h)
 * may be exported again at the same size. Its version from storage shows that at no cost. But a
 * copy has another version too, so a file whose version differs gets a second chance: a checksum
 * of the columns that were read. */
#ifndef ICEPIN_SCAN_FINGERPRINT_H
#define ICEPIN_SCAN_FINGERPRINT_H

#include "scan/source.h"

/* Each of the first three is 0 if it is not known. */
typedef struct Fingerprint {
    uint64_t size;    /* Whatever the manifest says. */
    uint64_t version; /* As Input has it. */
    uint64_t columns; /* Those under the checksum: bit n for the Parquet columns n, n + 64, ... */
    uint32_t checksum;
} Fingerprint;

/* Takes all of it, with a checksum of `columns`. */
MUST_CHECK icepin_status fingerprint_take(const Source *source, uint64_t columns, Fingerprint *out,
                                          icepin_error *error);

/* The `columns` that cover those of `projection`. */
uint64_t fingerprint_columns(const Source *source, const Field *projection);

MUST_CHECK icepin_status fingerprint_matches(const Source *source, Fingerprint known, bool *out,
                                             icepin_error *error);

/* Fails unless it matches. */
MUST_CHECK icepin_status fingerprint_check(const Source *source, Fingerprint known,
                                           icepin_error *error);

/* The stored form of all but the size. It is empty if there is no version. Decoding returns false
 * for damaged bytes. */
void fingerprint_put(Fingerprint fingerprint, Buffer *out);
bool fingerprint_decode(Slice bytes, Fingerprint *out);

#endif
