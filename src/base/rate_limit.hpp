#pragma once

#include <algorithm>
#include <cstdint>

#include "base/time.hpp"

namespace drover {

/// Lets `burst` things through at once, and after those one for each `interval`.
class RateLimit {
 public:
  RateLimit(std::int64_t burst, Duration interval) : burst_(burst), interval_(interval) {}

  /// `now` is the loop's uptime.
  bool admits(Duration now) {
    const Duration next = std::max(rested_at_, now) + interval_;
    if (next - now > burst_ * interval_) return false;
    rested_at_ = next;
    return true;
  }

  /// Whether it would let a whole burst through again.
  bool is_rested(Duration now) const { return rested_at_ <= now; }

 private:
  std::int64_t burst_;
  Duration interval_;
  Duration rested_at_{};
};

}  // namespace drover
