#include "server/shared/catalog/name.h"

#include <fnmatch.h>

#include "server/shared/service.h"

enum { MOST_LEVELS = 32, LONGEST_NAME = 2048 };

static icepin_status make_room(Request *request, size_t count, Name *out) {
    *out = (Name){0};
    if (count > MOST_LEVELS)
        return BAD_REQUEST(request, "a name has at most %d levels", MOST_LEVELS);
    return REQUEST_NEW(request, out->levels, count);
}

static icepin_status spell(Request *request, Name *name) {
    char text[LONGEST_NAME], *kept;
    if (name->count == 0)
        return ICEPIN_OK;
    if (icepin_name_join(name->levels, name->count, text, sizeof text) >= sizeof text)
        return BAD_REQUEST(request, "a name has fewer than %d bytes", LONGEST_NAME);
    TRY(request_copy(request, text, &kept));
    name->text = kept;
    return ICEPIN_OK;
}

icepin_status name_split(Request *request, const char *joined, const char *separator, Name *out) {
    size_t count = *joined != '\0', width = strlen(separator);
    char *rest;
    for (const char *at = joined; width > 0 && (at = strstr(at, separator)); at += width)
        count++;
    TRY(make_room(request, count, out));
    TRY(request_copy(request, joined, &rest));
    while (out->count < count) {
        out->levels[out->count++] = rest;
        if (out->count < count) {
            rest = strstr(rest, separator);
            *rest = '\0';
            rest += width;
        }
    }
    return spell(request, out);
}

icepin_status name_of_json(Request *request, const json_t *levels, Name *out) {
    TRY(make_room(request, json_array_size(levels), out));
    for (; out->count < json_array_size(levels); out->count++)
        if (!(out->levels[out->count] = json_string_value(json_array_get(levels, out->count))))
            return BAD_REQUEST(request, "the levels of a name must be strings");
    return spell(request, out);
}

icepin_status name_child(Request *request, Name parent, const char *level, Name *out) {
    TRY(make_room(request, parent.count + 1, out));
    for (; out->count < parent.count; out->count++)
        out->levels[out->count] = parent.levels[out->count];
    out->levels[out->count++] = level;
    return spell(request, out);
}

icepin_status name_parent(Request *request, Name name, Name *out) {
    *out = (Name){name.levels, name.count - 1};
    return spell(request, out);
}

json_t *name_json(Name name) {
    json_t *levels = json_array();
    for (size_t i = 0; i < name.count; i++) {
        if (json_array_append_new(levels, json_string(name.levels[i])) != 0) {
            json_decref(levels);
            return NULL;
        }
    }
    return levels;
}

static bool may_start_with(const char *pattern, const char *start) {
    size_t fixed = strcspn(pattern, "*?["), length = strlen(start);
    return strncmp(pattern, start, fixed < length ? fixed : length) == 0 &&
           (pattern[fixed] || fixed > length);
}

bool name_is_shown(const ServerOptions *options, Name name, NameKind kind) {
    Text plain = {0};
    bool is_shown = options->pattern_count == 0 || name.count == 0;
    for (size_t i = 0; !is_shown && i < name.count; i++) {
        text_put_string(&plain, name.levels[i]);
        text_put_string(&plain, i + 1 < name.count || kind == NAME_NAMESPACE ? "." : "");
    }
    for (size_t i = 0; !is_shown && !plain.failed && i < options->pattern_count; i++)
        is_shown = kind == NAME_TABLE ? fnmatch(options->patterns[i], plain.data, FNM_NOESCAPE) == 0
                                      : may_start_with(options->patterns[i], plain.data);
    text_free(&plain);
    return is_shown;
}

icepin_status name_missing(Request *request, Name name, NameKind kind) {
    const char *text = name.text ? name.text : "";
    return kind == NAME_TABLE
               ? FAIL(&request->error, ICEPIN_NO_SUCH_TABLE, "Table does not exist: %s", text)
               : FAIL(&request->error, ICEPIN_NO_SUCH_NAMESPACE, "Namespace does not exist: %s",
                      text);
}

icepin_status name_check_shown(Request *request, Name name, NameKind kind) {
    return name_is_shown(&request->server->options, name, kind) ? ICEPIN_OK
                                                                : name_missing(request, name, kind);
}

icepin_status name_check_new(Request *request, Name name, NameKind kind) {
    if (name.count == 0)
        return BAD_REQUEST(request, "a name needs at least one level");
    if (name_is_shown(&request->server->options, name, kind))
        return ICEPIN_OK;
    return FAIL(&request->error, ICEPIN_ACCESS_DENIED,
                "%s is not among the names that the server's --tables allows", name.text);
}

icepin_status name_discreetly(Request *request, Name name, NameKind kind, icepin_status status) {
    if (status == ICEPIN_NO_SUCH_TABLE)
        return name_missing(request, name, NAME_TABLE);
    if (status != ICEPIN_NO_SUCH_NAMESPACE)
        return status;
    if (kind == NAME_TABLE)
        TRY(name_parent(request, name, &name));
    return name_missing(request, name, NAME_NAMESPACE);
}

icepin_status name_of_namespace(Request *request, Name *out) {
    TRY(name_split(request, request->parts[0], UNIT_SEPARATOR, out));
    return name_check_shown(request, *out, NAME_NAMESPACE);
}

icepin_status name_of_table(Request *request, Name *out) {
    TRY(name_split(request, request->parts[0], UNIT_SEPARATOR, out));
    TRY(name_child(request, *out, request->parts[1], out));
    return name_check_shown(request, *out, NAME_TABLE);
}
