/* icepin: key lookups, word search, nearest neighbours and upkeep for Apache Iceberg tables.
 *
 * Rules that hold for the whole API:
 *
 * Errors     A call that can fail returns an icepin_status and, on failure, fills the caller's
 *            icepin_error, which may be NULL. The library never prints, exits or aborts on input.
 * Ownership  A handle, stream or schema that comes through an out-parameter is the caller's to
 *            close or release. A const pointer is on loan, and its function names the event that
 *            ends the loan. Arguments are copied, unless their description says otherwise.
 * Lifetimes  A handle keeps alive what it was made from, so handles close in any order. Closing
 *            NULL does nothing.
 * Options    An option struct starts with its size, so that it can grow. Start from its _INIT
 *            macro. A zero field means the default, and NULL options mean all defaults.
 * Reports    A report, and icepin_stats, start from their _INIT macro too. The library fills
 *            only the fields that fit in `struct_size`.
 * Structs    A struct without `struct_size` never changes, unless its comment says that only the
 *            library makes it.
 * Threads    Threads may share a context, a catalog, a table, a summary, an index, a scan, a plan
 *            and a relay. A lookup, a job, an output and an Arrow stream belong to one thread at a
 *            time.
 * Memory     The "memory limit" is the machine's memory, or the limit of the process's control
 *            group if that is less.
 */
#ifndef ICEPIN_H
#define ICEPIN_H

#include "icepin/arrow.h"
#include "icepin/backend.h"
#include "icepin/base.h"
#include "icepin/catalog.h"
#include "icepin/change.h"
#include "icepin/compact.h"
#include "icepin/context.h"
#include "icepin/erase.h"
#include "icepin/expire.h"
#include "icepin/files.h"
#include "icepin/filter.h"
#include "icepin/index.h"
#include "icepin/job.h"
#include "icepin/keys.h"
#include "icepin/lookup.h"
#include "icepin/maintain.h"
#include "icepin/output.h"
#include "icepin/plan.h"
#include "icepin/relay.h"
#include "icepin/scan.h"
#include "icepin/storage.h"
#include "icepin/table.h"
#include "icepin/text.h"
#include "icepin/write.h"

#endif
