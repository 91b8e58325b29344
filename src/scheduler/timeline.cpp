#include "scheduler/timeline.hpp"

#include <algorithm>

namespace drover {

std::ptrdiff_t Timeline::split_at(Time time) {
  if (time == Time::max()) return size();
  const auto next = std::ranges::lower_bound(steps_, time, {}, &Step::from);
  const std::ptrdiff_t index = next - steps_.begin();
  if (index > 0 && (next == steps_.end() || next->from != time)) steps_.insert(next, {time, std::prev(next)->free});
  return index;
}

void Timeline::add(Time from, Time until, const Room& amounts, std::int64_t factor) {
  const std::ptrdiff_t first = split_at(from);
  const std::ptrdiff_t end = split_at(until);
  for (std::ptrdiff_t at = first; at < end; ++at) {
    for (std::size_t i = 0; i < amounts.size(); ++i) steps_[at].free.at(i) += amounts.at(i) * factor;
  }
}

std::optional<Time> Timeline::earliest(Time from, Duration length, const Room& wanted, std::int64_t count) const {
  const auto has_room = [&](const Step& step) {
    return std::ranges::equal(wanted, step.free, [count](std::int64_t amount, std::int64_t free) {
      return amount == 0 || amount <= free / count;
    });
  };
  std::optional<Time> start;
  auto step = std::ranges::upper_bound(steps_, from, {}, &Step::from);
  if (step != steps_.begin()) --step;
  for (; step != steps_.end() && (!start || step->from < end_after(*start, length)); ++step) {
    if (!has_room(*step)) {
      start.reset();
    } else if (!start) {
      start = std::max(from, step->from);
    }
  }
  return start;
}

}  // namespace drover
