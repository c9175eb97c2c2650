// Runs one timer. It is linked with -static, where the linker warns of calls such as dlopen.

#include <unistd.h>

#include <belfry/timer_service.hpp>

int main() {
  alarm(60);
  bool ran = false;
  belfry::TimerService timers;
  timers.post([&] { ran = true; });
  timers.stop(belfry::Stop::run_due);
  return ran ? 0 : 1;
}
