#include "server/http/request.h"

#include <stdlib.h>
#include <strings.h>

#include "server/shared/service.h"

typedef union Block {
    union Block *next;
    max_align_t alignment;
} Block;

void request_start(Request *request, const char *target) {
    request_end(request);
    request->started = clock_now();
    text_put_string(&request->target, target);
}

void request_end(Request *request) {
    Reply *reply = &request->reply;
    if (reply->more.close)
        reply->more.close(reply->more.state);
    server_set_deadline(0);
    text_clear(&request->target);
    text_clear(&reply->text);
    *reply = (Reply){.content_type = "application/json", .text = reply->text};
    request->method = NULL;
    request->table = NULL;
    request->route = NULL;
    request->route_number = request->parameter_count = request->own_used = 0;
    request->status = ICEPIN_OK;
    request->refusal = REFUSAL_NONE;
    for (Block *block; (block = request->blocks); free(block))
        request->blocks = block->next;
    body_end(request);
}

void request_free(Request *request) {
    request_end(request);
    text_free(&request->target);
    text_free(&request->body.text);
    text_free(&request->reply.text);
}

void *request_allocate(Request *request, size_t size) {
    size_t whole = (size / sizeof(Block) + 1) * sizeof(Block);
    if (whole <= OWN_BYTES - request->own_used) {
        request->own_used += whole;
        return memset(request->own + request->own_used - whole, 0, size);
    }
    Block *block = calloc(1, sizeof *block + whole);
    if (!block)
        return NULL;
    block->next = request->blocks;
    request->blocks = block;
    return block + 1;
}

icepin_status request_copy(Request *request, const char *text, char **out) {
    size_t size = strlen(text) + 1;
    TRY(REQUEST_NEW(request, *out, size));
    memcpy(*out, text, size);
    return ICEPIN_OK;
}

const char *request_parameter(const Request *request, const char *name) {
    for (size_t i = 0; i < request->parameter_count; i++)
        if (strcmp(request->parameters[i].key, name) == 0)
            return request->parameters[i].value;
    return NULL;
}

icepin_status request_flag(Request *request, const char *name, bool *out) {
    const char *value = request_parameter(request, name);
    *out = value && strcasecmp(value, "true") == 0;
    if (value && !*out && strcasecmp(value, "false") != 0)
        return BAD_REQUEST(request, "%s is true or false, and not '%s'", name, value);
    return ICEPIN_OK;
}

icepin_status request_member(Request *request, const json_t *object, const char *name,
                             json_type type, json_t **out) {
    static const char *const kinds[] = {[JSON_OBJECT] = "an object",
                                        [JSON_ARRAY] = "a list",
                                        [JSON_STRING] = "a string",
                                        [JSON_INTEGER] = "an integer",
                                        [JSON_TRUE] = "true or false"};
    json_t *member = json_object_get(object, name);
    *out = json_is_null(member) ? NULL : member;
    if (!*out || (json_is_boolean(member) ? JSON_TRUE : json_typeof(member)) == type)
        return ICEPIN_OK;
    return BAD_REQUEST(request, "\"%s\" must be %s", name, kinds[type]);
}

icepin_status request_need(Request *request, const json_t *object, const char *name, json_type type,
                           json_t **out) {
    TRY(request_member(request, object, name, type, out));
    return *out ? ICEPIN_OK : BAD_REQUEST(request, "the request lacks \"%s\"", name);
}

icepin_status request_properties(Request *request, const char *name, size_t spare,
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

icepin_status request_check_members(Request *request, const char *const *names) {
    json_t *value;
    const char *key;
    json_object_foreach(request->json, key, value) {
        const char *const *name = names;
        while (*name && strcmp(*name, key) != 0)
            name++;
        if (!*name && !json_is_null(value))
            return BAD_REQUEST(request, "this route takes no member \"%s\"", key);
    }
    return ICEPIN_OK;
}

icepin_status reply_json(Request *request, json_t *json) {
    text_put_json(&request->reply.text, json);
    return text_status(&request->reply.text, &request->error);
}

icepin_status request_read_reply(Request *request, char *out, size_t size, size_t *count) {
    Reply *reply = &request->reply;
    if (reply->sent == reply->text.size) {
        reply->sent = reply->text.size = 0;
        request->status = reply->more.next(request, reply->more.state);
        TRY(request->status);
    }
    *count = reply->text.size - reply->sent < size ? reply->text.size - reply->sent : size;
    memcpy(out, reply->text.data + reply->sent, *count);
    reply->sent += *count;
    return ICEPIN_OK;
}
