/* The names of namespaces and tables: their spelling, which icepin/catalog.h gives, and their
 * levels. */
#ifndef ICEPIN_CATALOG_NAME_H
#define ICEPIN_CATALOG_NAME_H

#include "base/memory.h"
#include "icepin/backend.h"

/* What comes through `out` is in `arena`, or on loan from the arguments. */
MUST_CHECK icepin_status name_parse(const char *text, Arena *arena, icepin_name *out,
                                    icepin_error *error);

/* The same, but NULL and "" are the top level. */
MUST_CHECK icepin_status name_parse_parent(const char *text, Arena *arena, icepin_name *out,
                                           icepin_error *error);

/* Refuses what no level may be: empty, not UTF-8, or with a control character. */
MUST_CHECK icepin_status name_check_level(const char *level, icepin_error *error);

MUST_CHECK icepin_status name_child(icepin_name parent, const char *level, Arena *arena,
                                    icepin_name *out, icepin_error *error);

/* All of it, as name_parse takes it. */
MUST_CHECK icepin_status name_spell(icepin_name name, Arena *arena, const char **out,
                                    icepin_error *error);

/* For a message, which is cut short anyway. NAME_TEXT lasts until the end of its statement. */
typedef struct NameText {
    char text[512];
} NameText;
NameText name_text(icepin_name name);
#define NAME_TEXT(name) (name_text(name).text)

/* Whether `name` is `ancestor`, or lies below it. */
bool name_is_within(icepin_name name, icepin_name ancestor);

static inline bool name_equal(icepin_name a, icepin_name b) {
    return a.count == b.count && name_is_within(a, b);
}

static inline icepin_name name_parent(icepin_name name) {
    return (icepin_name){name.levels, name.count - 1};
}

static inline const char *name_last(icepin_name name) {
    return name.levels[name.count - 1];
}

#endif
