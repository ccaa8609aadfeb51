/* Tells apart the blocks of a leaf whose words tie, as those of one site's URLs do.
 *
 * A block's ceiling is its upper bound as a key, without the leaf's shared bytes. No key of the
 * block is above all keys that start with the ceiling, so an empty one says nothing. */
#ifndef ICEPIN_INDEX_READ_CEILINGS_H
#define ICEPIN_INDEX_READ_CEILINGS_H

#include "base/buffer.h"

typedef struct Ceilings {
    const uint8_t *bytes;
    const uint32_t *starts; /* For each block and one more, or NULL if too few have a ceiling. */
} Ceilings;

typedef struct CeilingList {
    Buffer bytes;
    Buffer starts;
} CeilingList;

/* Adds the next block's. That of the block before is dropped unless their words tie. */
void ceiling_list_put(CeilingList *list, Slice ceiling, bool ties);

MUST_CHECK icepin_status ceiling_list_keep(CeilingList *list, Arena *arena, Ceilings *out,
                                           icepin_error *error);

void ceiling_list_free(CeilingList *list);

/* Moves `*block` past blocks whose keys are all below `key`, but not beyond `last`. True if the key
 * is likely there, and false if the ceilings cannot tell that block from the later ones. */
bool ceilings_skip(const Ceilings *ceilings, Slice key, size_t last, size_t *block);

#endif
