// A program that is not yet on C++20, and so uses the C interface.
#include <belfry/belfry.h>

#include <cstdio>
#include <future>
#include <memory>

static_assert(__cplusplus == 201703L);

int main() {
  std::promise<void> ran;
  belfry_timers* service = nullptr;
  if (belfry_service_new(1, &service) != 0) return 1;
  const std::unique_ptr<belfry_timers, decltype(&belfry_free)> owner(service, belfry_free);

  const auto run = [](void* promise) { static_cast<std::promise<void>*>(promise)->set_value(); };
  belfry_id id = 0;
  if (belfry_run_after(service, 1'000'000, run, nullptr, &ran, &id) != 0) return 1;
  ran.get_future().wait();
  belfry_cancel_and_wait(service, id);
  if (belfry_cancel(service, id) != BELFRY_GONE) return 1;
  std::puts("belfry ran a timer for C++17");
}
