/* Proofs that the rows which a part left out of a data file are still deleted.
 *
 * An upsert replaces the marks of each data file that it touches. Only reading the new marks shows
 * that they hold the old ones, since a rollback replaces marks too. Every query would read them,
 * for all such files, wherever its own rows lie. So a refresh stores what it has found in the
 * index's metadata.
 *
 * A proof is a digest of the coverage file, the data file and the delete files. None of those ever
 * changes, so a proof holds in any snapshot and on any branch in which its digest comes up. One
 * that is lost or damaged only costs the reading. */
#ifndef ICEPIN_INDEX_PROOFS_H
#define ICEPIN_INDEX_PROOFS_H

#include "scan/task.h"

typedef struct Proofs {
    Slice stored;  /* In ascending order, each as 16 hex digits. */
    Buffer *found; /* NULL, or it gets each proof that is recalled or added, as a uint64_t. */
} Proofs;

/* Where marks are enough, the proof outlasts the equality deletes that come later. */
typedef enum ProofKind { PROVEN_BY_MARKS, PROVEN_BY_ALL_DELETES } ProofKind;

uint64_t proof_of(const char *coverage_location, const Task *task, ProofKind kind);

/* Whether the proof is stored. */
bool proofs_recall(Proofs proofs, uint64_t proof);
void proofs_add(Proofs proofs, uint64_t proof);

/* Whether any was found that is not stored. */
bool proofs_have_grown(Proofs proofs);

/* Gives those that were found the form in which they are stored. */
MUST_CHECK icepin_status proofs_format(Proofs proofs, Arena *arena, const char **out,
                                       icepin_error *error);

#endif
