#include "commands.h"

#include <assert.h>
#include <string.h>

#ifdef ICEPIN_WITHOUT_SERVER
#define command_serve NULL
#endif

const Command command_table[] = {
    {"lookup", COMMAND_LOOKUP, command_query, 1, SIZE_MAX,
     "SOURCE COLUMN=VALUE... | --keys-from FILE", "Find rows by their keys",
     "Repeat a column to find any of its values. Name several columns to find rows that match\n"
     "all of them. An index is used if one fits, and data files that it does not cover are\n"
     "scanned.\n\n"
     "  icepin lookup shop.orders order_id=42 order_id=97 --columns order_id,amount\n"
     "  icepin lookup shop.orders --keys-from ids.csv --unmatched missing.csv -o found.csv"},
    {"scan", COMMAND_SCAN, command_query, 1, 1, "SOURCE",
     "Read all rows, or those that pass a filter",
     "A filter is a subset of SQL's WHERE: comparisons, IN, BETWEEN, LIKE, ILIKE, IS NULL, IS\n"
     "NAN, AND, OR and NOT, with lower(), array_contains() and match(COLUMN, 'WORDS'). An\n"
     "index is used if one fits the filter. To match % or _ itself, name an escape character:\n"
     "note LIKE '100!%%' ESCAPE '!'.\n\n"
     "  icepin scan shop.orders --where \"ts >= '2026-01-01' AND amount > 100\" -o big.csv"},
    {"search", COMMAND_SEARCH, command_query, 1, 1,
     "SOURCE --on COLUMN (--text WORDS | --near VECTOR)",
     "Search by words, or find the nearest neighbours of a vector",
     "--text ranks the rows that have any of the words by BM25, and adds the column _score. A\n"
     "term index in the same language is used if there is one. To require all words or a\n"
     "phrase, use --where with match(COLUMN, 'WORDS').\n\n"
     "--near gives the nearest rows first, and adds the column _distance. With a vector index\n"
     "it finds 95% of the true neighbours by default. Without one it is exact.\n\n"
     "  icepin search docs.pages --on body --text 'page cache writeback' --where \"lang = 'en'\"\n"
     "  icepin search docs.pages --on embedding --near-from queries.parquet -o neighbours.parquet"},
    {"index create", COMMAND_INDEX_CREATE, command_index_create, 2, 2, "TABLE NAME --key COLUMNS",
     "Build an index",
     "It indexes the table's current snapshot, and does not change the table.\n\n"
     "  icepin index create shop.orders by_id --key order_id\n"
     "  icepin index create logs.events by_word --type term --key message\n"
     "  icepin index create logs.events by_part --type term --key message --tokenizer ngrams\n"
     "  icepin index create docs.pages by_meaning --type vector --key embedding\n\n"
     "Properties that tune the index, with their defaults:\n"
     "  icepin.leaf-entries=1048576  the most entries in a leaf, which is one index file\n"
     "  icepin.page-entries=512      the entries in a page of a leaf; if it is not set, fewer\n"
     "                               when the included columns are wide\n"
     "  icepin.layer-ratio=1         a layer is merged with all smaller ones, unless it holds\n"
     "                               more than this many times their entries\n"
     "  icepin.fold-percent=30       a refresh merges all layers once they and the dead entries\n"
     "                               reach this share\n"
     "  icepin.keep-snapshots=2      how many index snapshots are kept\n"
     "  icepin.grace-seconds=3600    how long an unused file is kept\n"
     "  icepin.forget-seconds=43200  how long the index may keep values that the table dropped"},
    {"index refresh", COMMAND_INDEX_REFRESH, command_index_refresh, 1, 2, "TABLE [NAME]",
     "Bring indexes up to date",
     "The data files that an index does not cover yet are indexed into a new layer. When it is\n"
     "cheap or due, the refresh folds: it merges all layers into a new index snapshot. Without\n"
     "NAME, all of the table's indexes are refreshed.\n\n"
     "  icepin index refresh shop.orders --watch 60"},
    {"index expire", COMMAND_INDEX_EXPIRE, command_index_expire, 0, 2, "[TABLE [NAME]]",
     "Remove old index snapshots and files",
     "An index file is deleted once it has been unused for the grace period, which protects\n"
     "running readers and refreshes. An index may still hold values from data files that are\n"
     "no longer in any snapshot of the table. --grace 0 removes those values at once.\n\n"
     "Without NAME, it works on all of the table's indexes. Without TABLE, it works on all\n"
     "indexes in the catalog, and also removes the indexes of tables that are gone."},
    {"index verify", COMMAND_INDEX_VERIFY, command_index_verify, 1, 2, "TABLE [NAME]",
     "Check indexes against their table",
     "It reads all files of an index, and compares the entries with the data files that they\n"
     "cover. Without NAME, it checks all of the table's indexes. 'icepin index refresh --full'\n"
     "repairs an index."},
    {"index list", COMMAND_INDEX_LIST, command_index_list, 0, 1, "[TABLE]",
     "List the indexes of a table, or of the catalog",
     "An index that cannot be read or used is listed with the reason. Without TABLE, it shows\n"
     "each index's size on storage, and whether its table is gone."},
    {"index show", COMMAND_INDEX_SHOW, command_index_show, 2, 2, "TABLE NAME", "Describe an index",
     "With --format json, the output includes the index's metadata file."},
    {"index drop", COMMAND_INDEX_DROP, command_index_drop, 2, 2, "TABLE NAME",
     "Drop an index and delete its files", "The table and its data are not changed."},
    {"index register", COMMAND_INDEX_REGISTER, command_index_register, 3, 3,
     "TABLE NAME METADATA_FILE", "Register an existing index",
     "The index must have been built for this table. No file is copied."},
    {"table show", COMMAND_TABLE_SHOW, command_table_show, 1, 1, "SOURCE",
     "Describe a table, or plain files",
     "It prints the schema, the number of rows, each column's bounds and nulls, and which\n"
     "plain files differ from the schema. It reads only metadata and footers. For a dataset of\n"
     "another format, such as Lance, it prints the location and the properties."},
    {"table create", COMMAND_TABLE_CREATE, command_table_create, 1, 1,
     "TABLE --from SOURCE | --schema FILE", "Create a table",
     "The table appears with all of its rows or not at all, except that Glue and S3 Tables\n"
     "show it empty first. A missing namespace is created too. The column types of CSV and\n"
     "JSON Lines are inferred.\n\n"
     "  icepin table create shop.orders --from orders.csv --schema 'zip string'\n"
     "  icepin table create shop.orders --from orders.parquet --partition-by 'day(ts),country'"},
    {"table append", COMMAND_TABLE_APPEND, command_table_append, 2, 2, "TABLE SOURCE",
     "Add rows to a table",
     "The rows are copied, in one commit. Columns are matched by name. CSV and JSON Lines are\n"
     "parsed as the table's types, and a SOURCE of - is standard input."},
    {"table import", COMMAND_TABLE_IMPORT, command_table_import, 2, 2, "TABLE SOURCE",
     "Make a table of Parquet files, in place",
     "SOURCE is a file, a folder or a quoted glob. A later import adds only the new files. A\n"
     "missing namespace is created too."},
    {"table upsert", COMMAND_TABLE_UPSERT, command_table_upsert, 2, 2, "TABLE SOURCE --key COLUMNS",
     "Replace rows by key, and add the others",
     "The old rows are found through an index, if one fits, and are marked as deleted in the\n"
     "same commit. In a copy-on-write table their files are rewritten instead. SOURCE must\n"
     "have all of the table's columns, unless --partial or --envelope is given. If the table\n"
     "stores the --order-by columns, an incoming row that is older than the stored row is\n"
     "skipped.\n\n"
     "  consumer | icepin table upsert shop.orders - --key order_id --partial\n"
     "  icepin table upsert shop.orders feed.parquet --key order_id --order-by lsn \\\n"
     "      --delete-marker op=d --snapshot-property feed-offset=1842"},
    {"table delete", COMMAND_TABLE_DELETE, command_table_delete, 1, 1,
     "TABLE --where FILTER | --keys-from FILE", "Delete rows",
     "The rows are marked as deleted, and stay in their files, unless the table is\n"
     "copy-on-write. --rewrite replaces the files, and lists the other places that may still\n"
     "hold the values. 'icepin table erase' clears those places too.\n\n"
     "A file of keys needs --key, unless its header names columns of the table and nothing\n"
     "else.\n\n"
     "  icepin table delete shop.orders --keys-from ids.csv --unmatched missing.csv"},
    {"table convert-deletes", COMMAND_TABLE_CONVERT, command_table_convert, 1, 1, "TABLE",
     "Turn equality deletes into position deletes",
     "In format version 3 they become deletion vectors. A copy-on-write table has its data files\n"
     "replaced instead. No row changes."},
    {"table compact", COMMAND_TABLE_COMPACT, command_table_compact, 1, 1, "TABLE",
     "Pack small files, and apply deletes",
     "No row changes, and other writers may commit meanwhile. Rows are sorted by the table's\n"
     "sort order, and the table's indexes are refreshed. The old files stay until their\n"
     "snapshots expire.\n\n"
     "  icepin table compact shop.orders --where \"day >= '2026-03-01'\" --sort-by 'ts desc'"},
    {"table erase", COMMAND_TABLE_ERASE, command_table_erase, 1, 1,
     "TABLE --where FILTER | --keys-from FILE", "Erase rows for good, with their history",
     "It rewrites the files that hold the rows, rebuilds the indexes, and removes the\n"
     "snapshots that held the rows. This cannot be undone; --dry-run shows how much history\n"
     "would be lost.\n\n"
     "It then checks the remaining files, and exits with 0 only if none holds the rows.\n"
     "Otherwise it lists what remains, and exits with 4. --format json prints an audit record,\n"
     "without the erased values.\n\n"
     "  icepin table erase shop.orders --where 'customer_id = 7' --format json"},
    {"table expire", COMMAND_TABLE_EXPIRE, command_table_expire, 1, 1, "TABLE",
     "Remove old snapshots, and delete their files",
     "Without options it follows the table's history.expire.* properties, which by default\n"
     "keep 5 days. Tagged snapshots stay, and a branch's own retention rules win. A file is\n"
     "deleted only if no remaining snapshot names it, and it is provably the table's. An AGE\n"
     "is written as 90s, 30m, 12h or 5d.\n\n"
     "  icepin table expire shop.orders --older-than 1d --keep-snapshots 10 --dry-run"},
    {"table set", COMMAND_TABLE_SET, command_change_properties, 1, SIZE_MAX, "TABLE KEY=VALUE...",
     "Set a table's properties",
     "All are set in one commit, or none. A reserved property is refused, and so is a value that\n"
     "writers would fail on. format-version=3 upgrades the table, which cannot be undone.\n\n"
     "  icepin table set shop.orders history.expire.max-snapshot-age-ms=86400000"},
    {"table unset", COMMAND_TABLE_UNSET, command_change_properties, 2, SIZE_MAX, "TABLE KEY...",
     "Remove a table's properties", "A key that is not set is no error."},
    {"table list", COMMAND_TABLE_LIST, command_table_list, 0, 1, "[NAMESPACE]",
     "List tables and datasets",
     "A dataset is a table of another format, such as Lance. Without NAMESPACE, all namespaces\n"
     "are listed."},
    {"table register", COMMAND_TABLE_REGISTER, command_table_register, 2, 2, "TABLE LOCATION",
     "Register an existing table or dataset",
     "LOCATION is a table's metadata file, or with --dataset-format a dataset's folder."},
    {"table rename", COMMAND_TABLE_RENAME, command_table_rename, 2, 2, "TABLE NEW_NAME",
     "Rename a table or a dataset", "No file moves, and a table's indexes follow it."},
    {"table drop", COMMAND_TABLE_DROP, command_table_drop, 1, 1, "TABLE",
     "Drop a table or a dataset",
     "The table's indexes are dropped too. Its own files stay, unless --purge is given. A\n"
     "purge deletes only files that are provably the table's, and says what it left."},
    {"namespace create", COMMAND_NAMESPACE_CREATE, command_namespace_create, 1, 1, "NAMESPACE",
     "Create a namespace", "Separate its levels with dots, as in shop.eu."},
    {"namespace list", COMMAND_NAMESPACE_LIST, command_namespace_list, 0, 1, "[PARENT]",
     "List namespaces", "It lists the children of PARENT, or else the top level."},
    {"namespace show", COMMAND_NAMESPACE_SHOW, command_namespace_show, 1, 1, "NAMESPACE",
     "Print a namespace's properties", "Each is a line of KEY=VALUE."},
    {"namespace set", COMMAND_NAMESPACE_SET, command_change_properties, 1, SIZE_MAX,
     "NAMESPACE KEY=VALUE...", "Set a namespace's properties",
     "The property 'location' says where its new tables go."},
    {"namespace unset", COMMAND_NAMESPACE_UNSET, command_change_properties, 2, SIZE_MAX,
     "NAMESPACE KEY...", "Remove a namespace's properties", "A key that is not set is no error."},
    {"namespace drop", COMMAND_NAMESPACE_DROP, command_namespace_drop, 1, 1, "NAMESPACE",
     "Drop a namespace", "It must be empty."},
    {"maintain", COMMAND_MAINTAIN, command_maintain, 0, SIZE_MAX, "[TABLE...]",
     "Compact tables, expire snapshots and refresh indexes, when due",
     "Snapshots expire only by each table's own history.expire.* properties, which by default\n"
     "keep 5 days. Orphan files are never deleted. If a step or a table fails, the rest still\n"
     "run, and the exit status is 1. Without TABLE, it maintains the tables that have the\n"
     "property icepin.maintain=true.\n\n"
     "  icepin maintain shop.orders shop.customers --watch 60"},
    {"serve", COMMAND_SERVE, command_serve, 0, 0, "",
     "Serve the catalog, scan plans, lookups and searches over HTTP",
     "It speaks the REST protocols of Iceberg and of Lance's namespaces, and plans scans for\n"
     "Spark and PyIceberg with the indexes. It touches no file outside the warehouse, the\n"
     "index root and --allow. It needs a warehouse or --allow, unless it is read-only and\n"
     "listens on loopback.\n\n"
     "Tokens come from the token files, or from ICEPIN_READ_TOKEN and ICEPIN_WRITE_TOKEN. To\n"
     "listen beyond loopback, the server needs a token, unless it forwards.\n\n"
     "It forwards if it has no tokens and --catalog is a REST catalog. Each caller's own\n"
     "credentials then go to that catalog, which decides on access. ICEPIN_METRICS_TOKEN may\n"
     "then guard /metrics.\n\n"
     "  icepin serve --catalog https://catalog.example.com/api --allow s3://lake\n"
     "  icepin serve --catalog sqlite:///catalog.db --tables 'shop.*'\n"
     "  curl 'http://127.0.0.1:8181/v1/namespaces/shop/tables/orders/rows?key.order_id=42'"},
    {"manual", COMMAND_MANUAL, command_manual, 0, 0, "", "Print the manual page",
     "It is written in roff, for man.\n\n"
     "  icepin manual | man -l -"},
    {"complete", COMMAND_COMPLETE, command_complete, 1, SIZE_MAX, "-- WORD...",
     "Complete the last word of a command line",
     "It prints each command, option or value that fits, and then its meaning. The\n"
     "completions for bash, zsh and fish call it, and offer files if it prints nothing.\n\n"
     "  icepin complete -- index create --in"},
    {0},
};

static const Choice groups[] = {{"index", "Build, refresh and describe indexes"},
                                {"table", "Create, change and describe tables"},
                                {"namespace", "Create, change and describe namespaces"}};

static_assert(COUNT_OF(command_table) <= MOST_CHOICES, "a command has a bit and a choice");

/* What follows the group in the command's name, or NULL if the command is not of that group. */
static const char *word_after(const Command *command, const char *group) {
    size_t size = strlen(group);
    bool is_member = strncmp(command->name, group, size) == 0 && command->name[size] == ' ';
    return is_member ? command->name + size + 1 : NULL;
}

static Choice first_word(const Command *command) {
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if (word_after(command, groups[i].word))
            return groups[i];
    return (Choice){command->name, command->summary, command};
}

Choices command_choices(const char *group) {
    Choices choices = {0};
    for (const Command *command = command_table; command->name; command++) {
        Choice choice = group ? (Choice){word_after(command, group), command->summary, command}
                              : first_word(command);
        if (choice.word && !choices_find(&choices, choice.word))
            choices.items[choices.count++] = choice;
    }
    return choices;
}

const Choice *choices_find(const Choices *choices, const char *word) {
    for (size_t i = 0; i < choices->count; i++)
        if (strcmp(word, choices->items[i].word) == 0)
            return &choices->items[i];
    return NULL;
}
