/* src/compact rewrites a table's files into fewer and cleaner ones. This header chooses the files,
 * and compact.c has src/change rewrite them, a group at a time. */
#ifndef ICEPIN_COMPACT_CHOICE_H
#define ICEPIN_COMPACT_CHOICE_H

#include "scan/plan.h"

typedef enum Eagerness {
    CHOOSE_DUE,    /* Files whose rewriting repays itself. */
    CHOOSE_UNTIDY, /* All that have deletes, or are small and not alone in their partition. */
    CHOOSE_ALL
} Eagerness;

typedef struct ChoiceRules {
    const TableMetadata *metadata;
    Eagerness eagerness;
    bool keeps_partitions_whole; /* No partition is divided between groups. */
} ChoiceRules;

/* The files of one commit. Those of a partition follow each other, the oldest first. */
typedef struct FileGroup {
    const Task *const *tasks;
    size_t count;
} FileGroup;

typedef struct FileGroups {
    FileGroup *items;
    size_t count;
    size_t unreadable_count; /* Of the files that were passed over, for their format. */
} FileGroups;

MUST_CHECK icepin_status compaction_choose(const FilePlan *plan, ChoiceRules rules, Arena *arena,
                                           FileGroups *out, icepin_error *error);

#endif
