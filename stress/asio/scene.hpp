#pragma once

#include <belfry/asio.hpp>

#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>
#include <atomic>
#include <belfry/timer_service.hpp>
#include <memory>
#include <optional>
#include <utility>

#include "support/random.hpp"
#include "support/verdict.hpp"

namespace stress {

using Socket = asio::local::stream_protocol::socket;

/// What the operations of one round share.
struct Scene {
  explicit Scene(Random generator) : random(generator) {}

  Random random;
  /// The handlers and callables that have been made, and not yet destroyed.
  std::atomic<int> alive{0};
  std::optional<belfry::TimerService> timers;
  std::unique_ptr<asio::io_context> context;  // on the heap, where AddressSanitizer can watch it
  std::optional<belfry::Executor> executor;
};

/// Goes in a handler or a callable. It counts that one's life, and sees that it is called only
/// once.
class Witness {
 public:
  explicit Witness(Scene& scene) noexcept : alive_(&scene.alive) {
    alive_->fetch_add(1, std::memory_order_relaxed);
  }
  Witness(Witness&& other) noexcept : alive_(std::exchange(other.alive_, nullptr)) {}
  Witness& operator=(Witness&&) = delete;
  /// Relaxed, as any other ordering could hide a race from ThreadSanitizer.
  ~Witness() {
    if (alive_ != nullptr) alive_->fetch_sub(1, std::memory_order_relaxed);
  }

  void note_call() { require(!std::exchange(called_, true), "a handler is called at most once"); }

 private:
  std::atomic<int>* alive_;
  bool called_ = false;
};

/// Makes the context's services, and its `executor`, in an order that is drawn.
void make_services(Scene& scene);

/// Starts one operation of a kind that is drawn. The context is not yet running.
void start_operation(Scene& scene);

}  // namespace stress
