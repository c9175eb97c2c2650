#include "os/library.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <atomic>
#include <cstdint>

#include "os/cancellation.hpp"

// Weak, so that nobody has to link libdl before glibc 2.34. Whoever can call dlclose has it loaded.
#pragma weak dladdr
#pragma weak dlsym

namespace belfry::detail::os {

/// The linker's name for the start of the program or shared object that it is making.
[[gnu::weak, gnu::visibility("hidden")]] extern const ElfW(Ehdr) own_elf_header asm("__ehdr_start");

namespace {

bool in_main_program() noexcept {
  const auto start = reinterpret_cast<std::uintptr_t>(&own_elf_header);
  return start != 0 && start + own_elf_header.e_phoff == getauxval(AT_PHDR);
}

void pin_object_at(const void* address) noexcept {
  if (&dladdr == nullptr || &dlsym == nullptr) return;
  const NoCancellation no_cancellation;
  // Looked up, because the linker warns of any mention of dlopen in a static program.
  auto* const reopen = reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_DEFAULT, "dlopen"));
  Dl_info object{};
  if (reopen == nullptr || dladdr(address, &object) == 0) return;
  reopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

// A first use would be too late if it came from a static destructor, inside dlclose. It would also
// take the loader's lock, whose holder may be a static constructor that waits for this thread.
// 101 is the earliest priority that is not reserved.
[[gnu::constructor(101)]] void pin_while_loading() noexcept { keep_library_loaded(); }

}  // namespace

void keep_library_loaded() noexcept {
  static constinit std::atomic<bool> kept{false};
  if (kept) return;
  if (!in_main_program()) pin_object_at(&kept);
  kept = true;
}

}  // namespace belfry::detail::os
