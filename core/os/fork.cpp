#include "os/fork.hpp"

#include <pthread.h>

#include <array>
#include <cstddef>
#include <new>
#include <utility>

#include "os/error.hpp"

namespace belfry::detail::os {
namespace {

constinit std::atomic<unsigned> fork_count{0};

void count_fork() noexcept { fork_count.fetch_add(1, std::memory_order_relaxed); }

struct Abandoned {
  std::shared_ptr<void> object;
  Abandoned* next = nullptr;
};

}  // namespace

Birthplace::Birthplace()
    : forks_(&fork_count), forks_at_birth_(fork_count.load(std::memory_order_relaxed)) {
  // Threads that race here may each register a handler, which only counts a fork twice. A guarded
  // static would do worse: a fork could catch its guard locked.
  static constinit std::atomic<bool> watching{false};
  if (watching) return;
  check(pthread_atfork(nullptr, nullptr, count_fork), "pthread_atfork");
  watching = true;
}

void abandon(std::shared_ptr<void> object) noexcept {
  static constinit std::atomic<Abandoned*> all{nullptr};
  alignas(Abandoned) std::array<std::byte, sizeof(Abandoned)> never_destroyed{};
  if (auto* entry = new (std::nothrow) Abandoned{object}) {
    entry->next = all.exchange(entry);
  } else {
    new (never_destroyed.data()) Abandoned{std::move(object)};
  }
}

}  // namespace belfry::detail::os
