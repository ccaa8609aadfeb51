#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "storage/s3/request.h"
#include "storage/s3/s3.h"

enum { PARTIAL_CONTENT = 206, RANGE_NOT_SATISFIABLE = 416 };

static icepin_status ranged_call(S3Target *target, const char *range, HttpCall *out,
                                 icepin_error *error) {
    return s3_call(target, "GET", target->url, S3_OF_CONTENT,
                   (HttpHeaders){&(icepin_property){"Range", range}, 1}, out, error);
}

static uint64_t version_of(const HttpAnswer *answer) {
    const char *tag = http_header(answer->headers, "ETag");
    return tag ? hash_bytes(slice_of(tag), 0) : 0;
}

/* Where the body lies in the object, and the object's size. Without a range it is all of that. */
static bool find_place(const HttpAnswer *answer, uint64_t *offset, uint64_t *size) {
    const char *range = http_header(answer->headers, "Content-Range");
    *offset = 0;
    *size = answer->body.size;
    if (answer->code != PARTIAL_CONTENT)
        return true;
    if (!range || !text_starts_with(range, "bytes ") || !strchr(range, '/'))
        return false;
    *offset = strtoull(range + strlen("bytes "), NULL, 10);
    *size = strtoull(strchr(range, '/') + 1, NULL, 10);
    return true;
}

static icepin_status wrong_range(const S3Target *target, icepin_error *error) {
    return FAIL(error, ICEPIN_IO_ERROR,
                "cannot read %s: the server sent another range than was asked for", target->path);
}

/* An empty object has no last bytes. */
static icepin_status read_tail(S3Target *target, uint64_t most, Buffer *out, icepin_file_info *info,
                               icepin_error *error) {
    const char *range = NULL;
    uint64_t offset;
    HttpCall call;
    if (most < UINT64_MAX)
        TRY(arena_format(&target->arena, &range, error, "bytes=-%" PRIu64, most));
    TRY(ranged_call(target, range, &call, error));
    call.buffer = out;
    call.limit = MIN(most, SIZE_MAX / 4);
    TRY(s3_send(target, &call, 1, "read", error));
    if (call.answer.code == RANGE_NOT_SATISFIABLE && range)
        return read_tail(target, UINT64_MAX, out, info, error);
    TRY(s3_check(target, &call, "read", error));
    const char *modified = http_header(call.answer.headers, "Last-Modified");
    *info = (icepin_file_info){.version = version_of(&call.answer)};
    /* The time is cut to seconds, and must not make a file seem older than it is. */
    if (modified && clock_parse_http(modified, &info->modified_ms))
        info->modified_ms = MIN(info->modified_ms + 999, MAX(info->modified_ms, clock_now_ms()));
    if (!find_place(&call.answer, &offset, &info->size) || out->size != MIN(most, info->size) ||
        offset != info->size - out->size)
        return wrong_range(target, error);
    return ICEPIN_OK;
}

icepin_status s3_read_tail(icepin_context *context, const char *path, uint64_t most, Buffer *out,
                           icepin_file_info *info, icepin_error *error) {
    SCOPED(s3_target_close) S3Target target = {0};
    TRY(s3_target_open(&target, context, path, error));
    if (!*target.key)
        return FAIL(error, ICEPIN_NOT_FOUND, "%s is a bucket, and not a file", path);
    return read_tail(&target, most, out, info, error);
}

static icepin_status read_ranges(S3Target *target, uint64_t version, const RangeRead *reads,
                                 size_t count, icepin_error *error) {
    HttpCall *calls;
    TRY(ARENA_NEW(&target->arena, calls, count, error));
    for (size_t i = 0; i < count; i++) {
        const char *range;
        TRY(arena_format(&target->arena, &range, error, "bytes=%" PRIu64 "-%" PRIu64,
                         reads[i].offset, reads[i].offset + reads[i].size - 1));
        TRY(ranged_call(target, range, &calls[i], error));
        calls[i].memory = reads[i].out;
        calls[i].limit = reads[i].size;
    }
    TRY(s3_send(target, calls, count, "read", error));
    for (size_t i = 0; i < count; i++) {
        const HttpAnswer *answer = &calls[i].answer;
        uint64_t offset, size;
        if (answer->code != RANGE_NOT_SATISFIABLE)
            TRY(s3_check(target, &calls[i], "read", error));
        if (answer->code == RANGE_NOT_SATISFIABLE || version_of(answer) != version)
            return FAIL(error, ICEPIN_CONFLICT, "%s has been replaced since it was opened",
                        target->path);
        if (!find_place(answer, &offset, &size) || offset != reads[i].offset ||
            answer->body.size != reads[i].size)
            return wrong_range(target, error);
    }
    return ICEPIN_OK;
}

icepin_status s3_read_ranges(icepin_context *context, const char *path, uint64_t version,
                             const RangeRead *reads, size_t count, icepin_error *error) {
    SCOPED(s3_target_close) S3Target target = {0};
    TRY(s3_target_open(&target, context, path, error));
    return read_ranges(&target, version, reads, count, error);
}

icepin_status s3_place(icepin_context *context, const char *path, const char **out,
                       icepin_error *error) {
    S3Service *service;
    TRY(error_in(s3_service_for(context, path, &service, error), path, error));
    *out = service->authority;
    return ICEPIN_OK;
}
