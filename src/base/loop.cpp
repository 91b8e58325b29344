#include "base/loop.hpp"

namespace drover {

Loop::Timer::Timer(Loop& loop, Duration delay, Action action)
    : loop_(loop), key_(loop.uptime() + delay, loop.timers_made_++) {
  loop.timers_.emplace(key_, std::move(action));
}

std::optional<Duration> Loop::next_timer() const {
  if (timers_.empty()) return std::nullopt;
  return timers_.begin()->first.first;
}

void Loop::fire_due_timers() {
  const Duration moment = uptime();
  while (!timers_.empty() && timers_.begin()->first.first <= moment) timers_.extract(timers_.begin()).mapped()();
}

}  // namespace drover
