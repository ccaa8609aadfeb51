/* Judging a file in the table's folders that no snapshot names, by what it holds. */
#ifndef ICEPIN_ERASE_STRAY_H
#define ICEPIN_ERASE_STRAY_H

#include "erase/erasure.h"

typedef enum Judgement {
    STRAY_HARMLESS,
    STRAY_STALE,   /* It may hold the values, and no writer can commit it any more. */
    STRAY_TAINTED, /* It holds them, and may be a running writer's. */
    STRAY_UNREADABLE
} Judgement;

/* The file was listed before the erasure's table was loaded, and that table has been reviewed. */
MUST_CHECK icepin_status stray_judge(Erasure *erasure, const char *path, Judgement *out,
                                     icepin_error *error);

#endif
