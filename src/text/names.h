/* Matches names as people type them: in any letter case, whatever spaces, '_' and '-' they have. */
#ifndef ICEPIN_TEXT_NAMES_H
#define ICEPIN_TEXT_NAMES_H

#include "base/hash.h"
#include "column/field.h"

bool names_are_alike(Slice a, Slice b);

/* Finds the children of a struct. It lives in an arena, and threads may share it. */
typedef struct NameIndex {
    const Field *parent;
    Interner exact;
    Interner loose;
    const size_t *exact_places;
    const size_t *loose_places; /* NAME_NONE where several children are alike. */
} NameIndex;

#define NAME_NONE SIZE_MAX

MUST_CHECK icepin_status name_index_make(const Field *parent, Arena *arena, NameIndex *out,
                                         icepin_error *error);

/* These give the child's place, or NAME_NONE. A zeroed index has no children. */
size_t name_index_exact(const NameIndex *index, Slice name);

/* Failing that, the only child whose name is alike. A leading '_' sets a name apart. */
size_t name_index_find(const NameIndex *index, Slice name);

#endif
