#include "agent/host.hpp"

#include "model/needs.hpp"
#include "wire/labels.hpp"

namespace drover {

Labels Host::marks() const { return {{labels::cluster, cluster}, {labels::node, settings.node}}; }

Task<Result<>> Host::start_again(std::string id) {
  const Result<> started = co_await engine.start(id);
  const bool lacks_network = !started && started.error().code == Code::not_found && network != nullptr;
  co_return lacks_network&& co_await network->mend(id) ? co_await engine.start(id) : started;
}

std::string AssignmentContext::engine_name(std::string_view part) const {
  return engine_name_of(assignment.ns, assignment.name, part);
}

Labels AssignmentContext::marks() const {
  Labels all = host.marks();
  all[labels::uid] = assignment.uid;
  return all;
}

bool AssignmentContext::must_wait_for_leftovers() const {
  const bool could_clash = !bundle->volumes.empty() || !assignment.kept_volumes.empty() || !assignment.gpus.empty() ||
                           !needs_of(recipe()).ports.empty();
  return could_clash && host.has_leftovers();
}

}  // namespace drover
