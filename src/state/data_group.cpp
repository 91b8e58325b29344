#include "state/data_group.hpp"

#include "state/indexes/transfers.hpp"
#include "state/indexes/volumes.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

template <class T>
bool add_once(std::vector<const T*>& list, const T* item) {
  if (item == nullptr || std::ranges::count(list, item) > 0) return false;
  list.push_back(item);
  return true;
}

/// The Volumes that must be where one replica of the owner is, whichever replica that is.
std::vector<const Volume*> volumes_binding(const State& state, const Object& owner) {
  const auto* workload = owner.as<Workload>();
  // Each container from `docker run` has a template of its own.
  if (workload != nullptr && workload->spec.is_manual()) return {};
  const Strings names =
      needs_of(workload != nullptr ? workload->spec.replica_template : owner.as<Job>()->spec.replica_template).volumes;
  std::vector<const Volume*> volumes;
  for (const std::string& name : names) add_once(volumes, state.get<Volume>(owner.meta.ns, name));
  if (workload != nullptr && (!names.empty() || workload->spec.per == Per::one_node))
    std::ranges::copy(state.index<VolumeIndex>().of_identities_of(*workload), std::back_inserter(volumes));
  return volumes;
}

}  // namespace

DataGroup DataGroup::of(const State& state, const Volume& volume) {
  DataGroup group{volume.status.node, {&volume}};
  const auto add_volumes = [&](const auto& volumes) {
    for (const Volume* other : volumes) {
      if (other->status.node == group.node && !group.node.empty()) add_once(group.volumes, other);
    }
  };
  const auto add_owner = [&](const Object* owner) {
    if (add_once(group.owners, owner)) add_volumes(volumes_binding(state, *owner));
  };
  std::size_t visited = 0;
  while (visited < group.volumes.size()) {
    const Volume& next = *group.volumes[visited++];
    const std::string& ns = next.meta.ns;
    for (const Object* mounter : state.mounters_of(ns, next.meta.name)) add_owner(mounter);
    if (!next.status.identity_slot.empty()) {
      add_owner(state.get<Workload>(ns, next.status.workload));
      add_volumes(state.index<VolumeIndex>().of_identity(ns, next.status.identity_slot));
    }
    for (const Replica* replica : live_users_of(state, next)) {
      if (!replica->is_done() && add_once(group.replicas, replica)) add_volumes(volumes_of(state, *replica));
    }
  }
  std::ranges::sort(group.volumes, {}, [](const Volume* member) { return std::string_view(member->meta.name); });
  return group;
}

std::optional<std::string> DataGroup::tie_to_node() const {
  const std::string_view company = volumes.size() > 1 ? ", which must stay with the rest," : "";
  for (const Volume* volume : volumes) {
    if (!volume->status.host_paths.empty())
      return fmt::format("{}{} stands for {}, which is not Drover's to copy", volume->title(), company,
                         join_some(volume->status.host_paths));
    if (!volume->is_on_one_disk())
      return fmt::format("{}{} has a driver or options, so its data is not Drover's to copy", volume->title(), company);
  }
  for (const Replica* replica : replicas) {
    if (replica->spec.manual)
      return fmt::format("the container {} from docker run uses it, and never moves", replica->spec.manual->name);
    if (replica->owner() == nullptr)
      return fmt::format("{} uses it, and has no workload to replace it", replica->title());
  }
  for (const Object* owner : owners) {
    if (const auto* workload = owner->as<Workload>(); workload != nullptr && workload->spec.per == Per::node)
      return fmt::format("{} has replicas for each node, so that data is {}'s own", workload->title(), node);
  }
  return std::nullopt;
}

const StandbyPolicy* DataGroup::standby_policy() const {
  for (const Volume* volume : volumes) {
    if (volume->spec.standby) return &*volume->spec.standby;
  }
  return nullptr;
}

std::vector<const Replica*> writers_of(const State& state, const Volume& volume) {
  std::vector<const Replica*> users = live_users_of(state, volume);
  std::erase_if(users, std::mem_fn(&Replica::is_idle));
  return users;
}

std::vector<const Workload*> workloads_using(const State& state, const Volume& volume) {
  std::vector<const Workload*> workloads;
  add_once(workloads, state.get<Workload>(volume.meta.ns, volume.status.workload));
  for (const Object* mounter : state.mounters_of(volume.meta.ns, volume.meta.name))
    add_once(workloads, mounter->as<Workload>());
  return workloads;
}

const BackupPolicy* backup_commands_for(const Workload& workload, const Volume& volume) {
  if (!workload.spec.backup) return nullptr;
  const BackupPolicy& policy = *workload.spec.backup;
  const TemplateVolume* named = workload.spec.replica_template.find_volume(policy.volume);
  if (named == nullptr) return &policy;
  const std::string name =
      named->volume_name().value_or(fmt::format("{}-{}", named->name, volume.status.identity_slot));
  return name == volume.meta.name ? &policy : nullptr;
}

std::string_view why_not_backed_up(const State& state, const Volume& volume) {
  if (!volume.status.host_paths.empty()) return "host path";
  if (!volume.is_on_one_disk()) return "has a driver";
  const auto opts_out = [](const Workload* workload) { return !workload->spec.backup.or_default().is_enabled; };
  const std::vector<const Workload*> users = workloads_using(state, volume);
  // One workload that does not care for the data does not decide for another that shares it.
  if (!volume.spec.is_backed_up || (!users.empty() && std::ranges::all_of(users, opts_out))) return "off";
  const auto* node = state.get<Node>("", volume.status.node);
  return node != nullptr && node->is_simulated() ? "simulated" : "";
}

bool awaits_dump(const State& state, const Replica& replica) {
  const auto& transfers = state.index<TransferIndex>();
  if (transfers.bound_for(replica.spec.node).empty()) return false;
  return std::ranges::any_of(volumes_of(state, replica), [&](const Volume* volume) {
    const VolumeTransfer* transfer = transfers.of(volume->meta.ns, volume->meta.name);
    return transfer != nullptr && transfer->status.step == TransferStep::loading;
  });
}

}  // namespace drover
