/* Streams a whole table, dropping each batch, and prints its rows and the peak resident bytes. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common.h"

/* getrusage would count the peak of the process that started this one. */
static uint64_t peak_bytes(void) {
    static const char label[] = "VmHWM:";
    char line[256];
    uint64_t kibibytes = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, label, strlen(label)) == 0)
            kibibytes = strtoull(line + strlen(label), NULL, 10);
    if (!status || fclose(status) != 0 || kibibytes == 0)
        die("cannot read the peak of memory from /proc/self/status");
    return 1024 * kibibytes;
}

int main(int count, char **arguments) {
    icepin_scan_options options = ICEPIN_SCAN_OPTIONS_INIT;
    options.string_views = count == 5 && strcmp(arguments[4], "views") == 0;
    if (count != 4 && !options.string_views)
        die("usage: stream CATALOG_URI TABLE THREADS [views]");
    icepin_error error;
    icepin_table *table = open_table(arguments[1], arguments[2], strtoul(arguments[3], NULL, 10));
    icepin_scan *scan;
    struct ArrowArrayStream stream;
    MUST(icepin_scan_open(table, &options, &scan, &error));
    MUST(icepin_scan_stream(scan, &stream, &error));
    int64_t rows = 0;
    for (struct ArrowArray batch;; batch.release(&batch)) {
        if (stream.get_next(&stream, &batch) != 0)
            die("%s", stream.get_last_error(&stream));
        if (!batch.release)
            break;
        rows += batch.length;
    }
    stream.release(&stream);
    icepin_scan_close(scan);
    icepin_table_close(table);
    printf("%" PRId64 " %" PRIu64 "\n", rows, peak_bytes());
    return 0;
}
