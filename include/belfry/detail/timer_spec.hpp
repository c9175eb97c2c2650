#pragma once

#include <belfry/detail/callable.hpp>
#include <belfry/detail/export.hpp>
#include <belfry/detail/listen.hpp>
#include <belfry/detail/traits.hpp>
#include <belfry/detail/when.hpp>
#include <belfry/executor.hpp>
#include <belfry/time.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <stop_token>
#include <utility>

namespace belfry::detail {

struct Engine;
class Group;

using Calendar = std::function<std::optional<WallTime>(WallTime after)>;

enum class OnStopRequest : std::uint8_t { cancel, run_now };
enum class AtLimit : std::uint8_t { fail, give_empty_id };

/// The options for which a timer needs a side block.
struct SpecExtras {
  std::weak_ptr<const void> lifetime_guard;
  TargetRef executor;
  std::shared_ptr<Group> group;
  std::shared_ptr<const Calendar> calendar;
  std::stop_token token;
  const ListenerOps* listener = nullptr;
  const char* label = nullptr;
  std::uint64_t at_most = 0;  // zero: no limit
  bool grouped = false;       // with no `group`, that was moved from
  OnStopRequest on_stop_request = OnStopRequest::cancel;
};

/// A std::optional that a move leaves empty. Each setter of a Schedule moves it into a new one.
/// With these members inlined, the compiler sees that those left behind need no destructor, and
/// builds only the last. That takes a sixth off a cancel and an add with a new Schedule.
class OptionalExtras {
 public:
  [[gnu::always_inline]] OptionalExtras() noexcept {}  // NOLINT(*-use-equals-default): a union
  OptionalExtras(const OptionalExtras& other) noexcept : present_(other.present_) {
    if (present_) ::new (&value) SpecExtras(other.value);
  }
  [[gnu::always_inline]] OptionalExtras(OptionalExtras&& other) noexcept { take(other); }
  OptionalExtras& operator=(OptionalExtras other) noexcept {
    const OptionalExtras old(std::move(*this));
    take(other);
    return *this;
  }
  [[gnu::always_inline]] ~OptionalExtras() {
    if (present_) value.~SpecExtras();
  }

  explicit operator bool() const noexcept { return present_; }
  const SpecExtras* operator->() const noexcept { return &value; }

  /// Makes them if there are none yet.
  [[gnu::always_inline]] SpecExtras& edit() noexcept {
    if (!present_) ::new (&value) SpecExtras;
    present_ = true;
    return value;
  }

  union {
    SpecExtras value;
  };

 private:
  /// What has been moved from owns nothing, so it needs no destructor.
  [[gnu::always_inline]] void take(OptionalExtras& other) noexcept {
    present_ = std::exchange(other.present_, false);
    if (present_) ::new (&value) SpecExtras(std::move(other.value));
  }

  bool present_ = false;
};

/// All that a Schedule has been told, checked argument by argument.
struct TimerSpec {
  [[gnu::always_inline]] TimerSpec() = default;
  TimerSpec(const TimerSpec&) = default;
  [[gnu::always_inline]] TimerSpec(TimerSpec&&) = default;
  TimerSpec& operator=(const TimerSpec&) = default;
  TimerSpec& operator=(TimerSpec&&) = default;
  [[gnu::always_inline]] ~TimerSpec() = default;

  [[nodiscard]] When first() const noexcept {
    return {first_value, traits.clock(), first_is_delay};
  }
  void set_first(When first) noexcept {
    first_value = first.value;
    traits = traits.with(first.clock);
    first_is_delay = first.is_delay;
    has_first = true;
  }

  /// Whether `first` and `traits` describe the timer completely.
  [[nodiscard]] bool is_simple_one_shot() const noexcept {
    return !extras && traits.is_simple_one_shot();
  }

  /// Whether it is a one-shot with a delay, with no stop token and nothing left to check.
  [[nodiscard]] bool is_timeout() const noexcept {
    if (traits.may_run_again() || !first_is_delay) return false;
    return !extras || (extras->listener == nullptr && extras->at_most == 0);
  }
  [[nodiscard]] bool has_scope() const noexcept {
    return extras && extras->executor && extras->executor->scope;
  }

  Duration first_value{};
  Traits traits;
  Duration period{};
  Duration jitter{};
  bool first_is_delay = true;
  bool has_first = false;  // otherwise the first run is one period away
  OptionalExtras extras;
};

// These are all the same add, specialised for what the caller knows. None reads the spec once the
// timer can run, so a callback may destroy it.

[[nodiscard]] BELFRY_API TimerId add_after(Engine& engine, Duration delay, CallableSource callable);
[[nodiscard]] BELFRY_API TimerId add_simple_one_shot(Engine& engine, When first, Traits traits,
                                                     CallableSource callable);
/// These take a spec that `is_timeout`. The first copies what the timer keeps; the second moves it.
[[nodiscard]] BELFRY_API TimerId add_timeout(Engine& engine, const TimerSpec& spec,
                                             CallableSource callable, AtLimit at_limit);
[[nodiscard]] BELFRY_API TimerId add_timeout(Engine& engine, TimerSpec&& spec,
                                             CallableSource callable, AtLimit at_limit);
/// This takes any spec.
[[nodiscard]] BELFRY_API TimerId add_from_spec(Engine& engine, TimerSpec spec,
                                               CallableSource callable, AtLimit at_limit);

/// Checks a resolution, and says whether this scheduler gains by making delays that coarse.
[[nodiscard]] BELFRY_API bool accept_coarse(Engine& engine, AnyDuration resolution);

/// Whether a guard was ever given an owner, which may have expired since.
inline bool has_had_an_owner(const std::weak_ptr<const void>& guard) noexcept {
  const std::weak_ptr<const void> nobody;
  return guard.owner_before(nobody) || nobody.owner_before(guard);
}

}  // namespace belfry::detail
