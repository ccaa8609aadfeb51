/* PutObject, and multipart uploads. */
#include "http/xml.h"
#include "storage/s3/s3.h"

#define MARK_HEADER "x-amz-meta-icepin-write"

icepin_status s3_read_mark(Target *target, Mark *out, icepin_error *error) {
    return target_read_mark(target, MARK_HEADER, out, error);
}

icepin_status s3_check_writing(const Target *target, icepin_error *error) {
    const char *unmet = s3_service_of(target)->unmet_for_writes;
    if (unmet)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "cannot write %s: the setting %s is not supported; write with an engine that "
                    "tags objects",
                    target->path, unmet);
    return ICEPIN_OK;
}

/* The header by which the server checks what it receives. Object Lock requires it. */
static icepin_status checksum_of(Target *target, Slice body, icepin_property *out,
                                 icepin_error *error) {
    const S3Service *service = s3_service_of(target);
    *out = (icepin_property){"Content-MD5"};
    if (!service->sends_checksums)
        return ICEPIN_OK;
    return error_in(
        digest_md5_text(service->identity.digests, body, &target->arena, &out->value, error),
        "s3.checksum-enabled", error);
}

icepin_status s3_put(Upload *upload, HttpCall *last, icepin_error *error) {
    Target *target = &upload->target;
    icepin_property headers[] = {{0}, upload_condition(upload), {MARK_HEADER, upload->mark}};
    TRY(checksum_of(target, buffer_slice(&upload->unsent), headers, error));
    TRY(s3_call(target, "PUT", target->url, S3_OF_NEW_OBJECT,
                (HttpHeaders){headers, COUNT_OF(headers)}, last, error));
    last->body = buffer_slice(&upload->unsent);
    return target_ask(target, last, "write", error);
}

static icepin_status begin_parts(Upload *upload, icepin_error *error) {
    Target *target = &upload->target;
    const char *url, *id;
    Properties answer;
    HttpCall call;
    TRY(arena_format(&target->arena, &url, error, "%s?uploads=", target->url));
    TRY(s3_call(target, "POST", url, S3_OF_NEW_OBJECT,
                (HttpHeaders){&(icepin_property){MARK_HEADER, upload->mark}, 1}, &call, error));
    TRY(target_ask_xml(target, &call, "write", &answer, error));
    id = properties_find(answer, "InitiateMultipartUploadResult/UploadId");
    if (!id || !*id)
        return FAIL(error, ICEPIN_IO_ERROR, "cannot write %s: the server gives no upload ID",
                    target->path);
    TRY(target_encode(target, id, &id, error));
    buffer_put_text(&upload->parts,
                    "<CompleteMultipartUpload xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">");
    return arena_format(&target->arena, &upload->url, error, "%s?uploadId=%s", target->url, id);
}

static icepin_status prepare_part(Upload *upload, size_t number, Slice body, HttpCall *out,
                                  icepin_error *error) {
    Target *target = &upload->target;
    icepin_property checksum;
    const char *url;
    TRY(checksum_of(target, body, &checksum, error));
    TRY(arena_format(&target->arena, &url, error, "%s&partNumber=%zu", upload->url, number));
    return s3_call(target, "PUT", url, S3_OF_CONTENT, (HttpHeaders){&checksum, 1}, out, error);
}

static void note_part(Upload *upload, size_t number, const HttpAnswer *answer) {
    const char *tag = http_header(answer->headers, "ETag");
    buffer_put_format(&upload->parts, "<Part><PartNumber>%zu</PartNumber><ETag>", number);
    xml_put_escaped(&upload->parts, tag ? tag : "");
    buffer_put_text(&upload->parts, "</ETag></Part>");
}

icepin_status s3_send_parts(Upload *upload, icepin_error *error) {
    if (!upload->url)
        TRY(begin_parts(upload, error));
    return upload_parts(upload, prepare_part, note_part, error);
}

/* The server sends its code of success before it does the work, so only the body counts. */
icepin_status s3_complete(Upload *upload, HttpCall *last, icepin_error *error) {
    Target *target = &upload->target;
    icepin_property condition = upload_condition(upload);
    Properties answer;
    TRY(s3_send_parts(upload, error));
    buffer_put_text(&upload->parts, "</CompleteMultipartUpload>");
    TRY(buffer_status(&upload->parts, error));
    TRY(s3_call(target, "POST", upload->url, S3_OF_CONTENT, (HttpHeaders){&condition, 1}, last,
                error));
    last->body = buffer_slice(&upload->parts);
    TRY(target_ask_xml(target, last, "write", &answer, error));
    if (!properties_find(answer, "CompleteMultipartUploadResult/ETag"))
        return FAIL(error, ICEPIN_IO_ERROR,
                    "cannot write %s: the server did not confirm that the upload is complete",
                    target->path);
    return ICEPIN_OK;
}
