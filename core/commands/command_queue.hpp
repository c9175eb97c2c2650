#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "slots/key.hpp"

namespace belfry::detail {

/// Carries commands from any thread to the timer thread, over moodycamel::ConcurrentQueue.
///
/// An add, a cancel and a move all send the same command: "look at this slot". The slot has already
/// decided what happened, so the order of commands does not matter. A slot's QUEUED flag lets it
/// have one command waiting, which bounds the backlog by the number of slots.
class CommandQueue {
 public:
  /// One thread's way in: a ProducerToken, and a count of what it has sent.
  struct Lane;

  /// A lane wakes the timer thread after this many commands, so that the drain in front of a due
  /// timer stays short.
  static constexpr std::uint64_t backlog_limit = 4096;

  class Receiver {
   public:
    virtual void look_at(std::span<const SlotIndex> slots) noexcept = 0;
    /// Commands were lost for lack of memory; their slots still have QUEUED set.
    virtual void look_at_all_queued() noexcept = 0;

   protected:
    ~Receiver() = default;
  };

  CommandQueue();
  ~CommandQueue();

  /// A new lane, with room for `backlog_limit` commands. It lives as long as the queue. Throws
  /// std::bad_alloc.
  Lane& open_lane();

  /// Cannot fail, even with no lane or no memory. True if the timer thread should be woken to
  /// shorten the backlog.
  [[nodiscard]] bool send(Lane* lane, SlotIndex slot) noexcept;

  /// Delivers every command sent before the call, and returns however fast more are sent.
  void drain(Receiver& receiver) noexcept;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace belfry::detail
