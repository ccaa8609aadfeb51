#include "watch.h"

#include "signals.h"

Outcome watch_run(double seconds, Outcome (*round)(void *state), void *state, const char *activity,
                  const char *subject) {
    Outcome last = OUTCOME_OK;
    while (!signals_caught(NULL)) {
        double next = console_elapsed_seconds() + seconds;
        console_next_round();
        Outcome outcome = round(state);
        if (console_results_are_lost() || signals_caught(NULL))
            break;
        if (outcome == OUTCOME_OK && last != OUTCOME_OK)
            console_note("%s %s works again.", activity, subject);
        last = outcome;
        double left = next - console_elapsed_seconds();
        signals_wait(MAX(left, 0));
    }
    signals_forget();
    return last;
}
