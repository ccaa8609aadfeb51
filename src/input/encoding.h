/* From the bytes that editors and spreadsheets save to UTF-8. */
#ifndef ICEPIN_INPUT_ENCODING_H
#define ICEPIN_INPUT_ENCODING_H

#include "input/key_file.h"

#define SAVE_AS_UTF8 "; save the file as UTF-8"

/* `*out` is valid UTF-8 without a NUL or a byte order mark. It lies in `content` or `converted`. */
MUST_CHECK icepin_status encoding_to_utf8(KeyFile *file, Slice content, Buffer *converted,
                                          Slice *out, icepin_error *error);

bool is_ascii(Slice text);

#endif
