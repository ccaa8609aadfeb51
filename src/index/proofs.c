#include "index/proofs.h"

#include "iceberg/delete_history.h"
#include "storage/path.h"

enum { DIGITS = 16 };

uint64_t proof_of(const char *coverage_location, const Task *task, ProofKind kind) {
    const DeleteList *lists = task->deletes.lists;
    DeleteReach end = kind == PROVEN_BY_MARKS ? DELETES_PARTITION_EQUALITY : DELETE_REACH_COUNT;
    uint64_t seed = digest_of_text(path_name(coverage_location), 0);
    for (DeleteReach reach = 0; reach < end; reach++)
        seed += delete_list_digest(lists[reach], lists[reach].count);
    return digest_of_text(task->file->path, seed);
}

static void spell(uint64_t proof, char *out) {
    for (size_t i = DIGITS; i-- > 0; proof >>= 4)
        out[i] = "0123456789abcdef"[proof & 15];
}

static bool is_stored(Slice stored, uint64_t proof) {
    char digits[DIGITS];
    size_t count = stored.size / DIGITS, place = 0;
    spell(proof, digits);
    BISECT(place, count, middle, memcmp(stored.data + middle * DIGITS, digits, DIGITS) < 0);
    return place < count && memcmp(stored.data + place * DIGITS, digits, DIGITS) == 0;
}

void proofs_add(Proofs proofs, uint64_t proof) {
    if (proofs.found)
        buffer_put(proofs.found, &proof, sizeof proof);
}

bool proofs_recall(Proofs proofs, uint64_t proof) {
    bool holds = is_stored(proofs.stored, proof);
    if (holds)
        proofs_add(proofs, proof);
    return holds;
}

bool proofs_have_grown(Proofs proofs) {
    for (size_t i = 0; i < BUFFER_COUNT(proofs.found, uint64_t); i++)
        if (!is_stored(proofs.stored, BUFFER_ITEMS(proofs.found, uint64_t)[i]))
            return true;
    return false;
}

static int compare_proofs(const void *a, const void *b) {
    return COMPARE(load_u64(a), load_u64(b));
}

icepin_status proofs_format(Proofs proofs, Arena *arena, const char **out, icepin_error *error) {
    uint64_t *found = BUFFER_ITEMS(proofs.found, uint64_t);
    size_t count = BUFFER_COUNT(proofs.found, uint64_t);
    char *text;
    TRY(buffer_status(proofs.found, error));
    count = count > 0 ? sort_unique(found, count, sizeof *found, compare_proofs) : 0;
    TRY(ARENA_NEW(arena, text, count * DIGITS + 1, error));
    for (size_t i = 0; i < count; i++)
        spell(found[i], text + i * DIGITS);
    *out = text;
    return ICEPIN_OK;
}
