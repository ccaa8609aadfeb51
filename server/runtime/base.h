/* Errors, time and text. */
#ifndef ICEPIN_SERVER_RUNTIME_BASE_H
#define ICEPIN_SERVER_RUNTIME_BASE_H

#include <icepin.h>
#include <jansson.h>
#include <string.h>

#define MUST_CHECK ICEPIN_MUST_CHECK
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Fills `error`, and has the value `status`. */
#define FAIL(error, status, ...) (error_set(error, status, __VA_ARGS__), (icepin_status)(status))
#define OUT_OF_MEMORY(error) FAIL(error, ICEPIN_OUT_OF_MEMORY, "out of memory")

#define TRY(call)                                                                                  \
    do {                                                                                           \
        icepin_status tried = (call);                                                              \
        if (tried != ICEPIN_OK)                                                                    \
            return tried;                                                                          \
    } while (0)

/* The arguments may point into `error`. */
PRINTF_LIKE(3, 4)
void error_set(icepin_error *error, icepin_status status, const char *format, ...);

/* Seconds on a clock that never goes back. */
double clock_now(void);

/* A set of texts is a JSON object. */
static inline MUST_CHECK icepin_status set_add(json_t *set, const char *text, icepin_error *error) {
    return json_object_set_new_nocheck(set, text, json_true()) == 0 ? ICEPIN_OK
                                                                    : OUT_OF_MEMORY(error);
}

/* An icepin_property_callback that sets a member of a JSON object. */
static inline icepin_status object_add_property(void *object, const icepin_property *property,
                                                icepin_error *error) {
    return json_object_set_new(object, property->key, json_string(property->value)) == 0
               ? ICEPIN_OK
               : OUT_OF_MEMORY(error);
}

/* Growable bytes, with a NUL after them. It starts zeroed. When memory runs out it is marked as
 * failed, so a writer can put many pieces and ask text_status once. */
typedef struct Text {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
} Text;

void text_put(Text *text, const void *data, size_t size);

static inline void text_put_string(Text *text, const char *string) {
    text_put(text, string, strlen(string));
}

/* With its NUL, for a list of words. */
static inline void text_put_word(Text *text, const char *word) {
    text_put(text, word, strlen(word) + 1);
}

PRINTF_LIKE(2, 3) void text_put_format(Text *text, const char *format, ...);

/* Takes over `json`, which is NULL if building it ran out of memory. */
void text_put_json(Text *text, json_t *json);

static inline bool text_equal(const Text *a, const Text *b) {
    return a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}

static inline MUST_CHECK icepin_status text_status(const Text *text, icepin_error *error) {
    return text->failed ? OUT_OF_MEMORY(error) : ICEPIN_OK;
}

/* Empties it, and keeps its memory unless that is much. */
void text_clear(Text *text);
void text_free(Text *text);

#endif
