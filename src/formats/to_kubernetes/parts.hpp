#pragma once

#include "formats/conversion.hpp"

namespace drover::to_kubernetes {

/// The manifests so far.
class Output {
 public:
  /// Adds a manifest in the namespace of the Drover document `of`. The returned reference stays valid.
  json::object& add(std::string_view api_version, std::string_view kind, const std::string& name, const Given& of);
  /// Like `add`, with the name, labels and annotations of `of`.
  json::object& add_like(std::string_view api_version, std::string_view kind, const Given& of);
  bool has(std::string_view kind, const std::string& name, const Given& of) const;
  /// Adds a PersistentVolumeClaim, unless one of that name has been added.
  void need_claim(const std::string& name, const Given& of, const Given& use);

  std::deque<json::object> manifests;
  /// What each name on a Docker network selects, by `network/name`, so that a link to it can be written.
  NameMap<json::object> selectors_on_networks;
};

json::object claim_spec(const Given& use);
/// The `template` of a Workload or a Job, with its placement, priority and stop.
json::object pod_template(Output& output, const Given& owner);
/// What Kubernetes can do of a container's `docker`. It may add to the pod's spec.
void write_engine_fields(Output& output, const Given& owner, const Given& docker, json::object& container,
                         json::object& pod);
void write_placement(const Given& placement, const json::object& labels, json::object& pod);

void write_workload(Output& output, const Given& workload);
void write_job(Output& output, const Given& job);
void write_service(Output& output, const Given& service);

/// A duration in seconds, rounded up.
std::int64_t seconds_in(const Given& duration);

}  // namespace drover::to_kubernetes
