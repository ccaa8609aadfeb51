#include "maintain/property_rules.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "iceberg/write_rules.h"
#include "icepin/maintain.h"
#include "import/history.h"
#include "write/file_metrics.h"

#define METRICS_OF_COLUMN "write.metadata.metrics.column."

typedef enum ValueKind {
    VALUE_RESERVED,
    VALUE_FLAG,
    VALUE_NUMBER,
    VALUE_WORD,
    VALUE_FOLDER
} ValueKind;

typedef struct PropertyRule {
    const char *key; /* One that ends with a dot stands for all keys that start with it. */
    ValueKind kind;
    int64_t least;
    int64_t most;      /* Java reads some numbers as an int, and others as a long. */
    const char *words; /* Between commas. */
} PropertyRule;

#define CODECS "zstd, snappy, gzip, lz4, lz4_raw, uncompressed"
#define ISOLATION_LEVELS "serializable, snapshot"

static const PropertyRule rules[] = {
    {"uuid", VALUE_RESERVED},
    {"snapshot-count", VALUE_RESERVED},
    {"current-snapshot-id", VALUE_RESERVED},
    {"current-snapshot-summary", VALUE_RESERVED},
    {"current-snapshot-timestamp-ms", VALUE_RESERVED},
    {"current-schema", VALUE_RESERVED},
    {"default-partition-spec", VALUE_RESERVED},
    {"default-sort-order", VALUE_RESERVED},
    {"sort-order", VALUE_RESERVED},
    {"identifier-fields", VALUE_RESERVED},
    {"encryption.key-id", VALUE_RESERVED},
    {IMPORT_TALLY_PROPERTY, VALUE_RESERVED},
    {IMPORT_FOLDERS_PROPERTY, VALUE_RESERVED},
    {IMPORT_PLACES_PROPERTY, VALUE_RESERVED},

    {"gc.enabled", VALUE_FLAG},
    {ICEPIN_MAINTAIN_PROPERTY, VALUE_FLAG},
    {"commit.manifest-merge.enabled", VALUE_FLAG},
    {"write.metadata.delete-after-commit.enabled", VALUE_FLAG},
    {"write.object-storage.enabled", VALUE_FLAG},
    {"write.object-storage.partitioned-paths", VALUE_FLAG},
    {"write.parquet.dict-encoding-enabled.column.", VALUE_FLAG},
    {"write.parquet.stats-enabled.column.", VALUE_FLAG},
    {"write.wap.enabled", VALUE_FLAG},

    {"commit.manifest.min-count-to-merge", VALUE_NUMBER, 0, INT32_MAX},
    {"commit.manifest.target-size-bytes", VALUE_NUMBER, 1, INT64_MAX},
    {"commit.retry.max-wait-ms", VALUE_NUMBER, 0, INT32_MAX},
    {"commit.retry.min-wait-ms", VALUE_NUMBER, 0, INT32_MAX},
    {"commit.retry.num-retries", VALUE_NUMBER, 0, INT32_MAX},
    {"commit.retry.total-timeout-ms", VALUE_NUMBER, 0, INT32_MAX},
    {"history.expire.max-ref-age-ms", VALUE_NUMBER, 1, INT64_MAX},
    {"history.expire.max-snapshot-age-ms", VALUE_NUMBER, 0, INT64_MAX},
    {"history.expire.min-snapshots-to-keep", VALUE_NUMBER, 1, INT32_MAX},
    {"icepin.compact.deleted-percent", VALUE_NUMBER, 1, 100},
    {"icepin.compact.group-size-bytes", VALUE_NUMBER, 1, INT64_MAX},
    {"icepin.compact.min-input-files", VALUE_NUMBER, 2, INT32_MAX},
    {"write.delete.target-file-size-bytes", VALUE_NUMBER, 1, INT64_MAX},
    {"write.metadata.metrics.max-inferred-column-defaults", VALUE_NUMBER, 0, INT32_MAX},
    {"write.metadata.previous-versions-max", VALUE_NUMBER, 0, INT32_MAX},
    {"write.parquet.page-row-limit", VALUE_NUMBER, 1, INT32_MAX},
    {"write.parquet.page-size-bytes", VALUE_NUMBER, 1, INT32_MAX},
    {"write.parquet.row-group-limit", VALUE_NUMBER, 1, INT32_MAX},
    {"write.parquet.row-group-size-bytes", VALUE_NUMBER, 1, INT32_MAX},
    {"write.target-file-size-bytes", VALUE_NUMBER, 1, INT64_MAX},

    {"icepin.scan-planning-mode", VALUE_WORD, .words = "client, server"},
    {"write.delete.isolation-level", VALUE_WORD, .words = ISOLATION_LEVELS},
    {"write.merge.isolation-level", VALUE_WORD, .words = ISOLATION_LEVELS},
    {"write.update.isolation-level", VALUE_WORD, .words = ISOLATION_LEVELS},
    {"write.delete.parquet.compression-codec", VALUE_WORD, .words = CODECS},
    {"write.parquet.compression-codec", VALUE_WORD, .words = CODECS},
    {"write.metadata.compression-codec", VALUE_WORD, .words = "none, gzip"},

    {"write.data.path", VALUE_FOLDER},
    {"write.metadata.path", VALUE_FOLDER},
};

static const PropertyRule *rule_for(const char *key) {
    for (const PropertyRule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if (text_ends_with(rule->key, ".") ? text_starts_with(key, rule->key)
                                           : strcmp(key, rule->key) == 0)
            return rule;
    return NULL;
}

static bool is_number_within(const char *value, int64_t least, int64_t most) {
    Slice rest = slice_of(value);
    errno = 0;
    long long number = strtoll(value, NULL, 10);
    return text_take_digits(&rest).size > 0 && rest.size == 0 && errno == 0 && number >= least &&
           number <= most;
}

static bool is_among(const char *value, const char *words) {
    for (size_t length; (length = strcspn(words, ",")) > 0;) {
        if (strlen(value) == length && strncasecmp(value, words, length) == 0)
            return true;
        words += length + strspn(words + length, ", ");
    }
    return false;
}

static icepin_status check_rule(const PropertyRule *rule, icepin_property change,
                                icepin_error *error) {
    const char *key = change.key, *value = change.value,
               *words = rule->kind == VALUE_FLAG ? "true, false" : rule->words;
    if (rule->kind == VALUE_RESERVED)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the property %s is reserved", key);
    if (words && !is_among(value, words))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the property %s cannot be '%.200s'; it takes one of %s", key, value, words);
    if (rule->kind == VALUE_NUMBER && !is_number_within(value, rule->least, rule->most))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the property %s cannot be '%.200s'; it takes a whole number from %" PRId64
                    " to %" PRId64 ", without a unit",
                    key, value, rule->least, rule->most);
    /* Each engine would start a relative path from its own working folder. */
    if (rule->kind == VALUE_FOLDER && *value != '/' && !strstr(value, ":/"))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the property %s cannot be '%.200s'; it takes an absolute path or a URI", key,
                    value);
    return ICEPIN_OK;
}

/* The writers themselves judge a table that has only this property. */
static icepin_status check_with_writers(const TableMetadata *table, icepin_property change,
                                        Arena *arena, icepin_error *error) {
    TableMetadata changed = *table;
    icepin_error refusal;
    changed.properties = &change;
    changed.property_count = 1;
    icepin_status status =
        write_rules_check_files(&changed, WRITTEN_DATA | WRITTEN_POSITIONS, &refusal);
    if (status == ICEPIN_OK)
        status = write_rules_copy_on_write(&changed, ROW_DELETE, &(bool){false}, &refusal);
    if (status == ICEPIN_OK)
        status = metrics_plan(&changed, arena, &(MetricsPlan){0}, &refusal);
    if (status == ICEPIN_OK)
        return ICEPIN_OK;
    if (status == ICEPIN_OUT_OF_MEMORY)
        return error_copy(error, &refusal);
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "every write would then fail with: %s",
                refusal.message);
}

/* Java refuses any later change of properties while one names a column that the table lacks. */
static icepin_status check_measured_column(const TableMetadata *table, const char *key,
                                           Arena *arena, icepin_error *error) {
    const Field *schema = &table->current_schema->root, *field;
    const char *name = key + strlen(METRICS_OF_COLUMN), *exact;
    FieldPath path;
    TRY(error_in(field_find_name(schema, name, &field, &path, error), key, error));
    TRY(field_path_name(schema, &path, arena, &exact, error));
    if (strcmp(name, exact) != 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s: the column is spelled '%s'", key, exact);
    return ICEPIN_OK;
}

static icepin_status check_version(const TableMetadata *table, const char *value,
                                   icepin_error *error) {
    if (is_number_within(value, table->format_version, NEWEST_FORMAT_VERSION))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "the table has format version %d, which cannot become '%.200s'; it can only rise, "
                "and to %d at most",
                table->format_version, value, NEWEST_FORMAT_VERSION);
}

/* A reserved property that another writer has stored all the same may go. */
static icepin_status check_removal(const TableMetadata *table, const char *key,
                                   icepin_error *error) {
    const PropertyRule *rule = rule_for(key);
    bool is_stored = metadata_property(table, key) != NULL;
    bool is_reserved =
        strcmp(key, FORMAT_VERSION_PROPERTY) == 0 || (rule && rule->kind == VALUE_RESERVED);
    bool is_needed = text_starts_with(key, "icepin.") || text_starts_with(key, "encryption.");
    if (is_reserved && (!is_stored || is_needed))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the property %s is reserved", key);
    if (is_stored && table->snapshot_count > 0 && strcmp(key, NAME_MAPPING_PROPERTY) == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "without the property %s, data files that have no field IDs would be read by "
                    "the position of their columns; set it to another mapping instead",
                    key);
    return ICEPIN_OK;
}

icepin_status property_rules_check(const TableMetadata *table, icepin_property change, Arena *arena,
                                   icepin_error *error) {
    const char *key = change.key;
    const PropertyRule *rule = rule_for(key);
    const NameMapping *mapping;
    if (!change.value)
        return check_removal(table, key, error);
    if (rule)
        return check_rule(rule, change, error);
    if (strcmp(key, FORMAT_VERSION_PROPERTY) == 0)
        return check_version(table, change.value, error);
    if (strcmp(key, NAME_MAPPING_PROPERTY) == 0)
        return error_in_request(
            error_in(name_mapping_parse(slice_of(change.value), arena, &mapping, error), key,
                     error),
            error);
    if (text_starts_with(key, METRICS_OF_COLUMN))
        TRY(check_measured_column(table, key, arena, error));
    return check_with_writers(table, change, arena, error);
}
