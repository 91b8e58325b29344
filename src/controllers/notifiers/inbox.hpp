#pragma once

#include <optional>
#include <vector>

#include "model/event.hpp"

namespace drover {

/// An Event, and how often it has happened since it was last told.
struct Occurrence {
  std::shared_ptr<const Event> event;
  std::int64_t count = 0;
};

/// What one message tells.
struct Notice {
  std::vector<Occurrence> occurrences;
  /// How many more there were than one message lists.
  std::int64_t unlisted = 0;
  /// When it was made, and the time of the earliest repeat that it leaves for a later message, if there is one.
  Time made;
  Time repeats_from;
};

/// Gathers one Notifier's Events into messages, and holds back repeats. Its size has a bound, whatever comes.
class Inbox {
 public:
  Inbox(Duration group_wait, Duration repeat_after) : group_wait_(group_wait), repeat_after_(repeat_after) {}

  void add(std::shared_ptr<const Event> event, Time now);
  /// When the next message is due. Nothing while there is nothing to tell.
  std::optional<Time> due() const;
  /// All that may be told now, oldest first.
  Notice take(Time now);

 private:
  struct Entry {
    /// Its count is 0 if there has been no repeat since it was told.
    Occurrence untold;
    Time since;
    Time quiet_until;
  };

  Duration group_wait_;
  Duration repeat_after_;
  /// By the Event's `NAMESPACE/NAME`, which stands for its object, its reason and its words.
  NameMap<Entry> entries_;
  std::int64_t overflow_ = 0;
  Time overflow_since_;
};

}  // namespace drover
