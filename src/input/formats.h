/* The readers of each kind of key file. They settle the key if the caller has not. */
#ifndef ICEPIN_INPUT_FORMATS_H
#define ICEPIN_INPUT_FORMATS_H

#include "input/key_file.h"

/* A list or CSV. Here and for JSON, `text` comes from encoding_to_utf8. */
MUST_CHECK icepin_status text_keys_read(KeyFile *file, Slice text, icepin_error *error);

/* Whether the text starts as an object or an array of JSON does, and a key hardly would. */
bool looks_like_json(Slice text);

/* An object on each line, or one array of objects. */
MUST_CHECK icepin_status json_keys_read(KeyFile *file, Slice text, icepin_error *error);

/* Reads `content` or, if that has no data, the file by its name. */
MUST_CHECK icepin_status parquet_keys_read(KeyFile *file, Slice content, icepin_error *error);

#endif
