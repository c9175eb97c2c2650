#pragma once

#include <pthread.h>

namespace belfry::detail::os {

/// While it lives, a pthread_cancel of this thread stays pending. Acting on one would unwind
/// through noexcept code, so every system call that is a cancellation point is made under this.
/// It must end on the thread that made it.
class NoCancellation {
 public:
  NoCancellation() noexcept { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;
  ~NoCancellation() { pthread_setcancelstate(before_, &before_); }

 private:
  int before_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace belfry::detail::os
