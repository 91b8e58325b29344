#pragma once

#include <map>
#include <optional>
#include <vector>

#include "scheduler/prospects.hpp"
#include "scheduler/timeline.hpp"

namespace drover {

/// Estimates starts, by giving each waiting Job in turn the earliest room that those before it leave. It goes by
/// amounts, and takes every Job to run to its time limit. Nothing is placed by it.
class Timetable {
 public:
  Timetable(const State& state, Time now);

  /// Gives when the Job's next replica starts. Nothing if there is no telling, or once the estimates have taken as much
  /// work as one request may.
  std::optional<Time> add(const Job& job, const Prospects& prospects);

 private:
  struct Demand {
    Timeline::Room requests;
    Timeline::Room charge;
    Duration length;
    std::int64_t count;
    std::int64_t most_on_a_node;
    std::vector<Timeline*> nodes;
    /// Null if the namespace has no limits.
    Timeline* quota;
  };
  using Slots = std::vector<std::pair<Time, Timeline*>>;

  Timeline::Room room_of(const Resources& resources, bool has_ports = false) const;
  void add_placed(const Replica& replica, std::optional<Time> leaves = {});
  Timeline* quota_of(const std::string& ns);
  Demand demand_of(const Job& job, const Prospects& prospects);
  /// As many of the earliest as the demand counts, or none.
  Slots slots_for(const Demand& demand, Time from);
  /// Now, unless the room that is free now is backfill that the Job's fair share bars it from.
  Time first_chance(const Job& job, const Demand& demand);
  std::optional<Time> book_earliest(const Demand& demand, Time from);
  /// Takes a reservation's room out of the estimates, where there is no telling when its Job starts.
  void keep_for(const Booking& booking, const Demand& demand);

  const State& state_;
  Time now_;
  /// The names of the counted resources that are followed.
  Strings counted_;
  std::map<const NodeView*, Timeline, ByLoad> nodes_;
  NameMap<Timeline> quotas_;
  std::int64_t effort_left_ = 1'000'000;
};

}  // namespace drover
