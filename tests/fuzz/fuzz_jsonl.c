/* The input is JSON Lines as a source, which may be compressed. */
#include "texts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    texts_read(ICEPIN_INPUT_JSONL, data, size);
    return 0;
}
