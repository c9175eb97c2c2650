#include "engine/errors.hpp"

#include <cstdio>
#include <cstdlib>

#include "os/cancellation.hpp"

namespace belfry::detail {
namespace {

/// A lambda's type has no name, only the compiler's description. Its error line is as programs know
/// it.
bool is_of_a_lambda(std::string_view name) noexcept {
  return name.starts_with("(lambda at ") ||
         (name.ends_with(")>") && name.find("<lambda(") != std::string_view::npos);
}

}  // namespace

void print_error(const char* context, std::string_view timer,
                 const std::exception_ptr& error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& exception) {
    print_line(context, timer, exception.what());
  } catch (...) {
    print_line(context, timer, "not a std::exception");
  }
}

void print_line(const char* context, std::string_view timer, const char* detail) noexcept {
  const os::NoCancellation guard;
  if (timer.empty()) {
    std::fprintf(stderr, "belfry: %s: %s\n", context, detail);
  } else {
    std::fprintf(stderr, "belfry: %s: %s (timer %.*s)\n", context, detail,
                 static_cast<int>(timer.size()), timer.data());
  }
}

void die_of_foreign_unwinding() noexcept {
  print_line("cannot go on", {},
             "user code left by pthread_exit, a thread cancellation or a foreign exception");
  std::abort();
}

// Both compilers end the signature of name_of with "Named = <type>]".
[[gnu::noinline]] std::string_view name_of(const TimerRef& timer) noexcept {
  const Extras* const extras = timer.extras_or_null();
  if (extras != nullptr && extras->label != nullptr) return extras->label;
  if (timer.ops().name == nullptr) return "callback";
  const std::string_view signature = timer.ops().name();
  constexpr std::string_view marker = "Named = ";
  const std::size_t found = signature.find(marker);
  if (found == std::string_view::npos) return signature;
  return signature.substr(found + marker.size(), signature.size() - found - marker.size() - 1);
}

[[gnu::noinline]] void report(Engine& engine, TimerId id, std::string_view name,
                              std::exception_ptr error) noexcept {
  with_call(engine, Held::yes, false, [](CallGuard& call) {
    call.caller().counters.errors.add();
    return true;
  });
  if (is_of_a_lambda(name)) name = {};
  if (!engine.on_error) return print_error("uncaught exception", name, error);
  if (const auto second = attempt([&] { engine.on_error(id, error); })) {
    print_error("on_error threw", name, second);
  }
}

}  // namespace belfry::detail
