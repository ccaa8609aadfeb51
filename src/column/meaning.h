/* What a field's values mean beyond their type: the unit of a duration, the frame of a geometry.
 * Files and Arrow schemas tell it in many ways, and Field.meaning holds it in one:
 *
 *   a geometry or a geography   Iceberg's parameters, or NULL for their defaults:
 *                               EPSG:3857; OGC:CRS84, karney
 *   any other field             a phrase, which a table keeps as the column's doc:
 *                               Arrow's duration in seconds; Arrow's pandas.period {"freq":"D"}
 *
 * Values of different meanings never get into one column. */
#ifndef ICEPIN_COLUMN_MEANING_H
#define ICEPIN_COLUMN_MEANING_H

#include "column/field.h"

/* In the order of Parquet's EdgeInterpolationAlgorithm. */
enum { EDGES_PLANAR = -1, EDGES_SPHERICAL = 0, EDGES_COUNT = 5 };

typedef struct Frame {
    Slice crs; /* Empty for the default, which is longitude and latitude. */
    int edges;
} Frame;

static inline bool type_is_spatial(Type type) {
    return type.alias == ALIAS_GEOMETRY || type.alias == ALIAS_GEOGRAPHY;
}

/* Makes a binary field a geometry or a geography. PROJJSON is cut down to its code, if it has one.
 */
MUST_CHECK icepin_status meaning_set_frame(Field *field, Frame frame, Arena *arena,
                                           icepin_error *error);

/* Of a geometry or a geography. It points into the field's meaning. */
Frame meaning_frame(const Field *field);

/* Takes the type as Iceberg spells it, which `field` already has but for the parameters. */
MUST_CHECK icepin_status meaning_read_type(Field *field, const char *spelled, Arena *arena,
                                           icepin_error *error);

/* Puts the type as Iceberg spells it. */
void meaning_put_type(const Field *field, Buffer *out);

/* The doc that keeps a column's meaning, or that of the values in its lists and maps, or NULL. */
const char *meaning_doc(const Field *field);

/* Takes a column's doc, if that is one of the phrases. */
MUST_CHECK icepin_status meaning_read_doc(Field *field, Slice doc, Arena *arena,
                                          icepin_error *error);

/* The phrase for a duration. Units count from seconds to nanoseconds, as in Arrow. */
const char *meaning_of_duration(size_t unit);

/* Takes an extension type of Arrow. One whose values speak for themselves is passed over. */
MUST_CHECK icepin_status meaning_read_extension(Field *field, Slice name, Slice metadata,
                                                Arena *arena, icepin_error *error);

/* Takes GeoParquet's metadata for the columns of a schema. `text` may be empty. */
MUST_CHECK icepin_status meaning_read_geoparquet(Field *schema, Slice text, Arena *arena,
                                                 icepin_error *error);

/* Whether the field says what its values mean. Values that do not are taken to fit any column. */
bool meaning_is_known(const Field *field);

/* Refuses values that would be misread in a table's column, which has the dotted `name`. */
MUST_CHECK icepin_status meaning_check_fit(const Field *given, const Field *column,
                                           const char *name, icepin_error *error);

/* Refuses keys that count something else than their column. */
MUST_CHECK icepin_status meaning_check_key(const Field *given, const Field *column,
                                           icepin_error *error);

/* Whether both are known, and differ. */
bool meanings_clash(const Field *a, const Field *b);

typedef struct MeaningName {
    char text[160];
} MeaningName;

/* The type and the meaning, for messages. */
MeaningName meaning_name(const Field *field);

#endif
