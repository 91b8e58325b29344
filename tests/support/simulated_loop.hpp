#pragma once

#include <deque>

#include "base/waiting.hpp"

namespace drover {

/// A loop whose clock moves only when nothing is ready to run, and then straight to the next timer.
class SimulatedLoop final : public Loop {
 public:
  Time now() const override { return Time(24h * 20'000) + uptime_; }
  Duration uptime() const override { return uptime_; }
  void post(Action action) override { ready_.push_back(std::move(action)); }
  bool is_simulated() const override { return true; }

  /// Does one thing. False if there is none to do before the uptime `limit`, to which the clock then moves.
  bool step(Duration limit);
  void run_for(Duration length);

  /// Throws if the task is not done within a simulated hour.
  template <class T>
  T run(Task<T> task) {
    std::optional<T> result;
    Scope scope(*this);
    scope.spawn(keep_result(std::move(task), result));
    for (const Duration limit = uptime_ + 1h; !result;) {
      if (!step(limit)) throw std::runtime_error("the task never ended");
    }
    return std::move(*result);
  }

 private:
  Duration uptime_{};
  std::deque<Action> ready_;
};

}  // namespace drover
