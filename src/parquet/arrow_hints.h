/* Arrow's writers note their own schema in the footer, and its readers restore those types. We keep
 * the stored ones, but must know what they mean, and when PyIceberg would meet one that it refuses.
 */
#ifndef ICEPIN_PARQUET_ARROW_HINTS_H
#define ICEPIN_PARQUET_ARROW_HINTS_H

#include "parquet/file.h"

/* Names a noted type that Iceberg lacks, as in "a duration", or gives NULL. */
MUST_CHECK icepin_status arrow_hints_find_foreign(const ParquetFooter *footer,
                                                  const Allocator *allocator, const char **out,
                                                  icepin_error *error);

/* Gives the footer's fields the meanings of their durations and extension types. */
MUST_CHECK icepin_status arrow_hints_explain(ParquetFooter *footer, Arena *arena,
                                             icepin_error *error);

#endif
