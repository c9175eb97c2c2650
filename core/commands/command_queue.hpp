#pragma once

// Carries commands from any thread to the timer thread, over moodycamel::ConcurrentQueue.
//
// An add, a cancel and a move all send the same command: "look at this slot". The slot has already
// decided what happened, so the order of commands does not matter.
//
// Each thread has a lane for each urgency that it uses. A lane announces itself when it gets
// something to say, and the timer thread forgets it again when it falls silent. A thread that exits
// frees its forgotten lanes, and leaves the others as orphans. The timer thread frees an orphan
// once it has read it. Until then a new thread may adopt it, so that short-lived threads do not
// pile up lanes while the timer thread sleeps.
//
// Each urgency also has a mark: the earliest deadline among its commands. The timer thread may hand
// out any run before the mark without reading them, and may sleep until then. A producer lowers the
// mark after its command is in the queue. The timer thread takes the mark, and then makes a pass
// over the lanes. Both are sequentially consistent, so a command is always covered by the mark in
// the queue or by that of the pass.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "commands/budget.hpp"
#include "commands/local_queue.hpp"
#include "os/lower.hpp"
#include "os/memory.hpp"
#include "os/seam.hpp"
#include "slot/key.hpp"
#include "slot/priority.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

struct Lane;

/// ConcurrentQueue keeps every block that a producer has ever used, so lanes come in three sizes.
/// The larger two are mappings of their own, which go back to the system when they are freed.
enum class LaneKind : std::uint8_t {
  starter,    ///< A block or two, which is all that most threads need.
  permanent,  ///< Takes the starter's place once that has had a backlog, and holds a short one.
  overflow,   ///< Takes what is beyond that. The timer thread frees it once it is filled and read.
};

/// One thread's way into the queue. It owns its lanes until CommandQueue::resign.
struct Sender {
  struct Lanes {
    Lane* current = nullptr;
    Lane* starter = nullptr;
    Lane* permanent = nullptr;
  };
  PerUrgency<Lanes> lanes{};
  LocalQueue::Permit permit;
};

class CommandQueue {
 public:
  using Batch = std::array<SlotIndex, slice>;

  /// A lane wakes the timer thread after this many commands, so that its backlog stays short.
  static constexpr std::uint64_t backlog_limit = 4096;

  CommandQueue();
  /// Every sender must have resigned.
  ~CommandQueue();

  // ---- Any thread ----

  /// Without memory the command is noted as lost instead. True if the timer thread should be woken
  /// to shorten the backlog.
  [[nodiscard]] bool send(Sender& sender, Urgency urgency, SlotIndex slot) noexcept;

  /// Takes a sender's lanes and its permit. The commands that it has sent are still delivered.
  void resign(Sender& sender) noexcept;

  /// Call this once a command of this urgency stands for this deadline.
  void lower_mark(Urgency urgency, ClockKind clock, Instant deadline) noexcept {
    seam::Atomic<Instant>& mark = inboxes_[urgency].marks[clock];
    if (deadline < mark.load(std::memory_order_seq_cst)) [[unlikely]]
      lower(mark, deadline);
  }

  [[nodiscard]] Instant mark(Urgency urgency, ClockKind clock) const noexcept {
    return inboxes_[urgency].marks[clock].load(std::memory_order_seq_cst);
  }
  /// The earliest of the active marks.
  [[nodiscard]] PerClock<Instant> marks() const noexcept;

  /// The urgencies that may have commands. The marks of the others mean nothing.
  [[nodiscard]] Urgencies active() const noexcept {
    return Urgencies{active_.load(std::memory_order_seq_cst)};
  }

  // ---- The timer thread ----

  struct Pass {
    PerClock<Instant> marks = on_all_clocks(never);
    bool some_were_lost = false;
  };
  /// A pass delivers every command sent before it began, and ends however fast more are sent.
  [[nodiscard]] Pass begin_pass(Urgency urgency) noexcept;
  [[nodiscard]] bool in_pass(Urgency urgency) const noexcept {
    const KnownLanes& lanes = known_[urgency];
    return lanes.newest_first != nullptr || lanes.fresh != nullptr || lanes.to_do != nullptr;
  }
  /// The next commands of the pass, from one lane. The lane and each command cost a step.
  [[nodiscard]] std::span<const SlotIndex> take(Urgency urgency, Batch& batch,
                                                Budget& budget) noexcept;

  /// Call this when a pass is complete.
  void end_pass(Urgency urgency) noexcept;

  LocalQueue local;

 private:
  class Orphans;

  struct alignas(cache_line) Inbox {
    PerClock<seam::Atomic<Instant>> marks{never, never, never};
    seam::Atomic<Lane*> announced{nullptr};
    seam::Atomic<bool> lost{false};
  };
  /// The lanes that the timer thread knows of.
  struct KnownLanes {
    Lane* newest_first = nullptr;  // announced before this pass, and still to be turned round
    Lane* fresh = nullptr;         // the same, oldest first
    Lane* to_do = nullptr;         // those of earlier passes
    Lane* done = nullptr;
  };

  void choose_lane(Sender::Lanes& lanes, Urgency urgency) noexcept;
  [[nodiscard]] Lane* obtain_lane(LaneKind kind, Urgency urgency, std::uint64_t sent) noexcept;
  [[nodiscard]] bool try_drop(Lane& lane, Urgency urgency, Budget& budget) noexcept;
  void activate(Urgency urgency) noexcept;
  void announce(Lane& lane, Urgency urgency) noexcept;

  std::unique_ptr<Orphans> orphans_;
  seam::Atomic<unsigned> active_{0};
  PerUrgency<Inbox> inboxes_;
  PerUrgency<KnownLanes> known_;
};

}  // namespace belfry::detail
