/* Finds the columns that a request names. A request does not say which schema its sender had, and a
 * column may have been renamed, or dropped and added again, since the snapshot or since the sender
 * loaded the table. */
#ifndef ICEPIN_ENGINE_NAMES_H
#define ICEPIN_ENGINE_NAMES_H

#include "iceberg/metadata.h"

#define INVALID(error, ...) FAIL(error, ICEPIN_INVALID_ARGUMENT, __VA_ARGS__)

typedef struct NameScope {
    const TableMetadata *metadata;
    const Field *schema; /* Of the plan. */
    bool is_case_sensitive;
    bool is_wary; /* The sender may have meant any of the table's schemas, whatever it says. */
} NameScope;

/* By its full name, with dots, in one schema. NULL if there is no such field outside lists and
 * maps. */
const Field *names_find_in(const NameScope *scope, const Field *schema, const char *name);

/* Gives the field in the plan's schema. That is NULL if the schema lacks it, or if it is in doubt
 * which is meant. A name that the table has never had is an error. */
MUST_CHECK icepin_status names_find(const NameScope *scope, const char *name, const Field **out,
                                    icepin_error *error);

/* Whether some schema of the table gives the name to another column than the one with this ID. */
bool name_has_other_meaning(const NameScope *scope, const char *name, int32_t id);

/* Whether a name is that of the top-level column, or of something inside it. */
bool name_lies_in(const NameScope *scope, const char *name, const Field *column);

/* Fails unless a name lies within a column that the table has or once had. */
MUST_CHECK icepin_status names_check(const NameScope *scope, const char *name, icepin_error *error);

/* Whether any spec has a field of this column. */
bool is_partition_source(const TableMetadata *metadata, int32_t id);

#endif
