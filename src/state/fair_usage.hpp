#pragma once

#include <string_view>

#include "model/usage_records.hpp"
#include "state/state.hpp"

// Past usage, as fair share weighs it. The meters that it is read from are written as a transaction commits. So a
// replica that an open transaction has started or ended shows at once in `held_by`, and counts from the commit on.

namespace drover {

/// GPUs, cores, GiB and replicas, each times the seconds that it was held for.
struct Usage {
  double gpu = 0;
  double cpu = 0;
  double memory = 0;
  double replicas = 0;

  Usage& operator+=(const Usage& other);
  friend Usage operator+(Usage one, const Usage& other) { return one += other; }
  Usage operator*(double factor) const;

  /// What holding this uses in one second.
  static Usage per_second(const Holding& held);
  /// From the units of a UsageSpan, and back.
  static Usage of_stored(const Holding& used) { return per_second(used) * 0.001; }
  Holding stored() const;
};

/// What a replica is charged while it runs: what it counts for against a Quota. `replica` is null for one that has
/// not been made yet.
Holding holding_of(const RevisionView& revision, const Replica* replica = nullptr);
Holding holding_of(const Resources& resources);
/// What the metered replicas of one user in one namespace hold.
Holding holding_of(const State& state, std::string_view ns, std::string_view user);
/// True while the replica is charged: it may be running, and its node is not lost.
bool is_metered(const Replica& replica);

/// What the metered replicas use in a second.
Usage held_by(const State& state, std::string_view ns);
Usage held_by(const State& state, std::string_view ns, std::string_view user);
/// What one replica of the revision would use in a second.
inline Usage rate_of(const RevisionView& revision) { return Usage::per_second(holding_of(revision)); }

/// All usage up to `now`, that of running replicas too, halved for each `usage_half_life` of its age.
Usage decayed_usage(const UsageMeter& meter, Time now);
/// It passes over the namespace's users.
Usage decayed_usage(const State& state, std::string_view ns, Time now);
/// The user is empty for services, and for Jobs that no person made.
Usage decayed_usage(const State& state, std::string_view ns, std::string_view user, Time now);

/// The usage as one number: for how many seconds it equals the whole cluster's capacity, in the resource of which it
/// took the largest part. Replicas count as a resource, so work that requests nothing has a share too.
double dominant_share(const Usage& usage, const State& state);

}  // namespace drover
