/* The command line, parsed. Its text points into argv, which parsing changes. */
#ifndef ICEPIN_CLI_ARGUMENTS_H
#define ICEPIN_CLI_ARGUMENTS_H

#include "base/properties.h"
#include "console.h"

/* Of the COMMAND_ bits in commands.h. */
typedef uint64_t CommandSet;

typedef struct OptionNumber {
    bool given;
    union {
        uint64_t value;
        int64_t signed_value;
        double seconds;
    };
} OptionNumber;

/* For an option of the library that is NULL unless it is given. */
static inline const uint64_t *number_if_given(const OptionNumber *number) {
    return number->given ? &number->value : NULL;
}

typedef struct Words {
    char **items;
    size_t count;
} Words;

typedef struct Arguments {
    const struct Command *command; /* NULL only with `help` or `version`. */
    const char *group;             /* Such as "table", if no command of it is named. */
    Words operands;                /* What follows the command's name: first the source. */
    bool help;
    bool version;

    const char *catalog;
    const char *catalog_name;
    Properties config;
    const char *disk_cache;
    OptionNumber disk_cache_size;
    const char *warehouse;
    const char *index_root;
    Properties path_map;
    OptionNumber threads;

    const char *keys_from;
    const char *unmatched;
    bool exact_keys;
    bool unescape_keys;
    Words columns;
    const char *where;
    bool ignore_case;
    OptionNumber limit;
    bool count;
    OptionNumber snapshot;
    const char *ref;
    const char *as_of;
    const char *schema_resolution;
    const char *format;
    const char *output;
    bool escape_formulas;
    bool no_escape_formulas;
    OptionNumber max_scan_bytes;
    const char *index;
    bool no_index;
    bool no_pruning;
    bool explain;
    bool unordered;
    OptionNumber partitions;
    bool stats;

    const char *input_format;
    const char *encoding;
    const char *separator;
    const char *decimal_mark;
    const char *date_order;
    OptionNumber header_line;
    bool no_header;
    bool pad_rows;
    const char *null_text;
    const char *apostrophes;

    Words key;
    Words include;
    const char *transform;
    const char *type;
    const char *tokenizer;
    const char *language;
    const char *on;
    const char *text;
    const char *near;
    const char *near_from;
    const char *metric;
    const char *recall;
    bool exact;
    Properties properties;
    bool if_not_exists;
    bool ignore_vanished;
    OptionNumber memory;
    bool fold;
    bool full;
    OptionNumber watch;
    bool dry_run;
    OptionNumber keep_snapshots;
    OptionNumber grace;
    OptionNumber older_than;
    bool orphans;
    OptionNumber orphans_older_than;

    const char *from;
    const char *schema;
    const char *partition_by;
    OptionNumber format_version;
    const char *location;
    Properties snapshot_properties;
    const char *dataset_format;
    bool purge;
    Words order_by;
    Words sort_by;
    const char *delete_marker;
    bool rewrite;
    bool partial;
    const char *envelope;
    bool ignore_extra_columns;

    const char *listen;
    Words tables;
    bool writable;
    Words allow;
    const char *read_token_file;
    const char *write_token_file;
    const char *metrics_token_file;
    const char *tls_certificate;
    const char *tls_key;
    bool plain_http;
    bool no_scan_planning;
    bool trust_writers;
    OptionNumber plan_memory;
    OptionNumber follow;
    OptionNumber max_stale;
    OptionNumber refresh;
    OptionNumber cache_size;
    OptionNumber max_body;
    OptionNumber max_keys;
    OptionNumber max_connections;
    OptionNumber timeout;
    bool log_requests;
} Arguments;

/* `out` is to be freed whatever the outcome. */
Outcome arguments_parse(int argc, char **argv, Arguments *out);
void arguments_free(Arguments *arguments);

void words_add(Words *words, char *word);
void pairs_add(Properties *pairs, const char *key, const char *value);

/* For the library, which promises not to change them. */
static inline const char *const *words_of(const Words *words) {
    return (const char *const *)words->items;
}

/* The first `mark` that is not inside double quotes or a map's ['key'], or else the end of the
 * text. */
char *find_unquoted(char *text, char mark);

#endif
