#include "text/names.h"

#include "base/text.h"
#include "text/records.h"

enum { MOST_LOOSE_BYTES = 256 }; /* A longer name matches only exactly. */

/* The next byte that counts in a name, in lower case, or 0 at the end. */
static uint8_t take_significant(Slice *name) {
    do
        *name = blanks_trim_start(*name);
    while (text_take(name, '_') || text_take(name, '-'));
    if (name->size == 0)
        return 0;
    uint8_t byte = name->data[0];
    *name = slice_after(*name, 1);
    return is_letter(byte) ? byte | 0x20 : byte;
}

bool names_are_alike(Slice a, Slice b) {
    for (bool is_first = true;; is_first = false) {
        uint8_t byte = take_significant(&a);
        if (byte != take_significant(&b))
            return false;
        if (byte == 0)
            return !is_first;
    }
}

/* Empty for a name that has no loose form. */
static Slice loosen(Slice name, uint8_t room[MOST_LOOSE_BYTES]) {
    size_t size = 0;
    if (name.size >= MOST_LOOSE_BYTES)
        return (Slice){room, 0};
    if (text_take(&name, '_'))
        room[size++] = '_';
    for (uint8_t byte; (byte = take_significant(&name));)
        room[size++] = byte;
    return (Slice){room, size};
}

icepin_status name_index_make(const Field *parent, Arena *arena, NameIndex *out,
                              icepin_error *error) {
    SCOPED(interner_free) Interner exact = interner_make(arena->allocator);
    SCOPED(interner_free) Interner loose = interner_make(arena->allocator);
    size_t *exact_places, *loose_places;
    TRY(ARENA_NEW(arena, exact_places, parent->child_count, error));
    TRY(ARENA_NEW(arena, loose_places, parent->child_count, error));
    for (size_t i = 0, number; i < parent->child_count; i++) {
        Slice name = slice_of(parent->children[i].name);
        uint8_t room[MOST_LOOSE_BYTES];
        size_t known = loose.count;
        TRY(interner_add(&exact, name, &number, error));
        exact_places[number] = i;
        TRY(interner_add(&loose, loosen(name, room), &number, error));
        loose_places[number] = number == known ? i : NAME_NONE;
    }
    *out = (NameIndex){parent, .exact_places = exact_places, .loose_places = loose_places};
    TRY(interner_freeze(&exact, arena, &out->exact, error));
    return interner_freeze(&loose, arena, &out->loose, error);
}

size_t name_index_exact(const NameIndex *index, Slice name) {
    size_t number;
    bool is_found = index->exact.count > 0 && interner_find(&index->exact, name, &number);
    return is_found ? index->exact_places[number] : NAME_NONE;
}

size_t name_index_find(const NameIndex *index, Slice name) {
    uint8_t room[MOST_LOOSE_BYTES];
    size_t place = name_index_exact(index, name), number;
    if (place != NAME_NONE || index->loose.count == 0)
        return place;
    name = loosen(name, room);
    return name.size > 0 && interner_find(&index->loose, name, &number)
               ? index->loose_places[number]
               : NAME_NONE;
}
