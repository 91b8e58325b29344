#include "support/simulated_loop.hpp"

namespace drover {

bool SimulatedLoop::step(Duration limit) {
  if (!ready_.empty()) {
    const Action action = std::move(ready_.front());
    ready_.pop_front();
    action();
    return true;
  }
  const Duration due = next_timer().value_or(Duration::max());
  uptime_ = std::max(uptime_, std::min(due, limit));
  fire_due_timers();
  return due <= limit;
}

void SimulatedLoop::run_for(Duration length) {
  for (const Duration limit = uptime_ + length; step(limit);) {
  }
}

}  // namespace drover
