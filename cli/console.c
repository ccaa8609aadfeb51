#include "console.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/escape.h"
#include "repeats.h"
#include "signals.h"

#define ERASE_LINE "\r\033[K"

static const double FIRST_PROGRESS_SECONDS = 1, NEXT_PROGRESS_SECONDS = 0.1;

static struct {
    double start;
    int results;
    const char *results_name;
    bool results_go_to_terminal;
    int write_error; /* The errno of the first write of results that failed. */

    pthread_mutex_t mutex; /* Guards standard error, and what follows. */
    bool shows_progress;
    bool progress_is_on_screen;
    double next_progress;
    Repeats repeats;
} console = {.results = STDOUT_FILENO,
             .results_name = "standard output",
             .mutex = PTHREAD_MUTEX_INITIALIZER};

void console_open(void) {
    /* A closed standard descriptor would go to the next file opened, and our text into that. */
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            _Exit(OUTCOME_FAILED);
    console.start = clock_seconds();
    console.results_go_to_terminal = isatty(STDOUT_FILENO);
    console.shows_progress = isatty(STDERR_FILENO);
    console.next_progress = FIRST_PROGRESS_SECONDS;
}

double console_elapsed_seconds(void) {
    return clock_seconds() - console.start;
}

/* Returns an errno, or 0. Once a signal has come, it does not wait again for a slow reader. */
static int write_all(int descriptor, const char *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, data + done, size - done);
        if (written < 0 && errno == EAGAIN) /* Some callers hand over a pipe that does not block. */
            poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, -1);
        else if (written < 0 && errno != EINTR)
            return errno;
        done += written < 0 ? 0 : (size_t)written;
        if (done < size && signals_caught(NULL))
            return EINTR;
    }
    return 0;
}

static void erase_progress(void) {
    if (console.progress_is_on_screen)
        write_all(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE));
    console.progress_is_on_screen = false;
}

static void end_progress(void) {
    pthread_mutex_lock(&console.mutex);
    erase_progress();
    console.shows_progress = false;
    pthread_mutex_unlock(&console.mutex);
}

void console_progress(void *state, const char *activity, uint64_t done, uint64_t total) {
    (void)state;
    if (pthread_mutex_trylock(&console.mutex) != 0)
        return;
    if (console.shows_progress && console_elapsed_seconds() >= console.next_progress) {
        if (total > 0)
            dprintf(STDERR_FILENO, ERASE_LINE "%.60s: %.0f%%", activity,
                    100 * (double)done / (double)total);
        else
            dprintf(STDERR_FILENO, ERASE_LINE "%.60s: %.0f", activity, (double)done);
        console.progress_is_on_screen = true;
        console.next_progress = console_elapsed_seconds() + NEXT_PROGRESS_SECONDS;
    }
    pthread_mutex_unlock(&console.mutex);
}

Outcome console_redirect(const char *path) {
    console.results = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    if (console.results < 0)
        return CLI_FAIL(OUTCOME_FAILED, "cannot write to %s: %s", path, strerror(errno));
    console.results_name = path;
    console.results_go_to_terminal = isatty(console.results);
    return OUTCOME_OK;
}

bool console_results_go_to_terminal(void) {
    return console.results_go_to_terminal;
}

bool console_results_are_lost(void) {
    return console.write_error != 0;
}

icepin_status console_write(void *state, const void *data, size_t size, icepin_error *error) {
    (void)state;
    if (console.results_go_to_terminal)
        end_progress();
    if (!console.write_error)
        console.write_error = signals_caught(NULL) ? EINTR : write_all(console.results, data, size);
    if (console.write_error && error)
        *error = (icepin_error){ICEPIN_IO_ERROR, "cannot write the results"};
    return console.write_error ? ICEPIN_IO_ERROR : ICEPIN_OK;
}

/* The caller frees it. */
PRINTF_LIKE(3, 0)
static char *format_line(const char *prefix, bool keep_newlines, const char *format,
                         va_list arguments) {
    char *text;
    text = allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
    Buffer line = {&system_allocator};
    buffer_put_text(&line, prefix);
    escape_put_message(slice_of(text), keep_newlines, &line);
    buffer_put(&line, "\n", sizeof "\n");
    free(text);
    return allocated(line.failed ? NULL : line.data);
}

void console_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *line = format_line("", false, format, arguments);
    va_end(arguments);
    console_write(NULL, line, strlen(line), NULL);
    free(line);
}

void console_text(const char *text) {
    while (*text) {
        size_t size = strcspn(text, "\n");
        console_line("%.*s", (int)size, text);
        text += size + (text[size] == '\n');
    }
}

PRINTF_LIKE(2, 0)
static void send_message(const char *prefix, const char *format, va_list arguments) {
    char *line = format_line(prefix, true, format, arguments);
    pthread_mutex_lock(&console.mutex);
    if (!*prefix || repeats_is_new(&console.repeats, line)) {
        erase_progress();
        write_all(STDERR_FILENO, line, strlen(line));
    }
    pthread_mutex_unlock(&console.mutex);
    free(line);
}

void console_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    send_message("", format, arguments);
    va_end(arguments);
}

void console_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    send_message("icepin: ", format, arguments);
    va_end(arguments);
}

void console_next_round(void) {
    pthread_mutex_lock(&console.mutex);
    repeats_next_round(&console.repeats);
    pthread_mutex_unlock(&console.mutex);
}

void console_warn(void *state, const char *message) {
    (void)state;
    console_error("warning: %s", message);
}

Outcome console_check(icepin_status status, const icepin_error *error) {
    if (status == ICEPIN_OK)
        return OUTCOME_OK;
    if (!console.write_error && !(status == ICEPIN_CANCELLED && signals_caught(NULL)))
        console_error("%s", error->message);
    return status == ICEPIN_SCAN_LIMIT ? OUTCOME_SCAN_LIMIT : OUTCOME_FAILED;
}

Outcome console_close(Outcome outcome) {
    end_progress();
    repeats_free(&console.repeats);
    if (!console.write_error || console.write_error == EINTR)
        return outcome;
    if (console.write_error == EPIPE)
        return OUTCOME_OK;
    return CLI_FAIL(OUTCOME_FAILED, "cannot write to %s: %s", console.results_name,
                    strerror(console.write_error));
}

void *allocated(void *block) {
    static const char message[] = "icepin: out of memory\n";
    if (block)
        return block;
    write_all(STDERR_FILENO, message, strlen(message));
    _Exit(OUTCOME_FAILED);
}
