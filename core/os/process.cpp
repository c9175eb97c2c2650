#include "os/process.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include "os/calls.hpp"

// Weak, so that nobody has to link libdl before glibc 2.34. Whoever can call dlclose has it loaded.
#pragma weak dladdr
#pragma weak dlsym

namespace belfry::detail::os {

/// The linker's name for the start of the program or shared object that it is making.
[[gnu::weak, gnu::visibility("hidden")]] extern const ElfW(Ehdr) own_elf_header asm("__ehdr_start");

namespace {

constinit std::atomic<unsigned> fork_count{0};

void count_fork() noexcept { fork_count.fetch_add(1, std::memory_order_relaxed); }

bool in_main_program() noexcept {
  const auto start = reinterpret_cast<std::uintptr_t>(&own_elf_header);
  return start != 0 && start + own_elf_header.e_phoff == getauxval(AT_PHDR);
}

/// Makes dlclose leave in place the shared object that holds this copy of Belfry. Exiting threads
/// come back to its code, and so does another copy's scheduler that it has added timers to.
///
/// It runs as the object is loaded, with the earliest priority that is not reserved. A first use
/// would be too late if it came from a static destructor, inside dlclose. It would also take the
/// loader's lock, whose holder may be a static constructor that waits for this thread.
[[gnu::constructor(101)]] void keep_library_loaded() noexcept {
  if (in_main_program() || &dladdr == nullptr || &dlsym == nullptr) return;
  const NoCancellation no_cancellation;
  // Looked up, because the linker warns of any mention of dlopen in a static program.
  auto* const reopen = reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_DEFAULT, "dlopen"));
  Dl_info object{};
  if (reopen == nullptr || dladdr(&fork_count, &object) == 0) return;
  reopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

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
