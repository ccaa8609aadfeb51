/* The residual is the filter that a client is to apply to a file's rows. It is the request's own,
 * except for the two libraries:
 *
 * Java's skips row groups by it, even for a caller that has asked for all rows of the files that
 * match, as Spark does to rewrite them. Those rows would be lost. So where a request may be a
 * write, each column is wrapped in the identity transform. That means the same for each row, and no
 * reader skips by it.
 *
 * Each task repeats the residual, and Java parses it each time. Spark, which uses it only to skip
 * row groups, is spared a long one in a plan of many files.
 *
 * PyIceberg applies its own filter, and only looks whether the residual is true. */
#ifndef ICEPIN_ENGINE_RESIDUAL_H
#define ICEPIN_ENGINE_RESIDUAL_H

#include "engine/request.h"

MUST_CHECK icepin_status residual_make(const ScanRequest *request, size_t file_count, Arena *arena,
                                       const char **out, icepin_error *error);

#endif
