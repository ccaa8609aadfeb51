#include "iceberg/write_rules.h"

#include <stdlib.h>
#include <strings.h>

#define DATA_FORMAT "write.format.default"
#define DELETE_FORMAT "write.delete.format.default"
#define DATA_CODEC "write.parquet.compression-codec"
#define DELETE_CODEC "write.delete.parquet.compression-codec"
#define DATA_PATH "write.data.path"

enum { DEFAULT_RETRY_TIMEOUT_MS = 10 * 60 * 1000 };
enum { WRITTEN_ANY = WRITTEN_DATA | WRITTEN_POSITIONS | WRITTEN_VECTORS };

static bool property_is(const TableMetadata *metadata, const char *key, const char *word) {
    const char *value = metadata_property(metadata, key);
    return value && strcasecmp(value, word) == 0;
}

bool write_rules_forbid(const TableMetadata *metadata, const char *key) {
    return property_is(metadata, key, "false");
}

/* Parquet has deprecated Hadoop's frames of LZ4, and fewer readers know them than bare blocks. */
static const Codec *codec_named(const char *name) {
    static const struct {
        const char *name;
        Codec codec;
    } codecs[] = {{"zstd", CODEC_ZSTD},        {"snappy", CODEC_SNAPPY},   {"gzip", CODEC_GZIP},
                  {"lz4", CODEC_LZ4_RAW},      {"lz4_raw", CODEC_LZ4_RAW}, {"none", CODEC_NONE},
                  {"uncompressed", CODEC_NONE}};
    for (size_t i = 0; i < COUNT_OF(codecs); i++)
        if (strcasecmp(name, codecs[i].name) == 0)
            return &codecs[i].codec;
    return NULL;
}

Codec write_rules_codec(const TableMetadata *metadata, WrittenKinds written) {
    const char *own = written == WRITTEN_DATA ? NULL : metadata_property(metadata, DELETE_CODEC),
               *name = own ? own : metadata_property(metadata, DATA_CODEC);
    const Codec *codec = name ? codec_named(name) : NULL;
    return codec ? *codec : CODEC_ZSTD;
}

static bool is_parquet(const char *value) {
    return strcasecmp(value, "parquet") == 0;
}

static bool is_codec(const char *value) {
    return codec_named(value) != NULL;
}

typedef struct FileRule {
    const char *key;
    unsigned written;
    bool (*allows)(const char *value); /* If it is NULL, no value is allowed. */
    const char *problem;
    const char *overridden_by; /* The rule lapses if this property is set, */
    const char *enabled_by;    /* or if this one is not true. */
} FileRule;

#define ONLY_PARQUET "icepin writes only Parquet; set it to parquet, or write with another engine"
#define OTHER_CODEC                                                                                \
    "icepin does not write that codec; set it to zstd, snappy, gzip, lz4 or uncompressed"
#define OTHER_PLACER "icepin cannot run that class to place files; remove it and set " DATA_PATH
#define OLD_PATH "Iceberg has retired it; set " DATA_PATH " to that folder"

static const FileRule file_rules[] = {
    {DATA_FORMAT, WRITTEN_DATA, is_parquet, ONLY_PARQUET},
    {DATA_FORMAT, WRITTEN_POSITIONS, is_parquet, ONLY_PARQUET, DELETE_FORMAT},
    {DELETE_FORMAT, WRITTEN_POSITIONS, is_parquet, ONLY_PARQUET},
    {DATA_CODEC, WRITTEN_DATA, is_codec, OTHER_CODEC},
    {DATA_CODEC, WRITTEN_POSITIONS, is_codec, OTHER_CODEC, DELETE_CODEC},
    {DELETE_CODEC, WRITTEN_POSITIONS, is_codec, OTHER_CODEC},
    {"write.location-provider.impl", WRITTEN_ANY, NULL, OTHER_PLACER},
    {"write.py-location-provider.impl", WRITTEN_ANY, NULL, OTHER_PLACER},
    {"write.folder-storage.path", WRITTEN_ANY, NULL, OLD_PATH, DATA_PATH},
    {"write.object-storage.path", WRITTEN_ANY, NULL, OLD_PATH, DATA_PATH,
     "write.object-storage.enabled"},
};

static bool rule_applies(const FileRule *rule, const TableMetadata *metadata, unsigned written) {
    return rule->written & written &&
           !(rule->overridden_by && metadata_property(metadata, rule->overridden_by)) &&
           (!rule->enabled_by || property_is(metadata, rule->enabled_by, "true"));
}

icepin_status write_rules_check_files(const TableMetadata *metadata, unsigned written,
                                      icepin_error *error) {
    for (const FileRule *rule = file_rules; rule < file_rules + COUNT_OF(file_rules); rule++) {
        const char *value = metadata_property(metadata, rule->key);
        if (value && rule_applies(rule, metadata, written) &&
            !(rule->allows && rule->allows(value)))
            return FAIL(error, ICEPIN_UNSUPPORTED, "the table's property %s is '%.200s', but %s",
                        rule->key, value, rule->problem);
    }
    return ICEPIN_OK;
}

icepin_status write_rules_copy_on_write(const TableMetadata *metadata, unsigned statements,
                                        bool *out, icepin_error *error) {
    static const char *const keys[] = {"write.delete.mode", "write.update.mode",
                                       "write.merge.mode"}; /* In the order of the bits. */
    unsigned given = 0, copying = 0;
    for (unsigned i = 0; i < COUNT_OF(keys); i++) {
        const char *mode = metadata_property(metadata, keys[i]);
        if (!mode)
            continue;
        given |= 1u << i;
        if (strcasecmp(mode, "copy-on-write") == 0)
            copying |= 1u << i;
        else if (strcasecmp(mode, "merge-on-read") != 0)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "the table's property %s is '%.200s'; set it to copy-on-write or "
                        "merge-on-read",
                        keys[i], mode);
    }
    *out = (given & statements ? copying & statements : copying) != 0;
    return ICEPIN_OK;
}

/* As in Spark, the table's property alone stages nothing. */
icepin_status write_rules_check_summary(const TableMetadata *metadata, const char *branch,
                                        const char *key, icepin_error *error) {
    if (strcmp(key, "wap.id") == 0 && strcmp(branch, "main") == 0 &&
        property_is(metadata, "write.wap.enabled", "true"))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the table's property write.wap.enabled is true, so a snapshot with a wap.id "
                    "must be staged and not published, which is not supported; write to a branch "
                    "for the audit");
    return ICEPIN_OK;
}

/* Any other count of retries is meant for pauses far longer than ours, and would end too soon. */
int64_t write_rules_retry_timeout_ms(const TableMetadata *metadata) {
    const char *timeout = metadata_property(metadata, "commit.retry.total-timeout-ms");
    if (property_is(metadata, "commit.retry.num-retries", "0"))
        return 0;
    return timeout ? strtoll(timeout, NULL, 10) : DEFAULT_RETRY_TIMEOUT_MS;
}

icepin_status write_rules_read_size(const TableMetadata *metadata, const char *key, size_t *size,
                                    icepin_error *error) {
    const char *text = metadata_property(metadata, key);
    if (!text)
        return ICEPIN_OK;
    char *end;
    long long number = strtoll(text, &end, 10);
    if (*end || number < 1)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the table's property %s is '%s'; set it to a whole number from 1", key, text);
    *size = (size_t)number;
    return ICEPIN_OK;
}
