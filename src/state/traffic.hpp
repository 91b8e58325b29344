#pragma once

#include "state/state.hpp"

namespace drover {

/// The Services that select the replicas of the workload's template.
ObjectSet<Service> services_of(const State& state, const Workload& workload);

/// Whether a Service leads to it.
bool is_in_traffic(const State& state, const Replica& replica);
/// Whether a Service that falls back to unready replicas selects the replica, as that of a Compose service does.
bool has_fallback_service(const State& state, const Replica& replica);
/// Whether one of the replica's containers runs, as far as its node has said.
bool has_running_container(const Replica& replica);

/// The replica's container number on Docker networks. One from before numbers were stored counts as the first.
inline std::int64_t container_number(const Replica& replica) { return std::max<std::int64_t>(replica.spec.number, 1); }

/// Gives the new replicas of one workload the container numbers that Compose would.
class ContainerNumbers {
 public:
  ContainerNumbers(const State& state, const Workload& workload) : state_(state), workload_(workload) {}

  /// The number of the replica that `replica` replaces, or else the lowest free one. 0 if it is on no Docker network.
  std::int64_t take_for(const Replica& replica);

 private:
  const State& state_;
  const Workload& workload_;
  /// Filled on first use, so that a workload with no Docker network costs nothing.
  std::set<std::int64_t> taken_;
  std::int64_t lowest_free_ = 0;
};

/// The further names that Services give the replica on those of its networks that only its engine has.
NetworkAttachments engine_aliases_of(const State& state, const Replica& replica);

/// Gives a replica that has just got its node an address there, and its networks, if it is to have any.
/// The node must have one free.
void give_address(const State& state, Replica& replica);

}  // namespace drover
