/* An export that is run again may remove its old files and write the same rows under new names. An
 * import of those is refused if a file that was imported earlier is gone, and:
 *
 *   the table reads it in place         so the table cannot be read any more
 *   its export folder has new files     which may hold its rows again
 *   a new file has its very bytes       so it was only moved
 *
 * An export folder is a partition, such as day=1 or 2026-01-01, or has a job's _SUCCESS marker.
 * Any other file may go once the table has a copy of it, as from an inbox. */
#ifndef ICEPIN_IMPORT_VANISHED_H
#define ICEPIN_IMPORT_VANISHED_H

#include "import/file.h"
#include "import/history.h"

/* `files` are the new ones. Those of the history that the source has are marked `is_there`. */
MUST_CHECK icepin_status import_check_vanished(icepin_context *context, ImportHistory *history,
                                               const ImportFile *files, size_t count,
                                               icepin_error *error);

#endif
