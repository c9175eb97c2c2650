#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "support/verdict.hpp"

namespace stress {

/// Brings a callable up to a size, and shows whether anything else was kept in those bytes.
template <std::size_t Bytes>
class Ballast {
 public:
  void require_intact() const noexcept {
    require(words_ == pattern(), "nothing writes over a stored callable");
  }

 private:
  using Words = std::array<std::uint64_t, Bytes / sizeof(std::uint64_t)>;

  static constexpr Words pattern() noexcept {
    Words words{};
    words.fill(0xa5a5'5a5a'c3c3'3c3cU);
    return words;
  }

  Words words_ = pattern();
};

}  // namespace stress
