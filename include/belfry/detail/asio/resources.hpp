#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace belfry::detail {

/// Holds something that must not outlive an Asio context: a handler or an executor.
class ContextResource {
 public:
  /// Called by the thread that destroys the context. It destroys all that refers to the context,
  /// and returns only when no other thread is using any of that.
  virtual void shut_down() noexcept = 0;

 protected:
  ~ContextResource() = default;

 private:
  friend class ResourceRegistry;
  static constexpr std::size_t unlisted = std::numeric_limits<std::size_t>::max();

  std::size_t index_ = unlisted;  // under the lock of its shard
};

/// The resources of one context. The list is in shards, so that its threads seldom share a lock.
class ResourceRegistry {
 public:
  /// Keeps the resource until it is removed or shut down. False if the shutdown has begun.
  [[nodiscard]] bool add(std::shared_ptr<ContextResource> resource) {
    Shard& shard = shard_of(*resource);
    const std::lock_guard lock(shard.mutex);
    if (shard.closed) return false;
    shard.resources.push_back(std::move(resource));
    shard.resources.back()->index_ = shard.resources.size() - 1;
    return true;
  }

  /// Does nothing if the resource is not listed. The caller holds a reference to it.
  void remove(ContextResource& resource) noexcept {
    Shard& shard = shard_of(resource);
    const std::lock_guard lock(shard.mutex);
    if (shard.closed || resource.index_ == ContextResource::unlisted) return;
    shard.resources.back()->index_ = resource.index_;
    std::swap(shard.resources[resource.index_], shard.resources.back());
    shard.resources.pop_back();
    resource.index_ = ContextResource::unlisted;
  }

  /// It holds no lock during a shutdown, so a handler's destructor may add and remove.
  void shut_down_all() noexcept {
    for (Shard& shard : shards_) {
      std::unique_lock lock(shard.mutex);
      shard.closed = true;
      const std::vector<std::shared_ptr<ContextResource>> resources =
          std::exchange(shard.resources, {});
      lock.unlock();
      for (const auto& resource : resources) resource->shut_down();
    }
  }

 private:
  /// A prime, so that addresses at any fixed stride spread over all the shards.
  static constexpr std::size_t shard_count = 31;

  struct alignas(64) Shard {
    std::mutex mutex;
    bool closed = false;
    std::vector<std::shared_ptr<ContextResource>> resources;
  };

  Shard& shard_of(const ContextResource& resource) noexcept {
    return shards_[reinterpret_cast<std::uintptr_t>(&resource) % shard_count];
  }

  std::array<Shard, shard_count> shards_;
};

}  // namespace belfry::detail
