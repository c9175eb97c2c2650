#include "engine/errors.hpp"

#include <cstdlib>

#include "engine/engine_guard.hpp"
#include "os/stderr.hpp"

namespace belfry::detail {
namespace {

/// A lambda's type has no name, only the compiler's description, which an error line leaves out.
bool is_of_a_lambda(std::string_view name) noexcept {
  return name.starts_with("(lambda at ") ||
         (name.ends_with(")>") && name.find("<lambda(") != std::string_view::npos);
}

/// Both compilers end the signature of name_of<Named> with "Named = <type>]".
std::string_view type_in(std::string_view signature) noexcept {
  constexpr std::string_view marker = "Named = ";
  const std::size_t found = signature.find(marker);
  if (found == std::string_view::npos) return signature;
  return signature.substr(found + marker.size(), signature.size() - found - marker.size() - 1);
}

}  // namespace

void print_error(const char* context, std::string_view timer,
                 const std::exception_ptr& error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& exception) {
    os::print_line(context, timer, exception.what());
  } catch (...) {
    os::print_line(context, timer, "not a std::exception");
  }
}

std::exception_ptr caught() noexcept {
  if (std::exception_ptr error = std::current_exception()) return error;
  os::print_vital_line(
      "cannot go on", {},
      "user code left by pthread_exit, a thread cancellation or a foreign exception");
  std::abort();
}

[[gnu::noinline]] std::string_view name_of(const Engine& engine, TimerKey key) noexcept {
  const Slot& slot = engine.storage.slots[index_of(key)];
  const Block* const block = slot.block();
  const char* const label = block != nullptr ? block->label() : nullptr;
  const CallableOps* const ops = slot.ops();
  const State state = slot.state();
  if (!state.is_of(key) || state.is(Phase::free) || ops == nullptr) return {};
  if (label != nullptr) return label;
  return ops->name != nullptr ? type_in(ops->name()) : "callback";
}

[[gnu::noinline]] void report(Engine& engine, TimerKey key, std::exception_ptr error) noexcept {
  if (const EngineGuard guard(engine); guard) guard.thread_state().counters.errors.add();
  const TimerId id = key != TimerKey::none ? engine.id_of(key) : TimerId{};
  std::string_view name = id ? name_of(engine, key) : std::string_view();
  if (is_of_a_lambda(name)) name = {};
  if (!engine.on_error) return print_error("uncaught exception", name, error);
  try {
    engine.on_error(id, error);
  } catch (...) {
    print_error("on_error threw", name, caught());
  }
}

}  // namespace belfry::detail
