#include <algorithm>
#include <belfry/detail/when.hpp>
#include <belfry/stats.hpp>
#include <cmath>
#include <numeric>

#include "time/log_scale.hpp"

namespace belfry {

std::uint64_t Histogram::count() const noexcept {
  return std::accumulate(buckets_.begin(), buckets_.end(), std::uint64_t{0});
}

Duration Histogram::quantile(double fraction) const {
  if (std::isnan(fraction) || fraction < 0 || fraction > 1) {
    detail::throw_invalid_argument("quantile", "needs a fraction within 0..1");
  }
  const double rank = std::max(1.0, std::ceil(fraction * static_cast<double>(count())));
  std::uint64_t seen = 0;
  for (std::size_t step = 0; step < buckets_.size(); ++step) {
    seen += buckets_[step];
    if (static_cast<double>(seen) >= rank) {
      return std::min(detail::log_scale::start_of(step + 1) - Duration{1}, max_);
    }
  }
  return max_;
}

std::uint64_t Histogram::count_at_most(Duration limit) const noexcept {
  if (limit >= max_) return count();
  if (limit < Duration::zero()) return 0;
  const auto whole_steps = detail::log_scale::step_of(limit + Duration{1});
  return std::accumulate(buckets_.data(), buckets_.data() + whole_steps, std::uint64_t{0});
}

}  // namespace belfry
