/* Keeps a context to the files that it is allowed. Every path passes here on its way to storage. */
#ifndef ICEPIN_STORAGE_CONFINE_H
#define ICEPIN_STORAGE_CONFINE_H

#include "base/context.h"

/* It allocates nothing, and its answer does not tell whether a file outside exists. */
MUST_CHECK icepin_status confine_check(const icepin_context *context, const char *path,
                                       icepin_error *error);

/* For a file that is written or deleted. That changes the folder which holds its name, wherever a
 * link of that name leads. */
MUST_CHECK icepin_status confine_check_change(const icepin_context *context, const char *path,
                                              icepin_error *error);

#endif
