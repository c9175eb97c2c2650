#pragma once

#include <cstdint>

#include "ordering/agenda.hpp"

namespace belfry::detail {

/// Gets due runs from the timer thread to wherever callbacks run.
class Dispatcher {
 public:
  /// What the timer thread should do about the runs that are still listed as due.
  enum class Backlog : std::uint8_t {
    none,
    go_round,    // come straight back
    will_ring,   // sleep: the doorbell rings when there is room
    retry_soon,  // memory ran out
  };

  Dispatcher() = default;
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  virtual ~Dispatcher() = default;

  virtual Backlog dispatch(Agenda& agenda) noexcept = 0;
};

}  // namespace belfry::detail
