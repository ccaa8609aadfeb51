#include "server/protocols/front/listing.h"

#include "base/clock.h"
#include "server/shared/catalog/upstream.h"
#include "server/shared/rest.h"

enum { MOST_NAMES = 1000000 };

typedef struct Listing {
    HttpRequest *request;
    const char *member;
    NameKind kind;
    json_t *shown;
} Listing;

/* An item is a list of levels, or an object with those of its namespace and a name. One that is not
 * understood is not shown. */
static bool is_shown(const Listing *listing, const json_t *item) {
    const char *levels[MOST_LEVELS + 1], *last = json_text(item, "name");
    const json_t *list = json_is_object(item) ? json_member(item, "namespace") : item;
    Name name = {levels};
    for (; name.count < json_array_size(list); name.count++)
        if (name.count == MOST_LEVELS ||
            !(levels[name.count] = json_string_value(json_array_get(list, name.count))))
            return false;
    if (last)
        levels[name.count++] = last;
    return name.count > 0 && (last || list == item) &&
           name_is_shown(listing->request->options, name, listing->kind);
}

/* Takes the page that is the reply, and gives the token of the next, or NULL. */
static icepin_status take_page(Listing *listing, const char **token) {
    HttpRequest *request = listing->request;
    json_auto_t *page = NULL;
    if (json_parse_with(buffer_slice(&request->reply.text), 0, &page, NULL) != ICEPIN_OK)
        return REFUSE(request, BAD_GATEWAY, "the catalog's listing is not JSON");
    const json_t *items = json_member(page, listing->member);
    for (size_t i = 0; i < json_array_size(items); i++)
        if (is_shown(listing, json_array_get(items, i)))
            TRY(json_append(listing->shown, json_incref(json_array_get(items, i)),
                            &request->error));
    return arena_text(&request->arena, json_text(page, "next-page-token"), token, &request->error);
}

/* The request's own, without what asks for a page. */
static icepin_status make_target(HttpRequest *request, const char **out) {
    SCOPED(buffer_free) Buffer target = {&system_allocator};
    char *query, separator = '?';
    TRY(request_copy(request, buffer_text(&request->target), &query));
    buffer_put_text(&target, strsep(&query, "?"));
    for (const char *pair; (pair = strsep(&query, "&"));) {
        if (text_starts_with(pair, "pageToken") || text_starts_with(pair, "pageSize"))
            continue;
        buffer_put_format(&target, "%c%s", separator, pair);
        separator = '&';
    }
    const char *text = buffer_text(&target);
    TRY(buffer_status(&target, &request->error));
    return arena_text(&request->arena, text, out, &request->error);
}

static icepin_status reply_shown(HttpRequest *request, const char *member, NameKind kind) {
    json_auto_t *shown = json_array();
    Listing listing = {request, member, kind, shown};
    double seconds = request->options->timeout_seconds;
    const char *first, *token = NULL;
    TRY(make_target(request, &first));
    do {
        const char *target = first;
        if (clock_seconds() > request->started + seconds || json_array_size(shown) > MOST_NAMES)
            return REFUSE(request, GATEWAY_TOO_SLOW,
                          "the catalog's listing did not end within %d names and the %g s that "
                          "--timeout allows",
                          MOST_NAMES, seconds);
        if (token)
            TRY(upstream_add_parameter(request, &target, "pageToken", token));
        TRY(upstream_forward_to(request, target));
        if (request->reply.code >= 300)
            return ICEPIN_OK;
        TRY(take_page(&listing, &token));
    } while (token && *token);
    reply_reset(request, 200);
    return reply_json(request, json_pack("{sO}", member, shown));
}

/* PyIceberg escapes the parent twice. */
static icepin_status check_parent(HttpRequest *request) {
    const char *given = request_parameter(request, "parent");
    char *parent, *separator;
    Name name;
    TRY(request_copy(request, given ? given : "", &parent));
    TRY(request_copy(request, rest_separator(request), &separator));
    TRY(request_decode(request, separator));
    if (strchr(parent, '%'))
        TRY(request_decode(request, parent));
    TRY(name_split(request, parent, strstr(parent, UNIT_SEPARATOR) ? UNIT_SEPARATOR : separator,
                   &name));
    return name_check_shown(request, name, NAME_NAMESPACE);
}

icepin_status listing_reply_namespaces(HttpRequest *request) {
    TRY(check_parent(request));
    return reply_shown(request, "namespaces", NAME_NAMESPACE);
}

icepin_status listing_reply_identifiers(HttpRequest *request) {
    TRY(rest_namespace_name(request, &(Name){0}));
    return reply_shown(request, "identifiers", NAME_TABLE);
}
