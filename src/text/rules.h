/* The caller's options for text, checked and with copies of all that they point to. */
#ifndef ICEPIN_TEXT_RULES_H
#define ICEPIN_TEXT_RULES_H

#include "icepin/text.h"
#include "text/names.h"

/* Zeroed ones leave everything to the text. */
typedef struct TextRules {
    icepin_text_options options; /* Without `target` and `schema`, for which the next stand. */
    NameIndex target;            /* Its `parent` is NULL if there is none. */
    NameIndex overrides;
    bool lists_overrides; /* They were typed as a list, so one that names no column is a slip. */
} TextRules;

/* `target` is the schema of the options' table, or NULL. */
MUST_CHECK icepin_status text_rules_make(const icepin_text_options *options, const Field *target,
                                         Arena *arena, TextRules *out, icepin_error *error);

MUST_CHECK icepin_status text_rules_copy(const TextRules *rules, Arena *arena, TextRules *out,
                                         icepin_error *error);

/* The schema that the columns are expected to be of. It may be zeroed. */
static inline const NameIndex *text_rules_expected(const TextRules *rules) {
    return rules->target.parent ? &rules->target : &rules->overrides;
}

/* The format that the extension of a path stands for, after any of gzip or zstd, or else
 * ICEPIN_INPUT_DETECT. */
icepin_input_format text_format_of_path(const char *path);

/* Puts a name and a type as the option `schema` takes them. */
void text_put_typed_name(const Field *field, Buffer *out);

#endif
