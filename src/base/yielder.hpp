#pragma once

#include "base/waiting.hpp"

namespace drover {

/// Cuts a long loop into slices, between which the thread's other tasks run:
///
///     if (yielder.is_due()) co_await yielder.rest();
///
/// A simulated clock stands still while a task runs, so there a loop is never cut.
class Yielder {
 public:
  explicit Yielder(Loop& loop) : loop_(loop), began_(loop.uptime()) {}

  bool is_due() const { return loop_.uptime() - began_ >= slice; }

  Task<> rest() {
    co_await yield();
    began_ = loop_.uptime();
  }

 private:
  static constexpr Duration slice = 5ms;

  Loop& loop_;
  Duration began_;
};

}  // namespace drover
