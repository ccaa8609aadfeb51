#include "base/limits.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/spelling.h"
#include "base/text.h"

#define MIB(count) ((uint64_t)(count) << 20)

static const struct {
    const char *key;
    const char *unit;
} names[LIMIT_COUNT] = {
    [LIMIT_FOOTER_BYTES] = {"icepin.max-footer-bytes", "bytes"},
    [LIMIT_PAGE_BYTES] = {"icepin.max-page-bytes", "bytes"},
    [LIMIT_AVRO_BLOCK_BYTES] = {"icepin.max-avro-block-bytes", "bytes"},
    [LIMIT_METADATA_BYTES] = {"icepin.max-metadata-bytes", "bytes"},
    [LIMIT_DELETE_BYTES] = {"icepin.max-delete-bytes", "bytes"},
    [LIMIT_ROW_BYTES] = {"icepin.max-row-bytes", "bytes"},
    [LIMIT_LINE_BYTES] = {"icepin.max-line-bytes", "bytes"},
    [LIMIT_SPOOLED_BYTES] = {"icepin.max-spooled-bytes", "bytes"},
    [LIMIT_COLUMNS] = {"icepin.max-columns", "columns"},
    [LIMIT_NESTING] = {"icepin.max-nesting", "levels"},
    [LIMIT_FILTER_DEPTH] = {"icepin.max-filter-depth", "levels"},
};

const Limits default_limits = {{
    [LIMIT_FOOTER_BYTES] = MIB(256),
    [LIMIT_PAGE_BYTES] = MIB(1024),
    [LIMIT_AVRO_BLOCK_BYTES] = MIB(256),
    [LIMIT_METADATA_BYTES] = MIB(256),
    [LIMIT_DELETE_BYTES] = MIB(1024),
    [LIMIT_ROW_BYTES] = MIB(256),
    [LIMIT_LINE_BYTES] = MIB(64),
    [LIMIT_SPOOLED_BYTES] = MIB(256 << 10),
    [LIMIT_COLUMNS] = 100000,
    [LIMIT_NESTING] = 64,
    [LIMIT_FILTER_DEPTH] = 250,
}};

const Limits highest_limits = {{
    [LIMIT_FOOTER_BYTES] = UINT32_MAX,
    [LIMIT_PAGE_BYTES] = INT32_MAX,
    [LIMIT_AVRO_BLOCK_BYTES] = MIB(1 << 20),
    [LIMIT_METADATA_BYTES] = MIB(1 << 20),
    [LIMIT_DELETE_BYTES] = MIB(1 << 20),
    [LIMIT_ROW_BYTES] = INT32_MAX,
    [LIMIT_LINE_BYTES] = MIB(1024),
    [LIMIT_SPOOLED_BYTES] = MIB(1 << 30),
    [LIMIT_COLUMNS] = 100000000,
    [LIMIT_NESTING] = NESTING_CEILING,
    [LIMIT_FILTER_DEPTH] = FILTER_DEPTH_CEILING,
}};

static icepin_status find_limit(const char *key, Limit *out, icepin_error *error) {
    Suggestion suggestion = {.typed = key};
    for (*out = 0; *out < LIMIT_COUNT; ++*out) {
        if (strcmp(key, names[*out].key) == 0)
            return ICEPIN_OK;
        suggestion_consider(&suggestion, names[*out].key);
    }
    suggestion_consider(&suggestion, ICEPIN_INDEX_ROOT_PROPERTY);
    if (suggestion.best)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "there is no setting %s; did you mean %s?", key,
                    suggestion.best);
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "there is no setting %s", key);
}

static icepin_status parse_limit(const icepin_property *property, Limits *limits,
                                 icepin_error *error) {
    Limit limit;
    TRY(find_limit(property->key, &limit, error));
    Slice rest = slice_of(property->value);
    bool is_number = text_take_digits(&rest).size > 0 && rest.size == 0;
    uint64_t value = strtoull(property->value, NULL, 10);
    if (!is_number || value == 0 || value > highest_limits.most[limit])
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the property %s is '%s', but must be a number from 1 to %" PRIu64,
                    property->key, property->value, highest_limits.most[limit]);
    limits->most[limit] = value;
    return ICEPIN_OK;
}

icepin_status limit_check_deletes(const Limits *limits, uint64_t count, icepin_error *error) {
    return limit_check(limits, LIMIT_DELETE_BYTES, "the deletes expand to",
                       MIN(count, UINT64_MAX / sizeof count) * sizeof count, error);
}

icepin_status limits_parse(Properties properties, FrontEnd front_end, Limits *out,
                           icepin_error *error) {
    *out = default_limits;
    out->front_end = front_end;
    for (size_t i = 0; i < properties.count; i++) {
        const char *key = properties.items[i].key;
        if (text_starts_with(key, "icepin.") && strcmp(key, ICEPIN_INDEX_ROOT_PROPERTY) != 0 &&
            strcmp(key, FRONT_END_PROPERTY) != 0)
            TRY(parse_limit(&properties.items[i], out, error));
    }
    return ICEPIN_OK;
}

void limit_explain(const Limits *limits, Limit limit, const char *lead, uint64_t value,
                   icepin_error *error) {
    uint64_t highest = highest_limits.most[limit];
    if (value > highest)
        error_set(error, limit_status(limit),
                  "%s %" PRIu64 " %s, and the property %s cannot be raised above %" PRIu64, lead,
                  value, names[limit].unit, names[limit].key, highest);
    else
        error_set(error, limit_status(limit),
                  "%s %" PRIu64 " %s, over the limit of %" PRIu64
                  "; raise it with the property %s (%s)",
                  lead, value, names[limit].unit, limits->most[limit], names[limit].key,
                  advice(limits->front_end, ADVICE_CONTEXT_PROPERTIES));
}
