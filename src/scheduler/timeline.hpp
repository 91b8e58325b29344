#pragma once

#include <array>
#include <optional>
#include <vector>

#include "base/time.hpp"

namespace drover {

/// What is free of one node, or of one Quota, from now on.
class Timeline {
 public:
  /// An amount of each resource, in an order that the caller keeps.
  using Room = std::array<std::int64_t, 8>;

  Timeline(Time now, const Room& free) : steps_{{now, free}} {}

  /// From `from` until `until` there is so much more, or with a factor of -1 less.
  void add(Time from, Time until, const Room& amounts, std::int64_t factor = 1);
  /// The first time, from `from` on, at which `count` times `wanted` is free for `length`.
  std::optional<Time> earliest(Time from, Duration length, const Room& wanted, std::int64_t count) const;

  /// How much work `earliest` is.
  std::int64_t size() const { return std::ssize(steps_); }

 private:
  struct Step {
    Time from;
    Room free;
  };

  /// Gives the index of the step that begins then.
  std::ptrdiff_t split_at(Time time);

  std::vector<Step> steps_;
};

/// `Time::max()` stands for never, and `Duration::max()` for no limit.
inline Time end_after(Time start, Duration length) { return length == Duration::max() ? Time::max() : start + length; }

}  // namespace drover
