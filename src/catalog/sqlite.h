/* A catalog in an SQLite database, in the tables of PyIceberg's SqlCatalog and Java's JdbcCatalog.
 * Those are only read. Index pointers stand beside them, in tables that the first swap creates. */
#ifndef ICEPIN_CATALOG_SQLITE_H
#define ICEPIN_CATALOG_SQLITE_H

#include "catalog/catalog.h"

/* Gives `catalog` its back end. The database must exist. `name` may be NULL. */
MUST_CHECK icepin_status sqlite_catalog_open(icepin_catalog *catalog, const char *path,
                                             const char *name, icepin_error *error);

#endif
