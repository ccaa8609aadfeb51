/* Writers note in a footer's metadata what Parquet's types cannot say, and without those notes
 * some values are wrong: the calendar of old dates, the unit of a duration, a geometry's frame. */
#ifndef ICEPIN_PARQUET_NOTES_H
#define ICEPIN_PARQUET_NOTES_H

#include "parquet/file.h"

/* Puts them into the schema of a footer that has just been parsed. */
MUST_CHECK icepin_status parquet_notes_apply(ParquetFooter *footer, Arena *arena,
                                             icepin_error *error);

/* The footer's property in which our own files keep the phrases of column/meaning.h. */
#define MEANINGS_PROPERTY "icepin.meanings"

/* Puts its value: a line for each field below `parent`, depth first. Returns whether any has text.
 */
bool parquet_notes_put_meanings(const Field *parent, Buffer *out);

#endif
