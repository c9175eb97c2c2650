#pragma once

#include <belfry/policy.hpp>
#include <belfry/time.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>

namespace belfry::detail {

/// A checked delay, or a checked time point of `clock`.
struct When {
  Duration value{};
  ClockKind clock = ClockKind::steady;
  bool is_delay = true;
};

enum class OnStopRequest : std::uint8_t { cancel, run_now };
enum class AtLimit : std::uint8_t { fail, give_empty_id };

/// All that a Schedule has been told, checked argument by argument.
struct Plan {
  std::optional<When> first;  // none: one period from now
  Duration period{};          // zero: a one-shot
  Repeat repeat = Repeat::skip_missed;
  Priority priority = Priority::normal;
  std::uint64_t at_most = 0;  // zero: no limit
  Duration slack{};
  Duration jitter{};
  bool precise = false;
  bool guarded = false;
  OnStopRequest on_stop_request = OnStopRequest::cancel;
  std::weak_ptr<const void> guard;
  std::stop_token token;
};

}  // namespace belfry::detail
