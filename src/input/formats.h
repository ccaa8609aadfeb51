/* The readers of each kind of key file. They settle the key if the caller has not. */
#ifndef ICEPIN_INPUT_FORMATS_H
#define ICEPIN_INPUT_FORMATS_H

#include "input/key_file.h"

/* A list or CSV. Here and for JSON, `text` is UTF-8 without a zero byte. */
MUST_CHECK icepin_status text_keys_read(KeyFile *file, Slice text, icepin_error *error);

/* An object on each line, or one array of objects. */
MUST_CHECK icepin_status json_keys_read(KeyFile *file, Slice text, icepin_error *error);

/* Reads `content` or, if that has no data, the file by its name. */
MUST_CHECK icepin_status parquet_keys_read(KeyFile *file, Slice content, icepin_error *error);

#endif
