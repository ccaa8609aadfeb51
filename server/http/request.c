#include "server/http/request.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum { KEPT_REPLY_BYTES = 256 << 10 };

icepin_status request_copy(HttpRequest *request, const char *text, char **out) {
    return ARENA_COPY(&request->arena, *out, text, strlen(text), &request->error);
}

/* Java's clients write a space as a plus even in a path, and all write a plus as %2B. */
icepin_status request_decode(HttpRequest *request, char *text) {
    char *out = text += strcspn(text, "%+");
    for (; *text; text++) {
        if (*text != '%') {
            *out++ = (char)(*text == '+' ? ' ' : *text);
            continue;
        }
        if (!isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
            return BAD_REQUEST(request, "a %% in a URL needs two hex digits; write one as %%25");
        *out = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
        if (*out++ == '\0')
            return BAD_REQUEST(request, "a URL cannot hold %%00");
        text += 2;
    }
    *out = '\0';
    return ICEPIN_OK;
}

const char *request_parameter(const HttpRequest *request, const char *name) {
    for (size_t i = 0; i < request->parameter_count; i++)
        if (strcmp(request->parameters[i].key, name) == 0)
            return request->parameters[i].value;
    return NULL;
}

const char *request_header(const HttpRequest *request, const char *name) {
    for (size_t i = 0; i < request->header_count; i++)
        if (strcasecmp(request->headers[i].key, name) == 0)
            return request->headers[i].value;
    return NULL;
}

icepin_status request_flag(HttpRequest *request, const char *name, bool *out) {
    const char *value = request_parameter(request, name);
    *out = value && strcasecmp(value, "true") == 0;
    if (value && !*out && strcasecmp(value, "false") != 0)
        return BAD_REQUEST(request, "%s is true or false, and not '%s'", name, value);
    return ICEPIN_OK;
}

icepin_status request_member(HttpRequest *request, const json_t *object, const char *name,
                             json_type type, json_t **out) {
    static const char *const kinds[] = {[JSON_OBJECT] = "an object",
                                        [JSON_ARRAY] = "a list",
                                        [JSON_STRING] = "a string",
                                        [JSON_INTEGER] = "an integer",
                                        [JSON_TRUE] = "true or false"};
    *out = json_member(object, name);
    if (!*out || (json_is_boolean(*out) ? JSON_TRUE : json_typeof(*out)) == type)
        return ICEPIN_OK;
    return BAD_REQUEST(request, "\"%s\" must be %s", name, kinds[type]);
}

icepin_status request_need(HttpRequest *request, const json_t *object, const char *name,
                           json_type type, json_t **out) {
    TRY(request_member(request, object, name, type, out));
    return *out ? ICEPIN_OK : BAD_REQUEST(request, "the request lacks \"%s\"", name);
}

icepin_status request_names(HttpRequest *request, const char *name, const char *const **out,
                            size_t *count) {
    json_t *list;
    const char **names;
    TRY(request_member(request, request->json, name, JSON_ARRAY, &list));
    if (!list)
        return ICEPIN_OK;
    TRY(REQUEST_NEW(request, names, json_array_size(list) + 1));
    *out = names;
    for (*count = 0; (names[*count] = json_string_value(json_array_get(list, *count)));)
        ++*count;
    return *count > 0 && *count == json_array_size(list)
               ? ICEPIN_OK
               : BAD_REQUEST(request, "\"%s\" must be a list of at least one name", name);
}

icepin_status request_properties(HttpRequest *request, const char *name, size_t spare,
                                 icepin_property **out, size_t *count) {
    json_t *object, *value;
    const char *key;
    TRY(request_member(request, request->json, name, JSON_OBJECT, &object));
    TRY(REQUEST_NEW(request, *out, json_object_size(object) + spare));
    *count = 0;
    json_object_foreach(object, key, value) {
        if (!json_is_string(value))
            return BAD_REQUEST(request, "the property '%s' must be a string", key);
        (*out)[(*count)++] = (icepin_property){key, json_string_value(value)};
    }
    return ICEPIN_OK;
}

icepin_status request_check_members(HttpRequest *request, json_t *object,
                                    const char *const *names) {
    json_t *value;
    const char *key;
    json_object_foreach(object, key, value) {
        const char *const *name = names;
        while (*name && strcmp(*name, key) != 0)
            name++;
        if (!*name && !json_is_null(value))
            return BAD_REQUEST(request, "this route takes no member \"%s\"", key);
    }
    return ICEPIN_OK;
}

icepin_status reply_json(HttpRequest *request, json_t *json) {
    buffer_put_json(&request->reply.text, json);
    return buffer_status(&request->reply.text, &request->error);
}

void reply_reset(HttpRequest *request, unsigned code) {
    Reply *reply = &request->reply;
    if (reply->stream.close)
        reply->stream.close(reply->stream.state);
    if (reply->text.capacity > KEPT_REPLY_BYTES)
        buffer_free(&reply->text);
    buffer_clear(&reply->text);
    *reply = (Reply){code, "application/json", reply->text};
}

icepin_status reply_add_header(HttpRequest *request, const char *name, const char *value) {
    Reply *reply = &request->reply;
    icepin_property *headers;
    TRY(REQUEST_NEW(request, headers, reply->header_count + 1));
    for (size_t i = 0; i < reply->header_count; i++)
        headers[i] = reply->headers[i];
    headers[reply->header_count++] = (icepin_property){name, value};
    reply->headers = headers;
    return ICEPIN_OK;
}

void reply_relay(HttpRequest *request, const RelayedAnswer *answer) {
    Reply *reply = &request->reply;
    reply_reset(request, answer->code);
    reply->content_type = NULL;
    reply->headers = answer->headers;
    reply->header_count = answer->header_count;
    buffer_put(&reply->text, answer->body.data, answer->body.size);
}
