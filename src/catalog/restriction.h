/* What a REST catalog asks of those who read a table: to mask columns and filter rows, or to let
 * it plan their scans. icepin does neither, so it must not read such a table. */
#ifndef ICEPIN_CATALOG_RESTRICTION_H
#define ICEPIN_CATALOG_RESTRICTION_H

#include "base/json.h"
#include "catalog/catalog.h"

/* The member of a server's answer, and the property by which its entry is marked. */
#define READ_RESTRICTIONS "read-restrictions"

/* Whether that member, which may be NULL, restricts anything. What is not understood does. */
bool restriction_is_imposed(json_t *restrictions);

/* The one place that decides whether a table's files may be read directly. */
MUST_CHECK icepin_status restriction_check(const icepin_catalog *catalog, icepin_name name,
                                           const icepin_entry *entry, icepin_error *error);

#endif
