#pragma once

#include "controllers/autoscaling/meter.hpp"
#include "plan/shares.hpp"
#include "reconcile/autoscaling.hpp"

namespace drover {

/// One look at a workload for its Autoscaler: what to ask the nodes, and what their answers come to. It copies what it
/// needs, so the state may change while they are asked.
class Survey {
 public:
  Survey(const State& state, const AutoscalerSpec& spec, const Workload& workload, Time now);

  NameMap<wire::UsageQuery> queries() const;
  /// One input for each node or group if those are sized separately, and otherwise one for all.
  std::vector<AutoscalerInput> evidence(const Meter& meter) const;
  /// The proxies, each with what to ask it. Empty if no route leads to the workload.
  NameMap<wire::UsageQuery> queries_for_proxies() const;

 private:
  struct Subject {
    std::string name;
    std::string uid;
    std::string node;
    Resources requests;
    bool is_ready = false;
  };

  /// The replicas that get one count.
  struct Part {
    AutoscalerInput counts;
    std::vector<Subject> subjects;
  };

  void add_replicas(const State& state, const AutoscalerSpec& spec, const Workload& workload, const Shares& shares,
                    Time now);
  void add_routes(const State& state, const Workload& workload);
  static Readings readings_of(const std::vector<Subject>& subjects, const Metric& metric, const Meter& meter);
  void add_requests(const Meter& meter, AutoscalerInput& evidence) const;

  /// By the name of the node or the group, or by nothing.
  NameMap<Part> parts_;
  /// By key. All but `requests`.
  NameMap<Metric> metrics_;
  /// By `namespace/name`: the part of the Service's requests that this workload gets.
  NameMap<double> services_;
  Strings proxies_;
};

}  // namespace drover
