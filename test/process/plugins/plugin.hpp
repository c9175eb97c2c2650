#pragma once

#include <dlfcn.h>

#include <stdexcept>

#include "process/plugins/copy.hpp"

namespace belfry::test {

/// A loaded plugin. One with a copy stays for good, so a test that needs a new one loads it in a
/// child.
class Plugin {
 public:
  explicit Plugin(const char* path) : path_(path), handle_(dlopen(path, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw std::runtime_error(dlerror());  // NOLINT(concurrency-mt-unsafe)
    copy_ = reinterpret_cast<decltype(&copy_of_belfry)>(dlsym(handle_, "copy_of_belfry"))();
  }

  const Copy& operator*() const { return *copy_; }
  const Copy* operator->() const { return copy_; }

  void close() { dlclose(handle_); }

  [[nodiscard]] bool is_loaded() const {
    void* const again = dlopen(path_, RTLD_NOW | RTLD_NOLOAD);
    if (again != nullptr) dlclose(again);
    return again != nullptr;
  }

 private:
  const char* path_;
  void* handle_;
  const Copy* copy_ = nullptr;
};

}  // namespace belfry::test
