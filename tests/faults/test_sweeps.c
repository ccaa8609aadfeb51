/* Fails the nth allocation and the nth call on a file, once and lastingly, for every n.
 *
 * When it takes only some n, it runs on several threads. */
#include "faults/work.h"

#include <unistd.h>

#include "faults/disk.h"

enum { MOST_REPORTS = 5 };

typedef struct Fault {
    bool is_of_disk;
    Countdown countdown;
    DiskWatch watch;
} Fault;

static void start_fault(void *state) {
    Fault *fault = state;
    fault->watch = (DiskWatch){fault->is_of_disk ? &fault->countdown : NULL};
    heap_fail(fault->is_of_disk ? NULL : &fault->countdown);
    disk_watch(&fault->watch);
}

static bool names_its_cause(const Fault *fault, icepin_status status, const icepin_error *error) {
    if (error->status != status)
        return false;
    if (status == ICEPIN_OUTCOME_UNKNOWN)
        return true;
    return fault->is_of_disk ? status == ICEPIN_IO_ERROR
                             : status == ICEPIN_OUT_OF_MEMORY && strstr(error->message, "memory");
}

/* What is wrong, or NULL. Only a disk that keeps failing is an excuse for leaving files. */
static const char *check_files(Stage *stage, const Fault *fault, icepin_status status) {
    bool may_leave =
        status == ICEPIN_OUTCOME_UNKNOWN || (fault->is_of_disk && fault->countdown.lasts);
    if (!fault->watch.has_changed || image_has_same_files(&stage->start, stage->folder))
        return status == ICEPIN_OK ? "nothing was written" : NULL;
    if (stage->work->is_resumed) {
        stage_resume(stage);
        image_restore(&stage->start, stage->folder);
        return NULL;
    }
    State state = stage_observe(stage);
    size_t files = count_files(stage->folder, "*/shop/*");
    image_restore(&stage->start, stage->folder);
    if (state_equal(state, stage->after))
        return status == ICEPIN_OK || status == ICEPIN_OUTCOME_UNKNOWN ? NULL
                                                                       : "a failure was committed";
    if (status == ICEPIN_OK || !state_equal(state, stage->before))
        return "the state is wrong";
    return may_leave || files == stage->start_files ? NULL : "a failure left files";
}

/* A success without a warning has done all of the work. */
static const char *check_steps(Stage *stage, const Fault *fault, icepin_status status) {
    icepin_error error;
    bool is_whole = status == ICEPIN_OK && stage->warnings == 0;
    if (!fault->watch.has_changed)
        return is_whole ? "nothing was written" : NULL;
    State state = stage_observe(stage);
    bool has_rows = memcmp(&state.table, &stage->after.table, sizeof(Digest)) == 0;
    bool ends = state_equal(state, stage->after) ||
                (!is_whole && stage_run(stage, NULL, NULL, &error) == ICEPIN_OK &&
                 state_equal(stage_observe(stage), stage->after));
    image_restore(&stage->start, stage->folder);
    return !has_rows ? "the rows are wrong" : ends ? NULL : "the work did not end";
}

static const char *check_outcome(Stage *stage, const Fault *fault, icepin_status status,
                                 const icepin_error *error) {
    if (status != ICEPIN_OK && !names_its_cause(fault, status, error))
        return "the error is not that of the fault";
    if (stage->work->has_steps)
        return check_steps(stage, fault, status);
    if (!stage->work->is_query)
        return check_files(stage, fault, status);
    if (status == ICEPIN_OK && memcmp(&stage->found, &stage->answer, sizeof(Digest)) != 0)
        return "the rows are wrong";
    return fault->watch.has_changed ? "a query wrote" : NULL;
}

static void report(const Fault *fault, const char *problem, const char *outcome) {
    print_error("%s %zu failed %s, and %s: %s\n", fault->is_of_disk ? "call" : "allocation",
                fault->countdown.first, fault->countdown.lasts ? "lastingly" : "once", problem,
                outcome);
    backtrace_symbols_fd(fault->countdown.frames, fault->countdown.frame_count, STDERR_FILENO);
}

/* Returns the number of faults that it made. */
static size_t sweep(Stage *stage, bool is_of_disk, bool lasts, size_t step, size_t *failures) {
    size_t descriptors = disk_open_descriptors();
    uint64_t seed = step;
    for (size_t count = 0;; count++) {
        Fault fault = {is_of_disk, {1 + count * step + random_next(&seed) % step, lasts}};
        icepin_error error = {0};
        size_t blocks = heap_live_blocks();
        icepin_status status = stage_run(stage, start_fault, &fault, &error);
        disk_watch(NULL);
        heap_fail(NULL);
        const char *problem = heap_live_blocks() != blocks ? "memory leaked"
                              : disk_open_descriptors() != descriptors
                                  ? "a descriptor leaked"
                                  : check_outcome(stage, &fault, status, &error);
        if (problem)
            image_restore(&stage->start, stage->folder);
        if (problem && ++*failures <= MOST_REPORTS)
            report(&fault, problem, status == ICEPIN_OK ? "success" : error.message);
        if (fault.countdown.calls < fault.countdown.first)
            return count;
    }
}

static void test_every_fault(void **state) {
    Stage *stage = *state;
    size_t step = fault_step(), failures = 0, counts[2] = {0};
    stage->threads = step > 1 ? 3 : 1;
    size_t steps[] = {step * MAX(stage->work->thinning, 1), step};
    for (int kind = 0; kind < 4; kind++)
        counts[kind / 2] += sweep(stage, kind / 2, kind % 2, steps[kind / 2], &failures);
    print_message("%zu faults of memory and %zu of the disk\n", counts[0], counts[1]);
    assert_true(counts[0] > 0 && (counts[1] > 0 || step > 1));
    assert_int_equal(failures, 0);
}

int main(int argc, char **argv) {
    (void)argc;
    return stage_test_all(test_every_fault, true, argv);
}
