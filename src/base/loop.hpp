#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "base/time.hpp"

namespace drover {

/// The clock and the queue of one thread. The real one waits on sockets; the simulated one jumps in time.
/// It must outlive every task and timer that uses it.
class Loop {
 public:
  using Action = std::function<void()>;

  /// Calls its action once, unless it is destroyed first.
  class Timer {
   public:
    Timer(Loop& loop, Duration delay, Action action);
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer() { loop_.timers_.erase(key_); }

   private:
    Loop& loop_;
    std::pair<Duration, std::uint64_t> key_;
  };

  Loop() = default;
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  virtual ~Loop() = default;

  /// The time of day, for what is stored or shown. It can jump.
  virtual Time now() const = 0;
  /// Time since some fixed moment. It never jumps.
  virtual Duration uptime() const = 0;
  /// Runs `action` later on the loop's thread. Any thread may call this.
  virtual void post(Action action) = 0;
  /// A simulated run must repeat from its seed, so no other thread or process may take part in it.
  virtual bool is_simulated() const = 0;

 protected:
  /// The uptime at which the next timer is due.
  std::optional<Duration> next_timer() const;
  void fire_due_timers();

 private:
  std::map<std::pair<Duration, std::uint64_t>, Action> timers_;
  std::uint64_t timers_made_ = 0;
};

}  // namespace drover
