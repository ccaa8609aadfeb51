/* Reduces a text to its words, in the one spelling by which they are compared.
 *
 * A word is a run of letters and digits, with any marks on them, in Unicode's NFKC_Casefold.
 * Scripts without spaces have no such runs to go by. There each character is a word, and so is each
 * pair: ABC gives A, AB, B, BC and C. Any part of such a text then gives consecutive words of the
 * whole. */
#ifndef ICEPIN_WORDS_FOLD_H
#define ICEPIN_WORDS_FOLD_H

#include "base/buffer.h"

/* Replaces the content of `out` with the words, and one or more NULs between them. Bytes that are
 * not UTF-8 part words, as punctuation does. */
MUST_CHECK icepin_status text_fold(Slice text, Buffer *scratch, Buffer *out, icepin_error *error);

#endif
