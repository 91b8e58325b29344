#pragma once

#include <memory>
#include <vector>

#include "plan/quota.hpp"
#include "scheduler/prospects.hpp"

namespace drover {

/// The reservations that bind one Job: those of the Jobs that come before it by priority and by claim. The Job may use
/// their room if it ends before they could start, or if it leaves them enough.
class Bookings {
 public:
  Bookings(const State& state, const Job& job, Time now);

  bool empty() const { return holders_.empty(); }
  /// Whether one of them has the node, whatever the Job could still do there.
  bool has_node(const NodeView& node) const;
  bool has_one_in_namespace() const;
  /// The earliest start among those that the Job would end before, and that only its fair share bars it from passing.
  std::optional<Time> barred_until() const;

  /// Whether one more of the Job's replicas on the node could delay one of them. `own` is what checks those replicas.
  bool is_delayed_on(const NodeView& node, const NodeFilter& own) const;
  /// As `quota_headroom`, less what those in the Job's own namespace will need.
  Headroom headroom(const RevisionView& revision, const Resources& spent) const;

 private:
  struct Holder {
    const Job* job;
    const Booking* booking;
    /// Whether the Job is sure to have ended before this one could start.
    bool ends_in_time;
    /// Whether it ends early enough for its fair share too.
    bool can_be_backfilled;
    /// Made when it is first needed.
    mutable std::shared_ptr<const Prospects> prospects;
  };

  void add(const Job& other, const Job& job);
  const Prospects* prospects_of(const Holder& holder) const;
  bool leaves_enough(const Holder& holder, const NodeView& node, const NodeFilter& own) const;

  const State& state_;
  std::string_view ns_;
  Time now_;
  std::vector<Holder> holders_;
};

}  // namespace drover
