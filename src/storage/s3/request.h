/* Requests for one object of S3, or for its bucket, and what their answers mean. */
#ifndef ICEPIN_STORAGE_S3_REQUEST_H
#define ICEPIN_STORAGE_S3_REQUEST_H

#include "storage/s3/service.h"

/* What one piece of work on a path needs. It ends with s3_target_close. */
typedef struct S3Target {
    S3Service *service;
    Arena arena;
    const char *path;
    const char *key; /* In the path. It may be empty. */
    const char *bucket_url;
    const char *url;
    bool cleans_up; /* Its requests are made even after the work is cancelled. */
} S3Target;

/* `path` must last until the close, which follows also after a failure. */
MUST_CHECK icepin_status s3_target_open(S3Target *target, icepin_context *context, const char *path,
                                        icepin_error *error);

static inline void s3_target_close(S3Target *target) {
    arena_free(&target->arena);
}

typedef enum S3Headers { S3_PLAIN, S3_OF_CONTENT, S3_OF_NEW_OBJECT } S3Headers;

/* A call that is signed and may be repeated, with the headers that the settings ask for, and then
 * those of `more` that have a value. */
MUST_CHECK icepin_status s3_call(S3Target *target, const char *method, const char *url,
                                 S3Headers kind, HttpHeaders more, HttpCall *out,
                                 icepin_error *error);

/* Makes the calls at once. It succeeds if each has an answer, whatever its code. */
MUST_CHECK icepin_status s3_send(S3Target *target, HttpCall *calls, size_t count,
                                 const char *action, icepin_error *error);

/* Turns an answer that is no success into an error, in which `action` is a verb such as "read". */
MUST_CHECK icepin_status s3_check(S3Target *target, const HttpCall *call, const char *action,
                                  icepin_error *error);

/* Makes one call, checks it, and gives the elements of its XML. */
MUST_CHECK icepin_status s3_ask(S3Target *target, HttpCall *call, const char *action,
                                Properties *out, icepin_error *error);

/* `text`, percent-encoded as a value in a query. */
MUST_CHECK icepin_status s3_encode(S3Target *target, const char *text, const char **out,
                                   icepin_error *error);

#endif
