#include "controllers/scaling/count_change.hpp"

namespace drover {
namespace {

void list(ScaleStatus& status, ScaleAction action) {
  if (status.actions.size() < ScaleStatus::most_listed) {
    status.actions.push_back(std::move(action));
  } else {
    ++status.unlisted;
  }
}

}  // namespace

std::vector<const Workload*> CountChangeStep::workloads() const {
  std::vector<const Workload*> found;
  for (const std::string& name : step.workloads) {
    if (const auto* workload = state().get<Workload>(ns, name);
        workload != nullptr && !workload->meta.is_being_deleted())
      found.push_back(workload);
  }
  return found;
}

void CountChangeStep::note(ScaleActionType type, const Replica& replica) {
  const std::string& container = state().revision_of(replica).revision->spec.replica_template.containers.front().name;
  list(status, {type, "", replica.owner()->name, replica.meta.name, replica.docker_name(container), replica.spec.node});
  Strings& awaited =
      type == ScaleActionType::removed || type == ScaleActionType::stopped ? status.leaving : status.arriving;
  if (awaited.size() < ScaleStatus::most_listed) awaited.push_back(replica.meta.name);
}

void CountChangeStep::note_lowered(const Workload& workload) {
  list(status, {ScaleActionType::lowered, "", workload.meta.name});
}

void CountChangeStep::note_seizures(const Summary& summary) {
  for (const Summary::Seized& one : summary.seizures)
    list(status,
         {ScaleActionType::seized, one.ns == ns ? "" : one.ns, one.workload, one.name, one.container, one.node});
}

std::string new_app(const ScaleItem& item, const Workload& workload) {
  const std::string* asked = lookup(item.labels, "app");
  const std::string* own = lookup(workload.spec.replica_template.labels, "app");
  return asked == nullptr || *asked == (own != nullptr              ? *own
                                        : workload.spec.is_manual() ? ""
                                                                    : workload.meta.name)
             ? ""
             : *asked;
}

}  // namespace drover
