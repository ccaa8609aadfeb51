/* Where the upstream's prefix ends in a path. It may have several segments, and need not be one
 * that this server has seen. */
#include "server/protocols/front/routes.h"

#define START "/v1"

static char *find_segment(char *path, const char *segment) {
    char *at = path;
    while ((at = strstr(at, segment)) && at[strlen(segment)] && at[strlen(segment)] != '/')
        at++;
    return at;
}

static char *find_end(char *path) {
    static const char *const endings[] = {"/tables/rename", "/views/rename",
                                          "/transactions/commit"};
    char *end = find_segment(path, "/namespaces");
    for (size_t i = 0; !end && i < COUNT_OF(endings); i++)
        if (text_ends_with(path, endings[i]))
            end = path + strlen(path) - strlen(endings[i]);
    return end;
}

icepin_status front_cut_prefix(HttpRequest *request, char **path) {
    if (!request->is_forwarded || !text_starts_with(*path, START "/"))
        return ICEPIN_OK;
    char *start = *path + strlen(START), *end = find_end(start), *decoded;
    if (!end || end - start < 2)
        return ICEPIN_OK;
    TRY(ARENA_COPY(&request->arena, decoded, start, (size_t)(end - start), &request->error));
    TRY(arena_text(&request->arena, decoded + 1, &request->prefix, &request->error));
    TRY(request_decode(request, decoded));
    /* The upstream would take the path for another route than the one that is judged here. */
    if (find_segment(decoded, "/namespaces") || strpbrk(decoded, "%;\\?#"))
        return BAD_REQUEST(request, "'%.200s' cannot be the prefix of a catalog", request->prefix);
    *path = memcpy(end - strlen(START), START, sizeof START - 1);
    return ICEPIN_OK;
}
