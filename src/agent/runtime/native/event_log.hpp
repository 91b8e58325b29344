#pragma once

#include <deque>

#include "agent/runtime/runtime.hpp"

namespace drover {

struct RuntimeEvent {
  /// `container`, `image` or `volume`, and an action, in the words of the Docker API.
  std::string_view type;
  std::string action;
  std::string subject;
  Labels attributes;
  Time time;
};

/// The latest things that have happened in the native runtime. Each event has a number, from 0 on.
class EventLog {
 public:
  explicit EventLog(const Loop& loop) : loop_(loop) {}

  void add(RuntimeEvent event);
  std::int64_t oldest() const { return next_ - std::ssize(kept_); }
  std::int64_t next() const { return next_; }
  /// Waits for the event if it has yet to happen. `expired` if it is no longer kept.
  Task<Result<RuntimeEvent>> read(std::int64_t number);
  std::unique_ptr<EventFeed> subscribe();

 private:
  const Loop& loop_;
  std::deque<RuntimeEvent> kept_;
  std::int64_t next_ = 0;
  Signal added_;
};

}  // namespace drover
