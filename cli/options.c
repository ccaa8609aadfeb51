#include "options.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "commands.h"

#define MEMBER(name) offsetof(Arguments, name)

#define CREATE COMMAND_INDEX_CREATE
#define REFRESH COMMAND_INDEX_REFRESH
#define EXPIRE COMMAND_INDEX_EXPIRE
#define SERVE COMMAND_SERVE
#define UPSERT COMMAND_TABLE_UPSERT
#define DELETE COMMAND_TABLE_DELETE
#define TABLE_EXPIRE COMMAND_TABLE_EXPIRE
#define COMPACT COMMAND_TABLE_COMPACT
#define ERASE COMMAND_TABLE_ERASE
#define KEY_READERS (COMMAND_LOOKUP | DELETE | ERASE)
#define CHANGES (UPSERT | DELETE | COMMAND_TABLE_CONVERT)
#define SCANS (COMMAND_LOOKUP | COMMAND_SCAN)
#define QUERIES (SCANS | COMMAND_SEARCH)
#define TABLE_MAKERS (COMMAND_TABLE_CREATE | COMMAND_TABLE_IMPORT)
#define FILE_READERS (QUERIES | COMMAND_TABLE_SHOW | TABLE_MAKERS | COMMAND_TABLE_APPEND | UPSERT)
#define TEXT_READERS (FILE_READERS & ~COMMAND_TABLE_IMPORT)
#define READERS (QUERIES | COMMAND_TABLE_SHOW | COMMAND_INDEX_SHOW | COMMAND_INDEX_VERIFY)
#define REPORTS                                                                                    \
    (REFRESH | EXPIRE | TABLE_EXPIRE | ERASE | COMPACT | CHANGES | COMMAND_INDEX_VERIFY |          \
     COMMAND_INDEX_LIST | COMMAND_INDEX_SHOW | COMMAND_TABLE_SHOW | COMMAND_TABLE_LIST |           \
     COMMAND_NAMESPACE_LIST | COMMAND_NAMESPACE_SHOW | COMMAND_MAINTAIN | TABLE_MAKERS |           \
     COMMAND_TABLE_APPEND)

/* An option may come before its command, so rows of one name may differ only in their help. */
/* clang-format off */
const Option option_table[] = {
    {"--key", NULL, "COLUMNS", OPTION_COLUMNS, MEMBER(key), CREATE, 0,
     "columns, lower(COLUMN) or COLUMN['KEY']"},
    {"--type", NULL, "scalar|term|vector", OPTION_TEXT, MEMBER(type), CREATE, 0,
     "index values (the default), text or embeddings"},
    {"--tokenizer", NULL, "words|ngrams", OPTION_TEXT, MEMBER(tokenizer), CREATE, 0,
     "words (default) for match() and search; ngrams for LIKE"},
    {"--language", NULL, "NAME", OPTION_TEXT, MEMBER(language), CREATE, 0,
     "stem words; queries must name the same language"},
    {"--metric", NULL, "cosine|l2|dot", OPTION_TEXT, MEMBER(metric), CREATE, 0,
     "the distance of a vector index; cosine by default"},
    {"--include", NULL, "COLUMNS|'*'", OPTION_COLUMNS, MEMBER(include), CREATE, 0,
     "columns to copy into the index"},
    {"--transform", NULL, "NAME", OPTION_TEXT, MEMBER(transform), CREATE, 0,
     "identity (the default), bucket[N] or hilbert"},
    {"--property", NULL, "KEY=VALUE", OPTION_PAIR, MEMBER(properties), CREATE, 0,
     "a property of the index (repeatable)"},

    {"--from", NULL, "SOURCE", OPTION_TEXT, MEMBER(from), COMMAND_TABLE_CREATE, 0,
     "take the schema and the rows of a table or of files"},
    {"--schema", NULL, "FILE|TYPES", OPTION_TEXT, MEMBER(schema), COMMAND_TABLE_CREATE, 0,
     "a schema in Iceberg's JSON, or types such as 'zip string'"},
    {"--partition-by", NULL, "FIELDS", OPTION_TEXT, MEMBER(partition_by), COMMAND_TABLE_CREATE, 0,
     "such as 'day(ts),bucket(16,id),country'"},
    {"--format-version", NULL, "2|3", OPTION_POSITIVE, MEMBER(format_version), TABLE_MAKERS, 0,
     "the Iceberg format version of a new table; 2 by default"},
    {"--location", NULL, "FOLDER", OPTION_TEXT, MEMBER(location), TABLE_MAKERS, 0,
     "the folder of a new table; by default in the warehouse"},
    {"--property", NULL, "KEY=VALUE", OPTION_PAIR, MEMBER(properties), TABLE_MAKERS, 0,
     "a property of a new table (repeatable)"},
    {"--snapshot-property", NULL, "KEY=VALUE", OPTION_PAIR, MEMBER(snapshot_properties),
     COMMAND_TABLE_APPEND | CHANGES, 0, "a property for the snapshot's summary (repeatable)"},
    {"--dataset-format", NULL, "NAME", OPTION_TEXT, MEMBER(dataset_format), COMMAND_TABLE_REGISTER,
     0, "the format if it is not Iceberg, such as lance"},
    {"--property", NULL, "KEY=VALUE", OPTION_PAIR, MEMBER(properties), COMMAND_TABLE_REGISTER, 0,
     "a property of a dataset (repeatable)"},
    {"--purge", NULL, NULL, OPTION_FLAG, MEMBER(purge), COMMAND_TABLE_DROP, 0,
     "delete its files too"},
    {"--property", NULL, "KEY=VALUE", OPTION_PAIR, MEMBER(properties),
     COMMAND_NAMESPACE_CREATE, 0,
     "a property of the namespace (repeatable)"},
    {"--if-not-exists", NULL, NULL, OPTION_FLAG, MEMBER(if_not_exists),
     CREATE | COMMAND_TABLE_CREATE | COMMAND_NAMESPACE_CREATE, 0,
     "succeed, changing nothing, if the name is taken"},
    {"--ignore-vanished", NULL, NULL, OPTION_FLAG, MEMBER(ignore_vanished), COMMAND_TABLE_IMPORT, 0,
     "add new files even if imported ones are gone"},

    {"--key", NULL, "COLUMNS", OPTION_COLUMNS, MEMBER(key), UPSERT, 0,
     "the columns that identify a row"},
    {"--order-by", NULL, "COLUMNS", OPTION_COLUMNS, MEMBER(order_by), UPSERT, 0,
     "for each key, keep the row that is last in this order"},
    {"--delete-marker", NULL, "COLUMN[=VALUE]", OPTION_TEXT, MEMBER(delete_marker), UPSERT, 0,
     "a row with this VALUE (default true) deletes its key"},
    {"--partial", NULL, NULL, OPTION_FLAG, MEMBER(partial), UPSERT, 0,
     "change only the columns that a row gives"},
    {"--envelope", NULL, "debezium", OPTION_TEXT, MEMBER(envelope), UPSERT, 0,
     "each line is a change event"},
    {"--ignore-extra-columns", NULL, NULL, OPTION_FLAG, MEMBER(ignore_extra_columns),
     UPSERT | COMMAND_TABLE_APPEND, 0, "drop the columns that the table lacks"},
    {"--rewrite", NULL, NULL, OPTION_FLAG, MEMBER(rewrite), UPSERT, 0,
     "replace the data files, and add no delete files"},
    {"--where", NULL, "FILTER", OPTION_TEXT, MEMBER(where), DELETE | ERASE, 0,
     "delete the rows that pass an SQL condition"},
    {"--rewrite", NULL, NULL, OPTION_FLAG, MEMBER(rewrite), DELETE, 0,
     "replace the data files that hold the rows"},
    {"--where", NULL, "FILTER", OPTION_TEXT, MEMBER(where), COMPACT, 0,
     "compact only files that may hold matching rows"},
    {"--sort-by", NULL, "COLUMNS", OPTION_COLUMNS, MEMBER(sort_by), COMPACT, 0,
     "rewrite all files in an order such as 'day,ts desc'"},
    {"--memory", NULL, "SIZE", OPTION_SIZE, MEMBER(memory), COMPACT | UPSERT, 0,
     "memory for rows; by default a quarter of RAM"},
    {"--dry-run", NULL, NULL, OPTION_FLAG, MEMBER(dry_run), COMPACT | ERASE | CHANGES, 0,
     "change nothing, and report what would be done"},
    {"--ref", NULL, "BRANCH", OPTION_TEXT, MEMBER(ref), COMMAND_TABLE_APPEND | COMPACT | ERASE | CHANGES,
     EXCLUSIVE_STATE, "write to this branch"},

    {"--fold", NULL, NULL, OPTION_FLAG, MEMBER(fold), REFRESH, EXCLUSIVE_MODE,
     "merge all layers into a new index snapshot"},
    {"--full", NULL, NULL, OPTION_FLAG, MEMBER(full), REFRESH, EXCLUSIVE_MODE | EXCLUSIVE_WATCH,
     "build the index anew from the data files"},
    {"--watch", NULL, "SECONDS", OPTION_SECONDS, MEMBER(watch), REFRESH, EXCLUSIVE_WATCH,
     "refresh and expire this often, until interrupted"},
    {"--ref", NULL, "NAME", OPTION_TEXT, MEMBER(ref), REFRESH, EXCLUSIVE_STATE,
     "catch up with this branch or tag"},
    {"--memory", NULL, "SIZE", OPTION_SIZE, MEMBER(memory), CREATE | REFRESH, 0,
     "memory for sorting; by default a quarter of RAM"},

    {"--older-than", NULL, "AGE", OPTION_AGE, MEMBER(older_than), TABLE_EXPIRE, 0,
     "remove the snapshots past this age"},
    {"--keep-snapshots", NULL, "N", OPTION_POSITIVE, MEMBER(keep_snapshots), TABLE_EXPIRE, 0,
     "always keep the last N snapshots of each branch"},
    {"--orphans", NULL, NULL, OPTION_FLAG, MEMBER(orphans), TABLE_EXPIRE, 0,
     "also delete old files that no snapshot has named"},
    {"--orphans-older-than", NULL, "AGE", OPTION_AGE, MEMBER(orphans_older_than), TABLE_EXPIRE, 0,
     "the minimum age of such orphan files; 3d by default"},
    {"--watch", NULL, "SECONDS", OPTION_SECONDS, MEMBER(watch), COMMAND_MAINTAIN, EXCLUSIVE_WATCH,
     "repeat this often, until interrupted"},
    {"--memory", NULL, "SIZE", OPTION_SIZE, MEMBER(memory), COMMAND_MAINTAIN, 0,
     "memory for rows and sorting; by default a quarter of RAM"},

    {"--dry-run", NULL, NULL, OPTION_FLAG, MEMBER(dry_run), EXPIRE | TABLE_EXPIRE, 0,
     "change nothing, and print the files to be deleted"},
    {"--keep-snapshots", NULL, "N", OPTION_POSITIVE, MEMBER(keep_snapshots), EXPIRE, 0,
     "override the property icepin.keep-snapshots"},
    {"--grace", NULL, "SECONDS", OPTION_COUNT, MEMBER(grace), EXPIRE, 0,
     "override the property icepin.grace-seconds"},

    {"--keys-from", NULL, "FILE", OPTION_TEXT, MEMBER(keys_from), KEY_READERS, 0,
     "keys as a list, CSV, JSON Lines or Parquet; - is stdin"},
    {"--key", NULL, "COLUMNS", OPTION_COLUMNS, MEMBER(key), KEY_READERS, 0,
     "the key columns; 'id=Order No' maps one to a header"},
    {"--exact-keys", NULL, NULL, OPTION_FLAG, MEMBER(exact_keys), KEY_READERS,
     EXCLUSIVE_KEY_ESCAPES, "take keys such as '+1 or =\"007\" literally"},
    {"--unescape-keys", NULL, NULL, OPTION_FLAG, MEMBER(unescape_keys), KEY_READERS,
     EXCLUSIVE_KEY_ESCAPES, "remove the ' that -o x.csv puts before formulas"},
    {"--unmatched", NULL, "FILE", OPTION_TEXT, MEMBER(unmatched), COMMAND_LOOKUP | DELETE,
     EXCLUSIVE_LIMIT | EXCLUSIVE_PLAN, "write the keys that match no row to this file"},

    {"--on", NULL, "COLUMN", OPTION_TEXT, MEMBER(on), COMMAND_SEARCH, 0,
     "the column to search"},
    {"--text", NULL, "WORDS", OPTION_TEXT, MEMBER(text), COMMAND_SEARCH, 0,
     "the words to look for"},
    {"--language", NULL, "NAME", OPTION_TEXT, MEMBER(language), COMMAND_SEARCH, 0,
     "stem the words in this language, such as english"},
    {"--near", NULL, "VECTOR", OPTION_TEXT, MEMBER(near), COMMAND_SEARCH, 0,
     "find the rows nearest to a vector such as '[0.12, -0.4]'"},
    {"--near-from", NULL, "FILE", OPTION_TEXT, MEMBER(near_from), COMMAND_SEARCH, 0,
     "search for each vector in a file; _key numbers them"},
    {"--metric", NULL, "cosine|l2|dot", OPTION_TEXT, MEMBER(metric), COMMAND_SEARCH, 0,
     "the distance; by default that of the column's index"},
    {"--recall", NULL, "SHARE", OPTION_TEXT, MEMBER(recall), COMMAND_SEARCH, 0,
     "the share of true neighbours to find; 0.95 by default"},
    {"--exact", NULL, NULL, OPTION_FLAG, MEMBER(exact), COMMAND_SEARCH, 0,
     "measure the distance of every row"},
    {"--columns", NULL, "COLUMNS", OPTION_COLUMNS, MEMBER(columns), QUERIES, 0,
     "the columns to return, which may include _file and _pos"},
    {"--where", NULL, "FILTER", OPTION_TEXT, MEMBER(where), QUERIES, 0,
     "keep the rows that pass an SQL condition"},
    {"--ignore-case", NULL, NULL, OPTION_FLAG, MEMBER(ignore_case), SCANS | DELETE | ERASE, 0,
     "match text in any letter case"},
    {"--order-by", NULL, "COLUMNS", OPTION_COLUMNS, MEMBER(order_by), SCANS, 0,
     "sort the rows, as in 'ts desc,id'"},
    {"--memory", NULL, "SIZE", OPTION_SIZE, MEMBER(memory), SCANS, 0,
     "memory for sorting; by default a quarter of RAM"},
    {"--limit", NULL, "N", OPTION_COUNT, MEMBER(limit), SCANS, EXCLUSIVE_LIMIT,
     "return at most N rows"},
    {"--limit", NULL, "N", OPTION_COUNT, MEMBER(limit), COMMAND_SEARCH, EXCLUSIVE_LIMIT,
     "return the best N rows; 10 by default"},
    {"--count", NULL, NULL, OPTION_FLAG, MEMBER(count), SCANS, EXCLUSIVE_COUNT,
     "print only the number of rows"},
    {"--snapshot", NULL, "ID", OPTION_INTEGER, MEMBER(snapshot), READERS, EXCLUSIVE_STATE,
     "read this snapshot"},
    {"--ref", NULL, "NAME", OPTION_TEXT, MEMBER(ref), READERS, EXCLUSIVE_STATE,
     "read this branch or tag"},
    {"--as-of", NULL, "TIME", OPTION_TEXT, MEMBER(as_of), READERS, EXCLUSIVE_STATE,
     "read the table as it was at an ISO time"},
    {"--schema-resolution", NULL, "RULE", OPTION_TEXT, MEMBER(schema_resolution), FILE_READERS, 0,
     "for plain files: first_file_wins, strict or union_by_name"},
    {"--format", NULL, "table|jsonl|csv|parquet", OPTION_TEXT, MEMBER(format), QUERIES, 0,
     "by default a table on a terminal, and jsonl in a pipe"},
    {"--format", NULL, "table|json", OPTION_TEXT, MEMBER(format), REPORTS, 0,
     "table for people (the default), or json for programs"},
    {"--output", "-o", "FILE", OPTION_TEXT, MEMBER(output), QUERIES, EXCLUSIVE_COUNT | EXCLUSIVE_EXPLAIN,
     "write a file, in the format of its extension"},
    {"--escape-formulas", NULL, NULL, OPTION_FLAG, MEMBER(escape_formulas), QUERIES,
     EXCLUSIVE_FORMULAS, "CSV: put ' before text that a spreadsheet would run"},
    {"--no-escape-formulas", NULL, NULL, OPTION_FLAG, MEMBER(no_escape_formulas), QUERIES,
     EXCLUSIVE_FORMULAS, "do not escape formulas, even in a .csv file"},
    {"--index", NULL, "NAME", OPTION_TEXT, MEMBER(index), QUERIES, EXCLUSIVE_INDEX,
     "fail unless this index can be used"},
    {"--no-index", NULL, NULL, OPTION_FLAG, MEMBER(no_index), QUERIES, EXCLUSIVE_INDEX,
     "use no index"},
    {"--no-pruning", NULL, NULL, OPTION_FLAG, MEMBER(no_pruning), QUERIES, 0,
     "trust no statistics and no index: test every row"},
    {"--max-scan-bytes", NULL, "SIZE", OPTION_SIZE, MEMBER(max_scan_bytes), QUERIES, 0,
     "fail with status 3 rather than scan more than this"},
    {"--unordered", NULL, NULL, OPTION_FLAG, MEMBER(unordered), SCANS, 0,
     "let rows come in any order"},
    {"--partitions", NULL, "N", OPTION_POSITIVE, MEMBER(partitions), SCANS, 0,
     "split the work into N parts; by default one per thread"},
    {"--explain", NULL, NULL, OPTION_FLAG, MEMBER(explain), QUERIES, EXCLUSIVE_EXPLAIN | EXCLUSIVE_PLAN,
     "print the plan instead of the rows"},
    {"--stats", NULL, NULL, OPTION_FLAG, MEMBER(stats), QUERIES, 0,
     "print what was read as a last JSON line on standard error"},

    {"--input-format", NULL, "csv|tsv|jsonl|parquet", OPTION_TEXT, MEMBER(input_format),
     TEXT_READERS, 0, "the format of SOURCE, if its extension does not tell"},
    {"--encoding", NULL, "NAME", OPTION_TEXT, MEMBER(encoding), TEXT_READERS | KEY_READERS, 0,
     "the text's encoding if not UTF-8, such as windows-1252"},
    {"--schema", NULL, "FILE|TYPES", OPTION_TEXT, MEMBER(schema), QUERIES | COMMAND_TABLE_SHOW, 0,
     "override inferred types, as in 'zip string'"},
    {"--separator", NULL, "CHARACTER", OPTION_TEXT, MEMBER(separator), TEXT_READERS, 0,
     "the CSV separator; detected by default"},
    {"--decimal-mark", NULL, "MARK", OPTION_TEXT, MEMBER(decimal_mark), TEXT_READERS, 0,
     "'.' or ',': how to read a number such as 1,234"},
    {"--date-order", NULL, "dmy|mdy", OPTION_TEXT, MEMBER(date_order), TEXT_READERS, 0,
     "how to read a date such as 03/04/2026"},
    {"--header-line", NULL, "N", OPTION_POSITIVE, MEMBER(header_line), TEXT_READERS,
     EXCLUSIVE_HEADER, "the line of CSV that names the columns"},
    {"--no-header", NULL, NULL, OPTION_FLAG, MEMBER(no_header), TEXT_READERS, EXCLUSIVE_HEADER,
     "the first line of CSV is data"},
    {"--pad-rows", NULL, NULL, OPTION_FLAG, MEMBER(pad_rows), TEXT_READERS, 0,
     "a row of CSV may leave out its last cells"},
    {"--null-text", NULL, "TEXT", OPTION_TEXT, MEMBER(null_text), TEXT_READERS, 0,
     "text that means null in CSV, as an empty cell does"},
    {"--apostrophes", NULL, "keep|drop", OPTION_TEXT, MEMBER(apostrophes), TEXT_READERS, 0,
     "keep or drop the ' that -o x.csv puts before formulas"},

    {"--listen", NULL, "HOST:PORT", OPTION_TEXT, MEMBER(listen), SERVE, 0,
     "127.0.0.1:8181 by default; beyond loopback it needs TLS"},
    {"--tables", NULL, "PATTERNS", OPTION_COLUMNS, MEMBER(tables), SERVE, 0,
     "serve only these tables, such as 'shop.*,logs.events'"},
    {"--writable", NULL, NULL, OPTION_FLAG, MEMBER(writable), SERVE, 0,
     "let clients change the catalog"},
    {"--allow", NULL, "FOLDERS", OPTION_COLUMNS, MEMBER(allow), SERVE, 0,
     "folders outside the warehouse that may hold tables' files"},
    {"--read-token-file", NULL, "FILE", OPTION_TEXT, MEMBER(read_token_file), SERVE, 0,
     "holds a bearer token for reading"},
    {"--write-token-file", NULL, "FILE", OPTION_TEXT, MEMBER(write_token_file), SERVE, 0,
     "holds a bearer token for reading and writing"},
    {"--metrics-token-file", NULL, "FILE", OPTION_TEXT, MEMBER(metrics_token_file), SERVE, 0,
     "holds a bearer token for /metrics, when forwarding"},
    {"--tls-certificate", NULL, "FILE", OPTION_TEXT, MEMBER(tls_certificate), SERVE, 0,
     "serve HTTPS with this certificate chain, in PEM"},
    {"--tls-key", NULL, "FILE", OPTION_TEXT, MEMBER(tls_key), SERVE, 0,
     "the certificate's private key"},
    {"--plain-http", NULL, NULL, OPTION_FLAG, MEMBER(plain_http), SERVE, 0,
     "allow HTTP beyond loopback, as behind a TLS proxy"},
    {"--follow", NULL, "SECONDS", OPTION_SECONDS, MEMBER(follow), SERVE, 0,
     "how often to check for new snapshots; 5 by default"},
    {"--max-stale", NULL, "SECONDS", OPTION_SECONDS, MEMBER(max_stale), SERVE, 0,
     "how long to serve a table whose snapshot check fails; 60 by default"},
    {"--refresh", NULL, "SECONDS", OPTION_SECONDS, MEMBER(refresh), SERVE, 0,
     "refresh all indexes this often; needs --writable"},
    {"--memory", NULL, "SIZE", OPTION_SIZE, MEMBER(memory), SERVE, 0,
     "memory for sorting during a refresh"},
    {"--cache-size", NULL, "SIZE", OPTION_SIZE, MEMBER(cache_size), SERVE, 0,
     "the memory cache; by default a quarter of RAM, up to 4G"},
    {"--max-scan-bytes", NULL, "SIZE", OPTION_SIZE, MEMBER(max_scan_bytes), SERVE, 0,
     "the most that a request may scan without an index; 64M by default"},
    {"--trust-writers", NULL, NULL, OPTION_FLAG, MEMBER(trust_writers), SERVE, 0,
     "when forwarding, also read files outside their table's location"},
    {"--no-scan-planning", NULL, NULL, OPTION_FLAG, MEMBER(no_scan_planning), SERVE, 0,
     "let Spark and PyIceberg plan for themselves, without the indexes"},
    {"--plan-memory", NULL, "SIZE", OPTION_SIZE, MEMBER(plan_memory), SERVE, 0,
     "memory for scan plans not yet fetched; 256M by default"},
    {"--max-body", NULL, "SIZE", OPTION_SIZE, MEMBER(max_body), SERVE, 0,
     "the largest request body; 8M by default"},
    {"--max-keys", NULL, "N", OPTION_POSITIVE, MEMBER(max_keys), SERVE, 0,
     "the most keys or search results in a request; 10000 by default"},
    {"--max-connections", NULL, "N", OPTION_POSITIVE, MEMBER(max_connections), SERVE, 0,
     "the most open connections; 256 by default"},
    {"--timeout", NULL, "SECONDS", OPTION_SECONDS, MEMBER(timeout), SERVE, 0,
     "time to send a request, run it, and read the answer; 30 by default"},
    {"--log-requests", NULL, NULL, OPTION_FLAG, MEMBER(log_requests), SERVE, 0,
     "log each request to standard error"},

    {"--catalog", NULL, "URI", OPTION_TEXT, MEMBER(catalog), COMMAND_WORKING, 0,
     "such as sqlite:///catalog.db; or set ICEPIN_CATALOG"},
    {"--catalog-name", NULL, "NAME", OPTION_TEXT, MEMBER(catalog_name), COMMAND_WORKING, 0,
     "pick among the catalogs that share a database"},
    {"--warehouse", NULL, "FOLDER", OPTION_TEXT, MEMBER(warehouse), COMMAND_WORKING, 0,
     "where new tables go"},
    {"--config", NULL, "KEY=VALUE", OPTION_PAIR, MEMBER(config), COMMAND_WORKING, 0,
     "a setting of the catalog or storage, or a limit (repeatable)"},
    {"--disk-cache", NULL, "FOLDER", OPTION_TEXT, MEMBER(disk_cache), COMMAND_WORKING, 0,
     "cache remote metadata and index pages; or ICEPIN_DISK_CACHE"},
    {"--disk-cache-size", NULL, "SIZE", OPTION_SIZE, MEMBER(disk_cache_size), COMMAND_WORKING, 0,
     "the disk cache's size limit; 1G by default"},
    {"--index-root", NULL, "FOLDER", OPTION_TEXT, MEMBER(index_root), COMMAND_WORKING, 0,
     "where indexes are kept; or set ICEPIN_INDEX_ROOT"},
    {"--path-map", NULL, "FROM=TO", OPTION_PAIR, MEMBER(path_map), COMMAND_WORKING, 0,
     "read files recorded under FROM from TO (repeatable)"},
    {"--threads", NULL, "N", OPTION_POSITIVE, MEMBER(threads), COMMAND_WORKING, 0,
     "worker threads; by default one per core"},
    {"--help", "-h", NULL, OPTION_FLAG, MEMBER(help), COMMAND_ANY, 0,
     "print this help"},
    {"--version", NULL, NULL, OPTION_FLAG, MEMBER(version), COMMAND_ANY, 0,
     "print the version"},

    {0},
};
/* clang-format on */

const Option *option_find(const char *name, CommandSet commands) {
    for (const Option *option = option_table; option->name; option++) {
        bool is_short = option->short_name && strcmp(name, option->short_name) == 0;
        if ((is_short || strcmp(name, option->name) == 0) && option->commands & commands)
            return option;
    }
    return NULL;
}

static Outcome store_count(const Option *option, const char *text, OptionNumber *out) {
    unsigned least = option->kind == OPTION_POSITIVE;
    char *end;
    errno = 0;
    *out = (OptionNumber){.given = true, .value = strtoull(text, &end, 10)};
    if (!isdigit((unsigned char)*text) || *end || errno || out->value < least)
        return CLI_FAIL(OUTCOME_USAGE, "%s takes a whole number from %u, not '%s'", option->name,
                        least, text);
    return OUTCOME_OK;
}

/* Some writers spell an ID without a sign. It stands for the same 64 bits. */
static Outcome store_integer(const Option *option, const char *text, OptionNumber *out) {
    char *end;
    errno = 0;
    *out = isdigit((unsigned char)*text)
               ? (OptionNumber){.given = true, .value = strtoull(text, &end, 10)}
               : (OptionNumber){.given = true, .signed_value = strtoll(text, &end, 10)};
    if (end == text || *end || errno)
        return CLI_FAIL(OUTCOME_USAGE, "%s takes a 64-bit integer, not '%s'", option->name, text);
    return OUTCOME_OK;
}

/* The bytes in a unit, or 0. As with the tools of GNU, kB is 1000, and both K and KiB are 1024. */
static double unit_bytes(const char *unit) {
    static const char prefixes[] = "KMGTP";
    if (!*unit || strcasecmp(unit, "B") == 0)
        return 1;
    const char *prefix = strchr(prefixes, toupper((unsigned char)*unit++));
    bool decimal = strcasecmp(unit, "B") == 0;
    if (!prefix || (*unit && !decimal && strcasecmp(unit, "iB") != 0))
        return 0;
    double bytes = 1;
    for (const char *step = prefixes; step <= prefix; step++)
        bytes *= decimal ? 1000 : 1024;
    return bytes;
}

/* Takes only digits and a point, of all that strtod knows. */
static bool parse_decimal(const char *text, double *out, char **end) {
    *out = strtod(text, end);
    return *end != text && *end == text + strspn(text, "0123456789.");
}

static Outcome store_seconds(const Option *option, const char *text, OptionNumber *out) {
    char *end;
    *out = (OptionNumber){.given = true};
    if (!parse_decimal(text, &out->seconds, &end) || *end || out->seconds <= 0 ||
        out->seconds > INT32_MAX)
        return CLI_FAIL(OUTCOME_USAGE, "%s takes seconds above 0, such as 60 or 0.5, not '%s'",
                        option->name, text);
    return OUTCOME_OK;
}

static Outcome store_size(const Option *option, const char *text, OptionNumber *out) {
    char *end;
    double number;
    bool plain = parse_decimal(text, &number, &end);
    double unit = unit_bytes(end + strspn(end, " "));
    if (!plain || unit == 0 || number * unit >= 0x1p64)
        return CLI_FAIL(OUTCOME_USAGE, "%s takes a size such as 4096, 500MB or 1.5GiB, not '%s'",
                        option->name, text);
    *out = (OptionNumber){.given = true, .value = (uint64_t)(number * unit + 0.5)};
    return OUTCOME_OK;
}

/* A bare number is refused, since seconds in place of days would cost a table its history. */
static Outcome store_age(const Option *option, const char *text, OptionNumber *out) {
    static const char units[] = "smhd";
    static const double seconds[] = {1, 60, 60 * 60, 24 * 60 * 60};
    char *end;
    double number;
    bool plain = parse_decimal(text, &number, &end);
    const char *unit = *end ? strchr(units, *end++) : number == 0 ? units : NULL;
    if (!plain || !unit || *end || number > INT32_MAX)
        return CLI_FAIL(OUTCOME_USAGE, "%s takes an age such as 90s, 30m, 12h or 5d, not '%s'",
                        option->name, text);
    *out =
        (OptionNumber){.given = true, .value = (uint64_t)(number * seconds[unit - units] * 1000)};
    return OUTCOME_OK;
}

static Outcome store_columns(const Option *option, char *text, Words *out) {
    for (bool more = true; more;) {
        char *name = text + strspn(text, " "), *end = find_unquoted(name, ',');
        more = *end == ',';
        text = end + 1;
        while (end > name && end[-1] == ' ')
            end--;
        if (end == name)
            return CLI_FAIL(OUTCOME_USAGE, "%s takes names between commas, and one is empty",
                            option->name);
        *end = '\0';
        words_add(out, name);
    }
    return OUTCOME_OK;
}

/* The text is not repeated in the message, since it may be a secret. */
static Outcome store_pair(const Option *option, char *text, Properties *out) {
    char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return CLI_FAIL(OUTCOME_USAGE, "%s takes %s", option->name, option->value_name);
    *equals = '\0';
    pairs_add(out, text, equals + 1);
    return OUTCOME_OK;
}

Outcome option_store(const Option *option, char *value, Arguments *arguments) {
    void *member = (char *)arguments + option->member;
    switch (option->kind) {
    case OPTION_FLAG:
        *(bool *)member = true;
        return OUTCOME_OK;
    case OPTION_TEXT:
        *(const char **)member = value;
        return OUTCOME_OK;
    case OPTION_COUNT:
    case OPTION_POSITIVE:
        return store_count(option, value, member);
    case OPTION_INTEGER:
        return store_integer(option, value, member);
    case OPTION_SIZE:
        return store_size(option, value, member);
    case OPTION_SECONDS:
        return store_seconds(option, value, member);
    case OPTION_AGE:
        return store_age(option, value, member);
    case OPTION_COLUMNS:
        return store_columns(option, value, member);
    case OPTION_PAIR:
        break;
    }
    return store_pair(option, value, member);
}
