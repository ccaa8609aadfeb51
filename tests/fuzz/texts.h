/* What the targets for CSV and JSON Lines share. */
#ifndef ICEPIN_TESTS_FUZZ_TEXTS_H
#define ICEPIN_TESTS_FUZZ_TEXTS_H

#include "tables.h"

/* The first byte of the input chooses options, and the rest is the text. */
void texts_read(icepin_input_format format, const uint8_t *data, size_t size);

#endif
