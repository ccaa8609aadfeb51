/* The requests for a whole bucket: ListObjectsV2 and DeleteObjects. */
#include "http/text.h"
#include "http/xml.h"
#include "storage/s3/s3.h"

#define LISTED "ListBucketResult/"

static icepin_status take_entries(Target *target, Properties answer, ListPage *page,
                                  icepin_error *error) {
    bool is_encoded = properties_find(answer, LISTED "EncodingType") != NULL;
    for (const icepin_property *it = answer.items; it < answer.items + answer.count; it++) {
        ListEntry entry = {slice_of(it->value),
                           strcmp(it->key, LISTED "CommonPrefixes/Prefix") == 0};
        if (!entry.is_folder && strcmp(it->key, LISTED "Contents/Key") != 0)
            continue;
        if (is_encoded)
            TRY(http_decode(entry.key, true, &target->arena, &entry.key, error));
        buffer_put(&page->entries, &entry, sizeof entry);
    }
    return ICEPIN_OK;
}

icepin_status s3_list(Target *target, ListPage *page, icepin_error *error) {
    const icepin_property query[] = {{"list-type", "2"},
                                     {"delimiter", "/"},
                                     {"encoding-type", "url"},
                                     {"prefix", page->prefix},
                                     {"max-keys", page->wants_one ? "1" : NULL},
                                     {"continuation-token", page->token}};
    const char *url;
    Properties answer;
    HttpCall call;
    TRY(target_query(target, target->bucket_url, query, COUNT_OF(query), &url, error));
    TRY(s3_call(target, "GET", url, S3_PLAIN, (HttpHeaders){0}, &call, error));
    TRY(target_ask_xml(target, &call, "list", &answer, error));
    const char *is_truncated = properties_find(answer, LISTED "IsTruncated");
    if (!is_truncated)
        return target_refuse_listing(target, error);
    if (strcmp(is_truncated, "true") == 0) {
        page->next_token = setting_value(answer, LISTED "NextContinuationToken");
        if (!page->next_token)
            return FAIL(error, ICEPIN_IO_ERROR,
                        "cannot list %s: the listing is truncated, but has no continuation token",
                        target->path);
    }
    return take_entries(target, answer, page, error);
}

static icepin_status check_deletions(Properties answer, icepin_error *error) {
    const char *key = "";
    for (const icepin_property *it = answer.items; it < answer.items + answer.count; it++) {
        if (strcmp(it->key, "DeleteResult/Error/Key") == 0)
            key = it->value;
        if (strcmp(it->key, "DeleteResult/Error/Code") == 0 && strcmp(it->value, "NoSuchKey") != 0)
            return FAIL(error, ICEPIN_IO_ERROR, "cannot delete the key %s: %.60s", key, it->value);
    }
    return ICEPIN_OK;
}

icepin_status s3_remove_batch(Target *target, const char *const *keys, size_t count,
                              icepin_error *error) {
    SCOPED(buffer_free) Buffer body = {.allocator = target->arena.allocator};
    icepin_property checksum = {"Content-MD5"};
    const char *url;
    Properties answer;
    HttpCall call;
    buffer_put_text(
        &body, "<Delete xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\"><Quiet>true</Quiet>");
    for (size_t i = 0; i < count; i++) {
        buffer_put_text(&body, "<Object><Key>");
        xml_put_escaped(&body, keys[i]);
        buffer_put_text(&body, "</Key></Object>");
    }
    buffer_put_text(&body, "</Delete>");
    TRY(buffer_status(&body, error));
    TRY(digest_md5_text(s3_service_of(target)->identity.digests, buffer_slice(&body),
                        &target->arena, &checksum.value, error));
    TRY(arena_format(&target->arena, &url, error, "%s?delete=", target->bucket_url));
    TRY(s3_call(target, "POST", url, S3_PLAIN, (HttpHeaders){&checksum, 1}, &call, error));
    call.body = buffer_slice(&body);
    TRY(target_ask_xml(target, &call, "delete", &answer, error));
    return check_deletions(answer, error);
}
