#include "server/shared/planning/held.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/hash.h"
#include "server/shared/catalog/upstream.h"
#include "server/shared/planning/offer.h"

/* A random number follows. The value is the snapshot's ID, a dot, and a hash of the table's UUID.
 */
#define COOKIE OWN_COOKIES "held-"

enum { MOST_COOKIES = 16 };

/* Finds where our cookies start in the request's header. */
static size_t find_cookies(const HttpRequest *request, const char *out[MOST_COOKIES]) {
    const char *at = request_header(request, "Cookie");
    size_t count = 0;
    for (; at && count < MOST_COOKIES && (at = strstr(at, COOKIE)); at += strlen(COOKIE))
        out[count++] = at;
    return count;
}

static uint64_t hash_uuid(const char *uuid) {
    return hash_bytes(slice_of(uuid ? uuid : ""), 0);
}

/* The table's URL path. For a new table, it is the namespace's path followed by the name. */
static void put_table_path(HttpRequest *request, const char *new_name, Buffer *out) {
    const char *target = buffer_text(&request->target), *end = target + strcspn(target, "?;");
    if (new_name)
        end = memrchr(target, '/', (size_t)(end - target));
    buffer_put(out, target, (size_t)(end - target));
    if (!new_name)
        return;
    buffer_put_text(out, "/tables/");
    escape_put_url(slice_of(new_name), out);
}

static icepin_status set_cookies(HttpRequest *request, const json_t *metadata, const char *path) {
    const json_t *snapshot = json_member(metadata, "current-snapshot-id");
    const char *old[MOST_COOKIES], *value;
    uint64_t number;
    for (size_t i = find_cookies(request, old); i-- > 0;) {
        TRY(arena_format(&request->arena, &value, &request->error, "%.*s=; Path=%s; Max-Age=0",
                         (int)strcspn(old[i], "=;"), old[i], path));
        TRY(reply_add_header(request, "Set-Cookie", value));
    }
    TRY(random_bytes(&number, sizeof number, &request->error));
    TRY(arena_format(&request->arena, &value, &request->error,
                     COOKIE "%" PRIx64 "=%" PRId64 ".%" PRIx64 "; Path=%s", number,
                     snapshot ? (int64_t)json_integer_value(snapshot) : -1,
                     hash_uuid(json_text(metadata, "table-uuid")), path));
    return reply_add_header(request, "Set-Cookie", value);
}

icepin_status held_table_note(HttpRequest *request, const char *new_name, icepin_status status) {
    SCOPED(buffer_free) Buffer path = {.allocator = request->arena.allocator};
    json_auto_t *answer = NULL;
    if (status != ICEPIN_OK || request->reply.code != 200 || !request->options->plans_scans ||
        planning_client(request) != ICEPIN_PLAN_CLIENT_PYICEBERG)
        return status;
    put_table_path(request, new_name, &path);
    const char *text = buffer_text(&path);
    /* A commit may have been made, so a lack of memory must not turn its answer into a failure. */
    if (!path.failed &&
        json_parse(buffer_slice(&request->reply.text), &answer, NULL) == ICEPIN_OK &&
        json_member(answer, "metadata"))
        (void)set_cookies(request, json_member(answer, "metadata"), text);
    return ICEPIN_OK;
}

icepin_status held_table_recall(HttpRequest *request, icepin_table *table,
                                icepin_plan_options *options) {
    const char *cookies[MOST_COOKIES],
        *value = find_cookies(request, cookies) == 1 ? strchr(*cookies, '=') : NULL;
    char *rest;
    if (!value)
        return ICEPIN_OK;
    options->loaded_snapshot_id = strtoll(value + 1, &rest, 10);
    options->has_loaded_snapshot = *rest == '.';
    if (*rest == '.' && strtoull(rest + 1, NULL, 16) != hash_uuid(icepin_table_uuid(table)))
        return FAIL(&request->error, ICEPIN_INVALID_ARGUMENT,
                    "another table has taken this name since it was loaded; load it again");
    return ICEPIN_OK;
}
