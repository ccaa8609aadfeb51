/* A file that lies in place may be exported again at the same size. Other engines go on skipping
 * and deleting it by the metrics in its manifest. So one that is newer than its import is read
 * again, and must still have those metrics. */
#ifndef ICEPIN_IMPORT_RECHECK_H
#define ICEPIN_IMPORT_RECHECK_H

#include "import/history.h"

/* `entries` are those of KnownFiles that are not copied. */
MUST_CHECK icepin_status import_recheck(icepin_context *context, const LoadedTable *table,
                                        ContentFile *const *entries, size_t count,
                                        icepin_error *error);

#endif
