/* Belfry's C interface, for C99 and C++11 or later. It needs no other header of Belfry's.
 *
 * Any thread may call any function, also from a callback, unless it says otherwise; a signal
 * handler may not. No exception crosses the interface. An int result is 0 or a negative errno:
 *
 *   -EINVAL     a null pointer or a bad number
 *   -ENOMEM     no memory
 *   -EAGAIN     the limit on timers, or on threads, is reached
 *   -ECANCELED  the scheduler is stopped
 *
 * or the system's own, such as -EMFILE. Times are nanoseconds on CLOCK_MONOTONIC, and INT64_MAX
 * means never. No callback starts before its deadline. */
#ifndef BELFRY_BELFRY_H
#define BELFRY_BELFRY_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** A scheduler: a service, which has threads of its own, or a loop, which has none. */
typedef struct belfry_timers belfry_timers;

/** Names one timer, for the scheduler that gave it. An old id never reaches a later timer, and 0
 * names none. */
typedef uint64_t belfry_id;

/** Owns a timer that can be armed any number of times: see belfry_timer_new. */
typedef struct belfry_timer belfry_timer;

typedef void belfry_fn(void* arg);

/** What a cancel found. belfry_timer_disarm gives these its own meanings. */
typedef enum {
  BELFRY_CANCELLED, /**< No run is in progress and none will start. `release` has been called. */
  BELFRY_RUNNING,   /**< A run is in progress, and it is the last. */
  BELFRY_GONE       /**< The timer had ended, or the id or the handle names nothing. */
} belfry_cancel_result;

/** Starts a timer thread and `workers` threads that run callbacks: -1 for the default, or 0 to run
 * them on the timer thread. On failure `*out` is NULL. */
int belfry_service_new(int workers, belfry_timers** out);

/** Makes a scheduler for your own event loop: see belfry_loop_fd. On failure `*out` is NULL. */
int belfry_loop_new(belfry_timers** out);

/** Cancels what is pending, waits for running callbacks, and frees the handle. NULL is fine.
 * Callbacks may use the handle until this returns; their adds give -ECANCELED. A callback may call
 * it too, and it then does not wait. */
void belfry_free(belfry_timers* timers);

/** Calls `run(arg)` once, after the delay; one of zero or less is due now.
 *
 * `release` may be NULL. It is called with `arg` once, when the timer ends, run or not, and is not
 * called if the add fails. `out` may be NULL. The id is written there before the timer can run, or
 * 0 if the add fails. */
int belfry_run_after(belfry_timers* timers, int64_t delay_ns, belfry_fn* run, belfry_fn* release,
                     void* arg, belfry_id* out);

/** As belfry_run_after, but each period, which must be above zero. Runs never overlap, and after a
 * delay one run stands for all that were missed. */
int belfry_run_every(belfry_timers* timers, int64_t period_ns, belfry_fn* run, belfry_fn* release,
                     void* arg, belfry_id* out);

/** Ends the timer, or makes the run in progress its last. It never waits. */
belfry_cancel_result belfry_cancel(belfry_timers* timers, belfry_id id);

/** As belfry_cancel, but returns only when no run is in progress and `release` has returned. It
 * does not wait when that timer's own callback calls it. It deadlocks under a lock that the
 * callback takes. */
belfry_cancel_result belfry_cancel_and_wait(belfry_timers* timers, belfry_id id);

/** Moves the next run to `delay_ns` from now. False if no run is ahead. */
bool belfry_reset(belfry_timers* timers, belfry_id id, int64_t delay_ns);

/** Moves the next run to one period from now, or to the delay that a one-shot was added with. False
 * if no run is ahead. */
bool belfry_refresh(belfry_timers* timers, belfry_id id);

/** Makes an idle timer, which calls `run(arg)` when its deadline comes. Arming it again replaces
 * that deadline.
 *
 * `release` may be NULL. It is called with `arg` once, when belfry_timer_free or belfry_free ends
 * the timer, and is not called if this fails. `*out` is written before `run` or `release` can be
 * called, and is NULL on failure. */
int belfry_timer_new(belfry_timers* timers, belfry_fn* run, belfry_fn* release, void* arg,
                     belfry_timer** out);

/** Sets the next run to `delay_ns` from now, in place of any run that is ahead. During a run it
 * sets the one after, and the two do not overlap. The run never starts inside this call, and sees
 * what this thread did before it. False for NULL, and once the scheduler is stopped. */
bool belfry_timer_arm(belfry_timer* timer, int64_t delay_ns);

/** Takes away the run that is ahead. It never waits, and does not call `release`. The result is
 * BELFRY_RUNNING if a run is in progress, or else BELFRY_CANCELLED if one was ahead, or else
 * BELFRY_GONE. The timer can be armed again in each case. */
belfry_cancel_result belfry_timer_disarm(belfry_timer* timer);

/** Ends the timer as belfry_cancel_and_wait does, and frees the handle. Call it before or after
 * belfry_free, or from the timer's own callback. NULL is fine. */
void belfry_timer_free(belfry_timer* timer);

/** A descriptor that is readable when belfry_loop_run_due should be called. Poll it; never read or
 * close it. -EINVAL for a service. */
int belfry_loop_fd(belfry_timers* timers);

/** Runs up to `max` of the timers that are due, and gives the number of runs: 0 for a service. One
 * thread at a time may call it. */
size_t belfry_loop_run_due(belfry_timers* timers, size_t max);

/** The milliseconds until belfry_loop_run_due should be called, rounded up, for poll or epoll_wait.
 * It is -1 if no run is ahead, and for a service or NULL. Only belfry_loop_fd notices what another
 * thread adds during the wait. One thread at a time may call this and belfry_loop_run_due. */
int belfry_loop_timeout_ms(belfry_timers* timers);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
