#include "os/process.hpp"

#include <dlfcn.h>
#include <link.h>
#include <linux/membarrier.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include "os/syscalls.hpp"
#include "time/scramble.hpp"

// Weak, so that nobody has to link libdl before glibc 2.34. Whoever can call dlclose has it loaded.
#pragma weak dladdr
#pragma weak dlsym

namespace belfry::detail::os {

/// The linker's name for the start of the program or shared object that it is making.
[[gnu::weak, gnu::visibility("hidden")]] extern const ElfW(Ehdr) own_elf_header asm("__ehdr_start");

namespace {

struct Abandoned {
  std::shared_ptr<void> object;
  Abandoned* next = nullptr;
};

constinit std::atomic<Abandoned*> all_abandoned{nullptr};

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
  if (reopen == nullptr || dladdr(&all_abandoned, &object) == 0) return;
  reopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

/// The kernel registers a process for membarrier in microseconds if it has one thread, and in 10 ms
/// or so if it has more. So that is done as the library is loaded, and never in a call. A forked
/// child inherits it. If it is refused, fence_all_threads has another way.
[[gnu::constructor(101)]] void register_for_fences() noexcept {
  const int error = errno;  // a program starts with zero there
  syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
  errno = error;
}

}  // namespace

void abandon(std::shared_ptr<void> object) noexcept {
  alignas(Abandoned) std::array<std::byte, sizeof(Abandoned)> never_destroyed{};
  if (auto* entry = new (std::nothrow) Abandoned{object}) {
    entry->next = all_abandoned.exchange(entry);
  } else {
    new (never_destroyed.data()) Abandoned{std::move(object)};
  }
}

// A sandbox may refuse getrandom, and early in a boot it may have nothing to give. The time and the
// process's id are enough to keep the jitter of two processes apart.
std::uint64_t random_seed() noexcept {
  constexpr unsigned without_blocking = 1;  // GRND_NONBLOCK, which older C libraries lack
  std::uint64_t seed = 0;
  if (syscall(SYS_getrandom, &seed, sizeof seed, without_blocking) == sizeof seed) return seed;
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return scramble(static_cast<std::uint64_t>(now)) + static_cast<std::uint64_t>(getpid());
}

}  // namespace belfry::detail::os
