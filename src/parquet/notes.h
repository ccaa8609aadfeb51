/* Writers note in a footer's metadata what Parquet's types cannot say, and without those notes
 * some values are wrong: the calendar of old dates, the unit of a duration, a geometry's frame. */
#ifndef ICEPIN_PARQUET_NOTES_H
#define ICEPIN_PARQUET_NOTES_H

#include "parquet/file.h"

/* Puts them into the schema of a footer that has just been parsed. */
MUST_CHECK icepin_status parquet_notes_apply(ParquetFooter *footer, Arena *arena,
                                             icepin_error *error);

#endif
