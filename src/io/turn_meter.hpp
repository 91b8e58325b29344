#pragma once

#include <chrono>
#include <cstdint>
#include <deque>

namespace drover {

/// Measures the turns of a thread's EventLoop: for how long one task runs while all others wait. It counts the thread's
/// CPU time, so that other load on the machine does not show in it.
class TurnMeter {
 public:
  using Span = std::chrono::nanoseconds;

  /// A turn that is longer than this is a stall.
  static constexpr Span longest_fair_turn = std::chrono::milliseconds(50);
  /// How far back `longest_within` can look.
  static constexpr Span memory = std::chrono::hours(1);

  static TurnMeter& of_this_thread();

  /// Starts measuring. What the thread has done before does not count as a turn.
  void start();
  /// Turns that are shorter than a millisecond may be counted together with the next.
  void end_turn();

  /// The longest of the turns that have ended in the last `window`.
  Span longest_within(Span window) const;
  std::int64_t stalls() const { return stalls_; }

 private:
  struct Turn {
    std::chrono::steady_clock::time_point ended;
    Span length;
  };

  std::chrono::steady_clock::time_point last_reading_;
  Span cpu_time_{};
  /// The turns that are longer than every later one. No other turn can be the longest of a window again.
  std::deque<Turn> records_;
  std::int64_t stalls_ = 0;
};

}  // namespace drover
