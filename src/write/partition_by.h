/* Reads partitioning as a person writes it: "day(ts), bucket(16, id), truncate(4, code), country".
 */
#ifndef ICEPIN_WRITE_PARTITION_BY_H
#define ICEPIN_WRITE_PARTITION_BY_H

#include "base/json.h"
#include "column/field.h"

/* Appends the fields of a partition spec to a JSON array, named as Iceberg's Java library does. */
MUST_CHECK icepin_status partition_by_parse(const char *text, const Field *schema, Arena *arena,
                                            json_t *fields, icepin_error *error);

#endif
