#pragma once

#include <array>
#include <belfry/detail/callable.hpp>
#include <cstddef>
#include <new>

#include "slots/block.hpp"
#include "slots/key.hpp"

namespace belfry::detail {

/// A side block, and the number by which it is given back.
struct BlockRef {
  Block* block;
  BlockIndex index;
};

/// The half of a slot that is not atomic: a callable, or where it is, and its operations. A timer
/// with Extras keeps its operations there, and their block here.
class Body {
 public:
  [[nodiscard]] std::byte* bytes() noexcept { return bytes_.data(); }

  void set_ops(const CallableOps& ops) noexcept { ops_ = &ops; }
  [[nodiscard]] const CallableOps& ops() const noexcept { return *ops_; }
  void set_extras(BlockIndex block) noexcept { extras_ = block; }
  [[nodiscard]] BlockIndex extras() const noexcept { return extras_; }

  void set_callable_block(BlockRef where) noexcept { new (bytes()) BlockRef{where}; }
  [[nodiscard]] BlockRef callable_block() noexcept {
    return *std::launder(reinterpret_cast<BlockRef*>(bytes()));
  }
  [[nodiscard]] void* callable(const CallableOps& ops) noexcept {
    return ops.needs_block ? callable_block().block->spare_bytes() : bytes();
  }

 private:
  std::array<std::byte, inline_size> bytes_{};
  union {
    const CallableOps* ops_ = nullptr;
    BlockIndex extras_;
  };
};

}  // namespace belfry::detail
