/* Belfry from C99: a timeout on a service's threads, and a ticker in a poll loop.
 *
 *   cc -std=c99 c_timers.c $(pkg-config --cflags --libs belfry) */
#include <belfry/belfry.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const int64_t millisecond = 1000000;

static void check(int result, const char* call) {
  if (result >= 0) return;
  fprintf(stderr, "%s: %s\n", call, strerror(-result)); /* NOLINT(concurrency-mt-unsafe) */
  abort();
}

struct Request {
  int number;
};

static void time_out(void* arg) {
  printf("request %d timed out\n", ((struct Request*)arg)->number);
}

/* Called once, however the timer ends, so the timer can own its request. */
static void free_request(void* arg) {
  printf("request %d is freed\n", ((struct Request*)arg)->number);
  free(arg);
}

static belfry_id start_request(belfry_timers* timers, int number) {
  belfry_id timeout = 0;
  struct Request* request = malloc(sizeof *request);
  if (request == NULL) abort();
  request->number = number;
  const int result =
      belfry_run_after(timers, 600000 * millisecond, time_out, free_request, request, &timeout);
  if (result < 0) free(request); /* a failed add does not release */
  check(result, "belfry_run_after");
  return timeout;
}

static void use_a_service(void) {
  belfry_timers* timers = NULL;
  check(belfry_service_new(-1, &timers), "belfry_service_new");
  const belfry_id first = start_request(timers, 1);
  start_request(timers, 2);
  if (belfry_cancel(timers, first) == BELFRY_CANCELLED) puts("request 1 was answered in time");
  belfry_free(timers);
}

struct Ticker {
  belfry_timers* loop;
  belfry_id id; /* written before the first tick */
  int ticks;
};

static void tick(void* arg) {
  struct Ticker* ticker = arg;
  printf("tick %d\n", ++ticker->ticks);
  if (ticker->ticks == 3) belfry_cancel(ticker->loop, ticker->id);
}

static void use_a_loop(void) {
  struct Ticker ticker = {NULL, 0, 0};
  check(belfry_loop_new(&ticker.loop), "belfry_loop_new");
  check(belfry_run_every(ticker.loop, 5 * millisecond, tick, NULL, &ticker, &ticker.id),
        "belfry_run_every");
  struct pollfd watch = {belfry_loop_fd(ticker.loop), POLLIN, 0}; /* your sockets go beside it */
  while (ticker.ticks < 3) {
    if (poll(&watch, 1, -1) == 1) belfry_loop_run_due(ticker.loop, SIZE_MAX);
  }
  belfry_free(ticker.loop);
}

int main(void) {
  use_a_service();
  use_a_loop();
  return 0;
}

// Output:
// request 1 is freed
// request 1 was answered in time
// request 2 is freed
// tick 1
// tick 2
// tick 3
