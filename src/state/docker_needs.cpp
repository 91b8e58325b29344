#include "state/docker_needs.hpp"

#include "state/indexes/networks.hpp"

namespace drover {

std::vector<DockerNeed> docker_needs_of(const State& state, const Workload* workload, const RevisionView& revision) {
  std::vector<DockerNeed> all;
  const Needs& needs = revision.needs;
  if (workload != nullptr && workload->spec.is_manual()) all.push_back({DockerFeature::docker_run, "docker run"});
  if (!needs.engine_field.empty()) all.push_back({DockerFeature::engine_fields, needs.engine_field});
  for (const std::string& name : needs.networks) {
    const Network* network = state.index<NetworkIndex>().called(name);
    if (network == nullptr || !network->spec.spans_nodes())
      all.push_back({DockerFeature::engine_networks, "the network " + quote(name)});
  }
  for (const std::string& name : needs.volumes) {
    const auto* volume = state.get<Volume>(revision.revision->meta.ns, name);
    if (volume != nullptr && !volume->spec.driver.empty() && volume->spec.driver != "local")
      all.push_back({DockerFeature::volume_drivers, "the volume driver " + quote(volume->spec.driver)});
  }
  return all;
}

}  // namespace drover
