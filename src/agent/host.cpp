#include "agent/host.hpp"

#include "agent/labels.hpp"

namespace drover {

Labels Host::marks() const { return {{labels::cluster, cluster}, {labels::node, settings.node}}; }

std::string Errand::engine_name(std::string_view part) const {
  return fmt::format("{}_{}_{}", assignment.ns, assignment.name, part);
}

Labels Errand::marks() const {
  Labels all = host.marks();
  all[labels::uid] = assignment.uid;
  return all;
}

}  // namespace drover
