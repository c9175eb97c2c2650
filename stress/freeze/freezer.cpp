#include "freeze/freezer.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>

#include "seam/step.hpp"

namespace stress {
namespace {

constexpr int freeze_signal = SIGUSR1;

std::atomic<Call> current_call{Call::none};
std::atomic<Call> frozen_in{Call::none};
std::atomic<bool> signalled{false};
thread_local unsigned steps_until_signal = 0;

// On Linux, waiting on an atomic is a futex, which a handler may use.
void freeze(int /*signal*/) {
  const int error = errno;
  if (const Call call = current_call; call != Call::none) {
    frozen_in = call;
    frozen_in.notify_all();
    frozen_in.wait(call);
  }
  signalled = true;
  errno = error;
}

}  // namespace

void between_steps() noexcept {
  if (steps_until_signal == 0) return;
  if (--steps_until_signal == 0) raise(freeze_signal);
}

Freezer::Freezer() : timer_(freeze_signal) { std::signal(freeze_signal, freeze); }

void Freezer::arm(Random& random) {
  signalled = false;
  if (random.one_in(2)) {
    steps_until_signal = 1 + random.below(random.pick({30U, 120U}));
  } else {
    timer_.start(std::chrono::microseconds{1} + random.up_to(std::chrono::microseconds{30}));
  }
}

bool Freezer::fired() noexcept { return signalled; }

void Freezer::mark(Call call) noexcept { current_call = call; }

Call Freezer::wait_until_frozen() noexcept {
  frozen_in.wait(Call::none);
  return frozen_in;
}

void Freezer::thaw() noexcept {
  frozen_in = Call::none;
  frozen_in.notify_all();
}

}  // namespace stress
