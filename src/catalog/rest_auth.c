#include "catalog/rest_auth.h"

#include <stdlib.h>
#include <strings.h>

#include "base/base64.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

enum { DEFAULT_MARGIN_SECONDS = 60, TOKEN_ANSWER_LIMIT = 1 << 20 };

/* In a key, a dash may stand for an underscore, as it does in one from the environment. */
static bool is_same_key(const char *given, const char *key) {
    for (; *given && (*given == *key || (*given == '-' && *key == '_')); given++)
        key++;
    return !*given && !*key;
}

/* An empty value counts as none. */
static const char *setting(const icepin_catalog *catalog, const char *key) {
    const char *value = NULL;
    for (size_t i = 0; i < catalog->property_count; i++)
        if (is_same_key(catalog->properties[i].key, key))
            value = catalog->properties[i].value;
    return value && value[0] ? value : NULL;
}

static icepin_status need_setting(const icepin_catalog *catalog, const char *key, const char **out,
                                  icepin_error *error) {
    *out = setting(catalog, key);
    return *out ? ICEPIN_OK
                : FAIL(error, ICEPIN_INVALID_ARGUMENT, "this auth.type needs the setting %s", key);
}

icepin_status rest_number_setting(const icepin_catalog *catalog, const char *key, int64_t *out,
                                  icepin_error *error) {
    const char *text = setting(catalog, key);
    if (!text)
        return ICEPIN_OK;
    char *end;
    long long number = strtoll(text, &end, 10);
    if (*end || number < 0 || number > INT32_MAX)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the setting %s must be a whole number from 0 to %d", key, INT32_MAX);
    *out = number;
    return ICEPIN_OK;
}

static bool is_unknown_security_key(const char *key) {
    static const char *const known[] = {
        "ssl.cabundle",           "ssl.client.cert",
        "ssl.client.key",         "auth.type",
        "auth.basic.username",    "auth.basic.password",
        "auth.oauth2.client_id",  "auth.oauth2.client_secret",
        "auth.oauth2.token_url",  "auth.oauth2.scope",
        "auth.oauth2.expires_in", "auth.oauth2.refresh_margin",
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (is_same_key(key, known[i]))
            return false;
    return strncmp(key, "ssl.", 4) == 0 || strncmp(key, "auth.", 5) == 0 ||
           strncmp(key, "rest.client.tls.", 16) == 0 ||
           (strncmp(key, "rest.auth.", 10) == 0 && strcmp(key, "rest.auth.type") != 0);
}

static bool is_false(const char *value) {
    return text_is_word(slice_of(value), "FALSE");
}

icepin_status rest_auth_check_settings(const icepin_catalog *catalog, icepin_error *error) {
    const char *type = setting(catalog, "auth.type");
    if (type && strcmp(type, "noop") != 0 && strcmp(type, "basic") != 0 &&
        strcmp(type, "oauth2") != 0)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "auth.type %s is not supported; use oauth2, basic or noop, or give a token",
                    type);
    const char *java_type = setting(catalog, "rest.auth.type");
    if (java_type && strcasecmp(java_type, "oauth2") != 0 && strcasecmp(java_type, "sigv4") != 0)
        return FAIL(error, ICEPIN_UNSUPPORTED, "rest.auth.type %s is not supported; use auth.type",
                    java_type);
    const char *bundle = setting(catalog, "ssl.cabundle");
    if (bundle && is_false(bundle))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "ssl.cabundle=false is not supported, as icepin always verifies a server; name "
                    "its certificate there");
    for (size_t i = 0; i < catalog->property_count; i++) {
        const char *key = catalog->properties[i].key;
        if (is_unknown_security_key(key))
            return FAIL(error, ICEPIN_UNSUPPORTED, "the security setting %s is not supported", key);
        if (!type && strncmp(key, "auth.", 5) == 0)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the setting %s needs auth.type", key);
    }
    return ICEPIN_OK;
}

/* Moves what `text` holds to the catalog's arena. */
static icepin_status keep(RestAuth *auth, Buffer *text, const char **out, icepin_error *error) {
    const char *whole = buffer_text(text);
    icepin_status status = buffer_status(text, error);
    if (status == ICEPIN_OK)
        status = arena_text(&auth->catalog->arena, whole, out, error);
    buffer_free(text);
    return status;
}

/* Gives what follows "Basic". */
static icepin_status encode_password(RestAuth *auth, const char *user, const char *password,
                                     const char **out, icepin_error *error) {
    const char *pair;
    TRY(arena_format(&auth->catalog->arena, &pair, error, "%s:%s", user, password));
    Buffer encoded = {.allocator = auth->token.allocator};
    base64_encode(slice_of(pair), &encoded);
    TRY(keep(auth, &encoded, out, error));
    rest_secrets_add(auth->secrets, password[0] ? password : user);
    rest_secrets_add(auth->secrets, *out);
    return ICEPIN_OK;
}

static icepin_status use_token(RestAuth *auth, const char *scheme, const char *token,
                               icepin_error *error) {
    auth->scheme = scheme;
    auth->renew_at_ms = INT64_MAX;
    return buffer_append(&auth->token, token, strlen(token), error);
}

static icepin_status use_password(RestAuth *auth, const char *user, const char *password,
                                  icepin_error *error) {
    const char *token;
    TRY(encode_password(auth, user, password, &token, error));
    return use_token(auth, "Basic", token, error);
}

static icepin_status decode(RestAuth *auth, Slice text, const char **out, icepin_error *error) {
    Buffer decoded = {.allocator = auth->token.allocator};
    http_put_decoded(&decoded, text);
    return keep(auth, &decoded, out, error);
}

static icepin_status use_password_of_url(RestAuth *auth, Slice pair, icepin_error *error) {
    const uint8_t *colon = memchr(pair.data, ':', pair.size);
    size_t user_size = colon ? (size_t)(colon - pair.data) : pair.size;
    const char *user, *password;
    TRY(decode(auth, (Slice){pair.data, user_size}, &user, error));
    TRY(decode(auth, slice_after(pair, user_size + (colon != NULL)), &password, error));
    return use_password(auth, user, password, error);
}

/* Fields without a value are left out. */
static icepin_status use_token_service(RestAuth *auth, const char *url,
                                       const icepin_property *fields, size_t count,
                                       icepin_error *error) {
    auth->scheme = "Bearer";
    auth->token_url = url;
    Buffer form = {.allocator = auth->token.allocator};
    buffer_put_text(&form, "grant_type=client_credentials");
    for (size_t i = 0; i < count; i++) {
        if (!fields[i].value)
            continue;
        buffer_put_format(&form, "&%s=", fields[i].key);
        http_put_encoded(&form, slice_of(fields[i].value));
    }
    return keep(auth, &form, &auth->token_form, error);
}

/* `credential` is "id:secret", or only the secret. */
static icepin_status use_credential(RestAuth *auth, const char *credential, const char *base,
                                    icepin_error *error) {
    icepin_catalog *catalog = auth->catalog;
    const char *colon = strchr(credential, ':');
    const char *secret = colon ? colon + 1 : credential, *id = NULL;
    if (colon)
        TRY(ARENA_COPY(&catalog->arena, id, credential, (size_t)(colon - credential), error));
    rest_secrets_add(auth->secrets, secret);
    const char *url = setting(catalog, "oauth2-server-uri"), *scope = setting(catalog, "scope");
    if (!url)
        TRY(arena_format(&catalog->arena, &url, error, "%s/v1/oauth/tokens", base));
    const icepin_property fields[] = {
        {"client_id", id},
        {"client_secret", secret},
        {"scope", scope ? scope : "catalog"},
        {"audience", setting(catalog, "audience")},
        {"resource", setting(catalog, "resource")},
    };
    return use_token_service(auth, url, fields, COUNT_OF(fields), error);
}

/* With auth.type oauth2, the client's secret goes in a header, which this gives. */
static icepin_status use_oauth2_block(RestAuth *auth, const char **authorization,
                                      icepin_error *error) {
    icepin_catalog *catalog = auth->catalog;
    const char *id, *secret, *url, *encoded;
    TRY(need_setting(catalog, "auth.oauth2.client_id", &id, error));
    TRY(need_setting(catalog, "auth.oauth2.client_secret", &secret, error));
    TRY(need_setting(catalog, "auth.oauth2.token_url", &url, error));
    TRY(rest_number_setting(catalog, "auth.oauth2.refresh_margin", &auth->margin_seconds, error));
    TRY(rest_number_setting(catalog, "auth.oauth2.expires_in", &auth->lifetime_seconds, error));
    TRY(encode_password(auth, id, secret, &encoded, error));
    TRY(arena_format(&catalog->arena, authorization, error, "Basic %s", encoded));
    icepin_property scope = {"scope", setting(catalog, "auth.oauth2.scope")};
    return use_token_service(auth, url, &scope, 1, error);
}

static icepin_status set_token_headers(RestAuth *auth, const HttpUrl *server, HttpHeaders shared,
                                       const char *authorization, icepin_error *error) {
    HttpUrl service;
    if (!http_url_parse(auth->token_url, &service))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "oauth2-server-uri or auth.oauth2.token_url is not an http(s) URL");
    if (service.is_secure != server->is_secure ||
        !slice_equal(service.authority, server->authority))
        shared.count = 0;
    icepin_property *headers;
    size_t count = 0;
    TRY(ARENA_NEW(&auth->catalog->arena, headers, shared.count + 2, error));
    headers[count++] = (icepin_property){"Content-Type", "application/x-www-form-urlencoded"};
    if (authorization)
        headers[count++] = (icepin_property){"Authorization", authorization};
    for (size_t i = 0; i < shared.count; i++)
        if (!http_header((HttpHeaders){headers, count}, shared.items[i].key))
            headers[count++] = shared.items[i];
    auth->token_headers = (HttpHeaders){headers, count};
    return ICEPIN_OK;
}

icepin_status rest_auth_open(RestAuth *auth, const HttpUrl *server, const char *base,
                             HttpHeaders headers, icepin_error *error) {
    const icepin_catalog *catalog = auth->catalog;
    auth->token.allocator = &catalog->context->allocator;
    auth->margin_seconds = DEFAULT_MARGIN_SECONDS;
    const char *type = setting(catalog, "auth.type"), *token = setting(catalog, "token");
    const char *credential = setting(catalog, "credential"), *authorization = NULL;
    if (type && strcmp(type, "basic") == 0) {
        const char *user, *password;
        TRY(need_setting(catalog, "auth.basic.username", &user, error));
        TRY(need_setting(catalog, "auth.basic.password", &password, error));
        TRY(use_password(auth, user, password, error));
    } else if (type && strcmp(type, "oauth2") == 0) {
        TRY(use_oauth2_block(auth, &authorization, error));
    } else if (!type && (token || credential)) {
        if (token)
            TRY(use_token(auth, "Bearer", token, error));
        if (credential)
            TRY(use_credential(auth, credential, base, error));
    } else if (!type && server->user.size > 0) {
        TRY(use_password_of_url(auth, server->user, error));
    }
    return auth->token_url ? set_token_headers(auth, server, headers, authorization, error)
                           : ICEPIN_OK;
}

static icepin_status explain_refusal(const RestAuth *auth, int code, const json_t *answer,
                                     icepin_error *error) {
    const char *parts[] = {json_text(answer, "error"), json_text(answer, "error_description"),
                           json_text(json_member(answer, "error"), "message")};
    SCOPED(buffer_free) Buffer words = {.allocator = auth->token.allocator};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i])
            continue;
        buffer_put_text(&words, ": ");
        rest_secrets_quote(auth->secrets, NULL, parts[i], &words);
    }
    bool is_denied = code == 400 || code == 401 || code == 403;
    return FAIL(
        error, is_denied ? ICEPIN_ACCESS_DENIED : ICEPIN_IO_ERROR,
        "the OAuth2 service gave no token (HTTP %d%.1000s); check the credentials, the scope "
        "and the service's address",
        code, buffer_text(&words));
}

static int64_t time_to_renew(const RestAuth *auth, const json_t *answer, int64_t asked_at_ms) {
    const json_t *given = json_member(answer, "expires_in");
    /* Some services send the number as a string. */
    double seconds = json_is_string(given)   ? (double)strtoll(json_string_value(given), NULL, 10)
                     : json_is_number(given) ? json_number_value(given)
                                             : (double)auth->lifetime_seconds;
    if (seconds <= 0 || seconds > INT32_MAX)
        return INT64_MAX;
    int64_t lifetime_ms = (int64_t)(seconds * 1000);
    return asked_at_ms + lifetime_ms - MIN(auth->margin_seconds * 1000, lifetime_ms / 2);
}

static icepin_status renew(RestAuth *auth, Arena *arena, const char **out, icepin_error *error) {
    SCOPED(buffer_free) Buffer body = {.allocator = auth->token.allocator};
    json_auto_t *answer = NULL;
    HttpCall call = {.method = "POST",
                     .url = auth->token_url,
                     .headers = auth->token_headers,
                     .body = slice_of(auth->token_form),
                     .is_repeatable = true,
                     .buffer = &body,
                     .limit = TOKEN_ANSWER_LIMIT};
    int64_t asked_at_ms = clock_now_ms();
    TRY(error_in(http_send(auth->http, &call, 1, arena, error), "OAuth2", error));
    bool is_json =
        call.answer.body.size > 0 && json_parse(call.answer.body, &answer, NULL) == ICEPIN_OK;
    const char *token = is_json ? json_text(answer, "access_token") : NULL;
    if (!http_is_success(call.answer.code) || !token || !token[0])
        return explain_refusal(auth, call.answer.code, answer, error);
    TRY(arena_text(arena, token, out, error));
    LOCK_SCOPE(&auth->lock);
    buffer_clear(&auth->token);
    icepin_status status = buffer_append(&auth->token, token, strlen(token), error);
    auth->renew_at_ms = status == ICEPIN_OK ? time_to_renew(auth, answer, asked_at_ms) : 0;
    return status;
}

icepin_status rest_auth_token(RestAuth *auth, Arena *arena, const char **out, icepin_error *error) {
    pthread_mutex_lock(&auth->lock);
    bool is_due = clock_now_ms() >= auth->renew_at_ms;
    *out = is_due ? NULL : arena_copy(arena, auth->token.data, auth->token.size);
    pthread_mutex_unlock(&auth->lock);
    if (is_due)
        return renew(auth, arena, out, error);
    return *out ? ICEPIN_OK : OUT_OF_MEMORY(error);
}

bool rest_auth_reject(RestAuth *auth, const char *token) {
    if (!auth->token_url)
        return false;
    LOCK_SCOPE(&auth->lock);
    if (slice_equal(buffer_slice(&auth->token), slice_of(token)))
        auth->renew_at_ms = 0;
    return true;
}

void rest_auth_close(RestAuth *auth) {
    buffer_free(&auth->token);
    pthread_mutex_destroy(&auth->lock);
}
