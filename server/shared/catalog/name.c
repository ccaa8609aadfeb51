#include "server/shared/catalog/name.h"

#include <fnmatch.h>

enum { LONGEST_NAME = 2048 };

static icepin_status allocate_levels(Arena *arena, size_t count, Name *out, icepin_error *error) {
    *out = (Name){0};
    if (count > MOST_LEVELS)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a name has at most %d levels", MOST_LEVELS);
    return ARENA_NEW(arena, out->levels, count, error);
}

static icepin_status join_levels(Arena *arena, Name *name, icepin_error *error) {
    char text[LONGEST_NAME];
    if (name->count == 0)
        return ICEPIN_OK;
    if (icepin_name_join(name->levels, name->count, text, sizeof text) >= sizeof text)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a name has fewer than %d bytes", LONGEST_NAME);
    return arena_text(arena, text, &name->text, error);
}

icepin_status name_split(HttpRequest *request, const char *joined, const char *separator,
                         Name *out) {
    size_t count = *joined != '\0', width = strlen(separator);
    char *rest;
    for (const char *at = joined; width > 0 && (at = strstr(at, separator)); at += width)
        count++;
    TRY(allocate_levels(&request->arena, count, out, &request->error));
    TRY(request_copy(request, joined, &rest));
    while (out->count < count) {
        out->levels[out->count++] = rest;
        if (out->count < count) {
            rest = strstr(rest, separator);
            *rest = '\0';
            rest += width;
        }
    }
    return join_levels(&request->arena, out, &request->error);
}

icepin_status name_of_json(HttpRequest *request, const json_t *levels, Name *out) {
    TRY(allocate_levels(&request->arena, json_array_size(levels), out, &request->error));
    for (; out->count < json_array_size(levels); out->count++)
        if (!(out->levels[out->count] = json_string_value(json_array_get(levels, out->count))))
            return BAD_REQUEST(request, "the levels of a name must be strings");
    return join_levels(&request->arena, out, &request->error);
}

icepin_status name_append(Arena *arena, Name parent, const char *level, Name *out,
                          icepin_error *error) {
    TRY(allocate_levels(arena, parent.count + 1, out, error));
    for (; out->count < parent.count; out->count++)
        out->levels[out->count] = parent.levels[out->count];
    out->levels[out->count++] = level;
    return join_levels(arena, out, error);
}

icepin_status name_child(HttpRequest *request, Name parent, const char *level, Name *out) {
    return name_append(&request->arena, parent, level, out, &request->error);
}

icepin_status name_parent(HttpRequest *request, Name name, Name *out) {
    *out = (Name){name.levels, name.count - 1};
    return join_levels(&request->arena, out, &request->error);
}

json_t *name_json(Name name) {
    return json_of_strings(name.levels, name.count);
}

static bool may_start_with(const char *pattern, const char *start) {
    size_t fixed = strcspn(pattern, "*?["), length = strlen(start);
    return strncmp(pattern, start, MIN(fixed, length)) == 0 && (pattern[fixed] || fixed > length);
}

bool name_is_shown(const ServerOptions *options, Name name, NameKind kind) {
    Buffer plain = {&system_allocator};
    bool is_shown = options->pattern_count == 0 || name.count == 0;
    for (size_t i = 0; !is_shown && i < name.count; i++) {
        buffer_put_text(&plain, name.levels[i]);
        buffer_put_text(&plain, i + 1 < name.count || kind == NAME_NAMESPACE ? "." : "");
    }
    for (size_t i = 0; !is_shown && !plain.failed && i < options->pattern_count; i++)
        is_shown = kind == NAME_TABLE
                       ? fnmatch(options->patterns[i], buffer_text(&plain), FNM_NOESCAPE) == 0
                       : may_start_with(options->patterns[i], buffer_text(&plain));
    buffer_free(&plain);
    return is_shown;
}

icepin_status name_missing(HttpRequest *request, Name name, NameKind kind) {
    const char *text = name.text ? name.text : "";
    return kind == NAME_TABLE
               ? FAIL(&request->error, ICEPIN_NO_SUCH_TABLE, "Table does not exist: %s", text)
               : FAIL(&request->error, ICEPIN_NO_SUCH_NAMESPACE, "Namespace does not exist: %s",
                      text);
}

icepin_status name_check_shown(HttpRequest *request, Name name, NameKind kind) {
    return name_is_shown(request->options, name, kind) ? ICEPIN_OK
                                                       : name_missing(request, name, kind);
}

icepin_status name_check_new(HttpRequest *request, Name name, NameKind kind) {
    if (name.count == 0)
        return BAD_REQUEST(request, "a name needs at least one level");
    if (name_is_shown(request->options, name, kind))
        return ICEPIN_OK;
    return FAIL(&request->error, ICEPIN_ACCESS_DENIED,
                "%s is not among the names that the server's --tables allows", name.text);
}

icepin_status name_redact(HttpRequest *request, Name name, NameKind kind, icepin_status status) {
    if (status == ICEPIN_NO_SUCH_TABLE)
        return name_missing(request, name, NAME_TABLE);
    if (status != ICEPIN_NO_SUCH_NAMESPACE)
        return status;
    if (kind == NAME_TABLE)
        TRY(name_parent(request, name, &name));
    return name_missing(request, name, NAME_NAMESPACE);
}

/* The words are those of Iceberg's own catalogs. */
icepin_status name_explain(HttpRequest *request, Name table, icepin_status status) {
    if (status == ICEPIN_ALREADY_EXISTS)
        return FAIL(&request->error, status, "Table already exists: %s", table.text);
    return name_redact(request, table, NAME_TABLE, status);
}

icepin_status name_open_table(const ServerOptions *options, const char *name, icepin_table **out,
                              icepin_error *error) {
    icepin_table_options by_name = options->tables;
    by_name.is_name = true;
    return icepin_table_open(options->context, name, &by_name, out, error);
}
