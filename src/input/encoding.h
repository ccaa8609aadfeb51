/* From the bytes that editors and spreadsheets save to UTF-8. */
#ifndef ICEPIN_INPUT_ENCODING_H
#define ICEPIN_INPUT_ENCODING_H

#include "input/key_file.h"

/* `*out` is valid UTF-8 without a NUL or a byte order mark. It lies in `content` or `converted`. */
MUST_CHECK icepin_status encoding_to_utf8(const KeyFile *file, Slice content, Buffer *converted,
                                          Slice *out, icepin_error *error);

#endif
