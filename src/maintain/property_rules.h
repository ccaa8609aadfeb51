/* Which changes a table's properties may take. A value is refused now if icepin or Iceberg's Java
 * library would later fail on it, or silently read it as something else. */
#ifndef ICEPIN_MAINTAIN_PROPERTY_RULES_H
#define ICEPIN_MAINTAIN_PROPERTY_RULES_H

#include "iceberg/metadata.h"

/* It asks for an upgrade of the table, and is never stored. */
#define FORMAT_VERSION_PROPERTY "format-version"

/* A NULL value removes the property. Only the change is judged, so that a table with two bad values
 * can have them mended one at a time. */
MUST_CHECK icepin_status property_rules_check(const TableMetadata *table, icepin_property change,
                                              Arena *arena, icepin_error *error);

#endif
