#include "catalog/rest_secrets.h"

#include "base/escape.h"
#include "base/properties.h"
#include "http/text.h"

/* A shorter value of a header is a flag or a name, and hiding it would garble messages. */
enum { SHORTEST_SECRET_HEADER = 8 };

void rest_secrets_add(RestSecrets *secrets, const char *secret) {
    if (!secret || !secret[0])
        return;
    buffer_put(&secrets->texts, secret, strlen(secret) + 1);
    escape_put_url(slice_of(secret), &secrets->texts);
    buffer_put_byte(&secrets->texts, '\0');
}

void rest_secrets_add_setting(RestSecrets *secrets, icepin_property setting) {
    bool is_header = strncmp(setting.key, "header.", 7) == 0;
    if (!property_names_secret(setting.key) &&
        !(is_header && strlen(setting.value) >= SHORTEST_SECRET_HEADER))
        return;
    rest_secrets_add(secrets, setting.value);
    /* Of "Bearer abc", a server may repeat only the second word. */
    const char *space = strchr(setting.value, ' ');
    if (is_header && space)
        rest_secrets_add(secrets, space + 1);
}

static size_t match_size(const char *text, const char *secret) {
    size_t size = strlen(secret);
    return strncmp(text, secret, size) == 0 ? size : 0;
}

static size_t longest_secret_at(const RestSecrets *secrets, const char *token, const char *text) {
    size_t longest = token ? match_size(text, token) : 0;
    for (size_t start = 0; start < secrets->texts.size;) {
        const char *secret = (const char *)secrets->texts.data + start;
        size_t size = match_size(text, secret);
        longest = MAX(longest, size);
        start += strlen(secret) + 1;
    }
    return longest;
}

void rest_secrets_quote(const RestSecrets *secrets, const char *token, const char *words,
                        Buffer *out) {
    const char *hidden_until = words;
    for (const char *at = words; *at; at++) {
        size_t size = longest_secret_at(secrets, token, at);
        if (at >= hidden_until && size > 0)
            buffer_put_text(out, "***");
        else if (at >= hidden_until)
            buffer_put_byte(out, (uint8_t)*at < ' ' || *at == 0x7F ? ' ' : (uint8_t)*at);
        hidden_until = MAX(hidden_until, at + size);
    }
}
