#include "repeats.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "console.h"

/* UUIDs do not count: each try at writing a file gives it another name. */
static uint64_t hash_message(const char *text) {
    uint64_t hash = 0;
    for (size_t size; *text; text += size) {
        size = strspn(text, "0123456789abcdef-");
        if (size >= UUID_TEXT_SIZE - 1)
            continue;
        size = MAX(size, 1);
        hash = hash_bytes((Slice){(const uint8_t *)text, size}, hash);
    }
    return hash;
}

void repeats_next_round(Repeats *repeats) {
    size_t kept = repeats->count - repeats->last_count;
    for (size_t i = 0; i < kept; i++)
        repeats->hashes[i] = repeats->hashes[repeats->last_count + i];
    *repeats = (Repeats){true, repeats->hashes, kept, kept};
}

bool repeats_is_new(Repeats *repeats, const char *message) {
    if (!repeats->has_rounds)
        return true;
    uint64_t hash = hash_message(message);
    bool is_new = true;
    for (size_t i = 0; is_new && i < repeats->last_count; i++)
        is_new = repeats->hashes[i] != hash;
    repeats->hashes = allocated(reallocarray(repeats->hashes, repeats->count + 1, sizeof hash));
    repeats->hashes[repeats->count++] = hash;
    return is_new;
}

void repeats_free(Repeats *repeats) {
    free(repeats->hashes);
    *repeats = (Repeats){0};
}
