#include "index/settings.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/spelling.h"
#include "base/text.h"

typedef struct Setting {
    const char *key;
    size_t member;
    uint64_t least;
    uint64_t usual;
    uint64_t most;
} Setting;

#define MEMBER(name) offsetof(IndexSettings, name)

static const Setting settings[] = {
    {"icepin.leaf-entries", MEMBER(leaf_entries), 1, 1 << 20, 1 << 26},
    {"icepin.page-entries", MEMBER(page_entries), 1, 512, 1 << 26},
    {"icepin.layer-ratio", MEMBER(layer_ratio), 0, 1, 1000},
    {"icepin.fold-percent", MEMBER(fold_percent), 0, 30, 100},
    {"icepin.keep-snapshots", MEMBER(keep_snapshots), 1, 2, INT32_MAX},
    {"icepin.grace-seconds", MEMBER(grace_seconds), 0, 3600, INT32_MAX},
    {"icepin.forget-seconds", MEMBER(forget_seconds), 0, 43200, INT32_MAX},
};

static icepin_status parse(const Setting *setting, const char *text, uint64_t *out,
                           icepin_error *error) {
    Slice rest = slice_of(text);
    bool is_number = text_take_digits(&rest).size > 0 && rest.size == 0;
    *out = strtoull(text, NULL, 10);
    if (!is_number || *out < setting->least || *out > setting->most)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the property %s is '%s', but must be a number from %" PRIu64 " to %" PRIu64,
                    setting->key, text, setting->least, setting->most);
    return ICEPIN_OK;
}

icepin_status index_settings_read(const IndexMetadata *metadata, IndexSettings *out,
                                  icepin_error *error) {
    for (const Setting *setting = settings; setting < settings + COUNT_OF(settings); setting++) {
        const char *text = index_metadata_property(metadata, setting->key);
        uint64_t value = setting->usual;
        if (text)
            TRY(parse(setting, text, &value, error));
        store_u64((char *)out + setting->member, value);
        if (setting->member == MEMBER(leaf_entries))
            out->has_own_leaf_entries = text != NULL;
        if (setting->member == MEMBER(page_entries) && !text)
            out->page_entries = 0; /* The writer of leaves goes up to the usual number. */
        if (setting->member == MEMBER(grace_seconds))
            out->has_own_grace = text != NULL;
    }
    return ICEPIN_OK;
}

icepin_status index_settings_check_key(const char *key, FrontEnd front_end, icepin_error *error) {
    Suggestion suggestion = {.typed = key};
    if (!text_starts_with(key, "icepin."))
        return ICEPIN_OK;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (strcmp(key, settings[i].key) == 0)
            return ICEPIN_OK;
        suggestion_consider(&suggestion, settings[i].key);
    }
    if (suggestion.best)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the property %s cannot be set; did you mean %s?", key, suggestion.best);
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "the property %s cannot be set; %s lists those of icepin's that can", key,
                advice(front_end, ADVICE_INDEX_PROPERTIES));
}
