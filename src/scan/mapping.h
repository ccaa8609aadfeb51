/* How the columns of a plain file become those of a scan, written down for a serialized partition.
 * The process that runs it works the mapping out again, and reads only if the two agree. */
#ifndef ICEPIN_SCAN_MAPPING_H
#define ICEPIN_SCAN_MAPPING_H

#include "base/json.h"
#include "scan/task.h"

/* A JSON array with an object for each field: where it is read, its stored type and the name of its
 * cast, and otherwise what fills it. */
MUST_CHECK icepin_status mapping_text(const ScanSpec *spec, const Field *file_schema,
                                      const AdapterRules *rules, Arena *arena, const char **out,
                                      icepin_error *error);

/* Spells a mapping as mapping_text does. */
MUST_CHECK icepin_status mapping_keep(const json_t *mapping, Arena *arena, const char **out,
                                      icepin_error *error);

#endif
