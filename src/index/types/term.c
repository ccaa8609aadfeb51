#include "index/types/term.h"

#include "base/letter_case.h"
#include "index/key_expressions.h"

static const Column postings = {{"postings", FIELD_ID_POSTINGS, true, {TYPE_BINARY}}};

icepin_status term_define(IndexShape *shape, TypeKind kind, Arena *arena, icepin_error *error) {
    const Field *text = &shape->row_keys.items->field;
    if (shape->row_keys.count != 1)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a term index takes one key column, not %zu",
                    shape->row_keys.count);
    if (text->type.kind != TYPE_STRING)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "column '%s': its type is %s, and a term index takes a string", text->name,
                    type_name(text->type).text);
    if (field_lowers(text))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a term index needs no lower(): it finds text in any letter case as it is");
    if (shape->included.count > 0)
        return FAIL(error, ICEPIN_UNSUPPORTED, "a term index cannot include columns");
    Column term = {{"term", FIRST_EXPRESSION_ID, true, {kind}}};
    TRY(ARENA_COPY(arena, shape->keys.items, &term, 1, error));
    shape->order = shape->keys;
    shape->bundle = &postings;
    shape->unicode_version = unicode_version();
    return ICEPIN_OK;
}
