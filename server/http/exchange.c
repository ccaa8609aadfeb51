#include "server/http/exchange.h"

#include "base/clock.h"
#include "server/http/body.h"
#include "server/runtime/cancel.h"

enum { KEPT_ARENA_BYTES = 4 << 10 };

void exchange_init(HttpRequest *request) {
    request->arena = (Arena){&system_allocator};
    request->target = request->body.text = request->reply.text = (Buffer){&system_allocator};
}

void exchange_start(HttpRequest *request, const char *target) {
    exchange_end(request);
    request->started = clock_seconds();
    buffer_put_text(&request->target, target);
}

icepin_status exchange_read_reply(HttpRequest *request, char *out, size_t size, size_t *count) {
    Reply *reply = &request->reply;
    if (reply->sent == reply->text.size) {
        reply->sent = reply->text.size = 0;
        request->status = reply->stream.next(request, reply->stream.state);
        TRY(request->status);
    }
    *count = MIN(reply->text.size - reply->sent, size);
    memcpy(out, reply->text.data + reply->sent, *count);
    reply->sent += *count;
    return ICEPIN_OK;
}

void exchange_end(HttpRequest *request) {
    reply_reset(request, 0);
    cancel_at(0);
    buffer_clear(&request->target);
    request->method = NULL;
    request->table = NULL;
    request->route = NULL;
    request->route_number = request->parameter_count = request->header_count = 0;
    request->prefix = NULL;
    memset((void *)request->parts, 0, sizeof request->parts);
    request->is_forwarded = request->is_for_upstream = false;
    request->status = request->relayed_status = ICEPIN_OK;
    request->refusal = REFUSAL_NONE;
    if (request->arena.bytes > KEPT_ARENA_BYTES)
        arena_free(&request->arena);
    arena_reset(&request->arena);
    body_end(request);
}

void exchange_free(HttpRequest *request) {
    exchange_end(request);
    arena_free(&request->arena);
    buffer_free(&request->target);
    buffer_free(&request->body.text);
    buffer_free(&request->reply.text);
}
