// A TimerLoop inside a plain epoll loop. Every callback runs on the loop's thread, so the loop's
// state needs no lock, whichever thread added the timer.
#include <sys/epoll.h>
#include <unistd.h>

#include <belfry/belfry.hpp>
#include <cstdio>
#include <thread>

using namespace std::chrono_literals;

int main() {
  belfry::TimerLoop timers;
  const int epoll = epoll_create1(EPOLL_CLOEXEC);
  epoll_event watch{EPOLLIN, {.fd = timers.fd()}};
  if (epoll_ctl(epoll, EPOLL_CTL_ADD, timers.fd(), &watch) != 0) {
    std::perror("epoll");
    return 1;
  }

  bool done = false;
  std::jthread helper;
  timers.every(10ms).at_most(3).run([&](belfry::Tick& tick) {
    std::printf("tick %d\n", static_cast<int>(tick.count()));
    if (tick.count() < 3) return;
    helper = std::jthread([&] {
      timers.post([&] {  // wakes the loop through fd()
        std::puts("posted by another thread, run on the loop");
        done = true;
      });
    });
  });

  while (!done) {
    epoll_event event{};
    if (epoll_wait(epoll, &event, 1, -1) != 1) continue;
    if (event.data.fd == timers.fd()) timers.run_due();  // your sockets are the other branches
  }
  close(epoll);
}

// Output:
// tick 1
// tick 2
// tick 3
// posted by another thread, run on the loop
