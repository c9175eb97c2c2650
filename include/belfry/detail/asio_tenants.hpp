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
class Tenant {
 public:
  /// Called by the thread that destroys the context. It destroys all that refers to the context,
  /// and returns only when no other thread is using any of that.
  virtual void evict() noexcept = 0;

 protected:
  ~Tenant() = default;

 private:
  friend class Tenants;
  static constexpr std::size_t unlisted = std::numeric_limits<std::size_t>::max();

  std::size_t index_ = unlisted;  // under the lock of its shard
};

/// The tenants of one context. The list is in shards, so that its threads seldom share a lock.
class Tenants {
 public:
  /// Keeps the tenant until it is removed or evicted. False if the eviction has begun.
  [[nodiscard]] bool add(std::shared_ptr<Tenant> tenant) {
    Shard& shard = shard_of(*tenant);
    const std::lock_guard lock(shard.mutex);
    if (shard.closed) return false;
    shard.tenants.push_back(std::move(tenant));
    shard.tenants.back()->index_ = shard.tenants.size() - 1;
    return true;
  }

  /// Does nothing if the tenant is not listed. The caller holds a reference to it.
  void remove(Tenant& tenant) noexcept {
    Shard& shard = shard_of(tenant);
    const std::lock_guard lock(shard.mutex);
    if (shard.closed || tenant.index_ == Tenant::unlisted) return;
    shard.tenants.back()->index_ = tenant.index_;
    std::swap(shard.tenants[tenant.index_], shard.tenants.back());
    shard.tenants.pop_back();
    tenant.index_ = Tenant::unlisted;
  }

  /// It holds no lock during an eviction, so a handler's destructor may add and remove.
  void evict_all() noexcept {
    for (Shard& shard : shards_) {
      std::unique_lock lock(shard.mutex);
      shard.closed = true;
      const std::vector<std::shared_ptr<Tenant>> tenants = std::exchange(shard.tenants, {});
      lock.unlock();
      for (const auto& tenant : tenants) tenant->evict();
    }
  }

 private:
  /// A prime, so that addresses at any fixed stride spread over all the shards.
  static constexpr std::size_t shard_count = 31;

  struct alignas(64) Shard {
    std::mutex mutex;
    bool closed = false;
    std::vector<std::shared_ptr<Tenant>> tenants;
  };

  Shard& shard_of(const Tenant& tenant) noexcept {
    return shards_[reinterpret_cast<std::uintptr_t>(&tenant) % shard_count];
  }

  std::array<Shard, shard_count> shards_;
};

}  // namespace belfry::detail
