/* All that the command writes: results, messages and progress. Any thread may send a message.
 *
 * Text may hold names and values from a table, so whatever is formatted here has its control
 * characters escaped. */
#ifndef ICEPIN_CLI_CONSOLE_H
#define ICEPIN_CLI_CONSOLE_H

#include <icepin.h>

#include "base/bytes.h"
#include "base/error.h"

/* How a step ended, as an exit status. Whoever returns a failure has reported it. */
typedef enum Outcome {
    OUTCOME_OK = 0,
    OUTCOME_FAILED = 1,
    OUTCOME_USAGE = 2,
    OUTCOME_SCAN_LIMIT = 3,
    OUTCOME_NOT_CLEAN = 4
} Outcome;

/* The TRY of base/error.h, for an Outcome. */
#define CLI_TRY(call)                                                                              \
    do {                                                                                           \
        Outcome tried = (call);                                                                    \
        if (tried != OUTCOME_OK)                                                                   \
            return tried;                                                                          \
    } while (0)

/* Reports an error, and has the value `outcome`. */
#define CLI_FAIL(outcome, ...) (console_error(__VA_ARGS__), (outcome))

void console_open(void);
double console_elapsed_seconds(void);

/* Ends the progress line. Returns `outcome`, unless a result could not be written: that is a
 * failure, or a quiet success if the reader has closed the pipe. */
Outcome console_close(Outcome outcome);

/* Sends results to a device or a pipe, in place of standard output. */
Outcome console_redirect(const char *path);
bool console_results_go_to_terminal(void);

/* Whether a write of results has failed, so that none after it is tried. */
bool console_results_are_lost(void);

/* Writes results as they are. It is the `write` of icepin_output_options. */
icepin_status console_write(void *state, const void *data, size_t size, icepin_error *error);

/* One line of results, in which newlines are escaped too. */
PRINTF_LIKE(1, 2) void console_line(const char *format, ...);

/* Results that keep their newlines, and end with one. */
void console_text(const char *text);

/* These go to standard error. */
PRINTF_LIKE(1, 2) void console_note(const char *format, ...);
PRINTF_LIKE(1, 2) void console_error(const char *format, ...);

/* For work that is done again and again. From the first call on, an error or a warning is not sent
 * if the last round had it too. */
void console_next_round(void);

/* The callbacks of icepin_context_options. */
void console_warn(void *state, const char *message);
void console_progress(void *state, const char *activity, uint64_t done, uint64_t total);

/* Reports a failure of the library, unless a signal or a failed write has caused it. */
Outcome console_check(icepin_status status, const icepin_error *error);

/* Passes on what an allocation returned, or ends the process if that is NULL. */
void *allocated(void *block);

#endif
