// With BELFRY_MISUSE, each line that ends in a comment must give one error, which has those words.
// Without it the file compiles, so those lines are the only cause.

#include <belfry/belfry.hpp>
#include <chrono>

#pragma GCC diagnostic error "-Wunused-result"

void use(belfry::Scheduler& timers) {
  const std::chrono::seconds delay(1);
  timers.post([] {});
#ifdef BELFRY_MISUSE
  const std::chrono::file_clock::time_point foreign;
  const belfry::Schedule later = timers.after(delay);
  timers.post([] { return 1; });                          // belfry: a callback must return void
  timers.run_after(delay, [](int) {});                    // belfry: a callback must return void
  timers.run_every(delay, 42);                            // belfry: a callback must return void
  timers.post([](belfry::Tick&&) {});                     // belfry: a callback must return void
  later.run([](int) {}, "text");                          // belfry: a callback must return void
  later.try_run([](int&&) {}, 1);                         // belfry: a callback must return void
  later.run([](belfry::Tick&, int) {}, 1);                // belfry: a callback must return void
  timers.run_at(foreign, [] {});                          // belfry: the clock must be
  static_cast<void>(later.make_timer([] { return 1; }));  // belfry: a callback must return void
  static_cast<void>(timers.make_timer([](char) {}));      // belfry: a callback must return void
  later.make_timer([] {});                                // ignoring return
  timers.make_timer([] {});                               // ignoring return
  later.run_scoped([] {});                                // ignoring return
  later.label("unused");                                  // ignoring return
#endif
  timers.after(delay).run([](int /*argument*/, belfry::Tick& /*tick*/) {}, 1);
}
