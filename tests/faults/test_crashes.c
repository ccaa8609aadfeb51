/* Kills the process at each call that changes or syncs a file, and just after the work has
 * succeeded. With a power cut, what was not synced is gone too. */
#include "faults/work.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults/disk.h"

/* The folders whose names reach the disk early, for image_drift. */
typedef enum Crash {
    KILL,
    CUT_WITH_NO_NAMES,
    CUT_WITH_ALL_NAMES,
    CUT_WITH_SOME,
    CRASH_COUNT
} Crash;

/* The victim's. */
static struct {
    Stage *stage;
    Crash crash;
    Image durable;
    Countdown countdown;
    DiskWatch watch;
} victim;

static void note_sync(int descriptor) {
    image_sync(&victim.durable, descriptor);
}

static void cut_power(void) {
    uint64_t seed = victim.countdown.first;
    if (victim.crash == KILL)
        return;
    if (victim.crash != CUT_WITH_NO_NAMES)
        image_drift(&victim.durable,
                    victim.crash == CUT_WITH_ALL_NAMES ? UINT64_MAX : random_next(&seed));
    image_restore(&victim.durable, victim.stage->folder);
}

static void die(void) {
    cut_power();
    (void)raise(SIGKILL);
}

static void start_watch(void *state) {
    (void)state;
    victim.watch = (DiskWatch){&victim.countdown, die, note_sync, .ignores_reads = true};
    disk_watch(&victim.watch);
}

/* Returns whether the work had succeeded. */
static bool crash_at(Stage *stage, Crash crash, size_t call) {
    icepin_error error;
    int status;
    pid_t child = fork();
    if (child == 0) {
        victim.stage = stage;
        victim.crash = crash;
        victim.countdown.first = call;
        image_take(&victim.durable, stage->folder);
        icepin_status outcome = stage_run(stage, start_watch, NULL, &error);
        disk_watch(NULL);
        cut_power();
        _exit((int)outcome);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status) ? WEXITSTATUS(status) == ICEPIN_OK : WTERMSIG(status) == SIGKILL);
    return WIFEXITED(status);
}

static size_t count_index_files(const Stage *stage) {
    return count_files(stage->folder, "*/_index/*") -
           count_files(stage->folder, "*/_index/*/metadata/*");
}

/* The work is done again if it was lost. */
static void recover(Stage *stage, bool had_succeeded) {
    icepin_error error;
    if (stage->work->is_resumed)
        stage_resume(stage);
    State state = stage_observe(stage);
    if (!state_equal(state, stage->after)) {
        assert_false(had_succeeded);
        assert_true(stage->work->has_steps || state_equal(state, stage->before));
        assert_ok(stage_run(stage, NULL, NULL, &error));
    }
    stage_expire(stage);
}

/* Of an index, only a whole build that was killed within its commit may stay, with a warning. */
static void test_every_crash(void **state) {
    Stage *stage = *state;
    size_t crashes = 0, first_files = count_index_files(stage);
    recover(stage, false);
    size_t last_files = count_index_files(stage);
    for (Crash crash = KILL; crash < CRASH_COUNT; crash++) {
        bool had_succeeded = false;
        for (size_t call = 1 + 9 * crash % fault_step(); !had_succeeded;
             call += fault_step(), crashes++) {
            image_restore(&stage->start, stage->folder);
            had_succeeded = crash_at(stage, crash, call);
            recover(stage, had_succeeded);
            size_t left = count_index_files(stage) - last_files;
            assert_true(left == 0 || (left == last_files - first_files && stage->warnings > 0));
            assert_true(state_equal(stage_observe(stage), stage->after));
        }
    }
    print_message("%zu crashes\n", crashes);
}

int main(int argc, char **argv) {
    (void)argc;
    return stage_test_all(test_every_crash, false, argv);
}
