#include "scheduler/volume_affinity.hpp"

#include "state/indexes/transfers.hpp"
#include "state/indexes/volumes.hpp"
#include "state/volume_groups.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

/// Whether the Volume will be on no node once `leaving`, and the replicas that are stopping now, have gone.
bool is_about_to_be_freed(const State& state, const Volume& volume, const std::vector<const Replica*>& leaving) {
  if (!is_unmade(state, volume)) return false;
  const std::vector<const Replica*> users = live_users_of(state, volume);
  return !users.empty() && std::ranges::all_of(users, [&](const Replica* user) {
    return (user->is_stopping() && !user->spec.manual) || std::ranges::count(leaving, user) > 0;
  });
}

std::optional<BlockedReason> held_by_transfer(const State& state, std::string_view ns, std::string_view volume) {
  const VolumeTransfer* transfer = state.index<TransferIndex>().of(ns, volume);
  if (transfer == nullptr || !transfer->holds_replicas_back()) return std::nullopt;
  return BlockedReason{BlockedCause::data, fmt::format("the volume {} is being {}", quote(volume), transfer->verb()),
                       false};
}

VolumeAffinity affinity_to_all(const std::vector<std::pair<std::string, VolumeLocation>>& places,
                               const NameMap<std::string>& planned) {
  VolumeAffinity affinity;
  for (const auto& [name, place] : places) {
    if (!place.objection.empty()) return {.refusal = BlockedReason{BlockedCause::data, place.objection}};
    const std::string* node = place.node.empty() ? lookup(planned, name) : &place.node;
    if (node == nullptr) continue;
    if (!affinity.node.empty() && affinity.node != *node) {
      return {.refusal = BlockedReason{BlockedCause::data,
                                       fmt::format("the volume {} is on {}, but {} is on {}", quote(affinity.volume),
                                                   affinity.node, quote(name), *node),
                                       true,
                                       {Remedy::for_author("move those volumes to one node")}}};
    }
    affinity = {*node, name};
  }
  return affinity;
}

}  // namespace

Strings VolumeAffinities::engine_volumes(const RevisionView& revision) const {
  // A count for each node or group asks for a volume on each, and `docker run` has a Volume for each name.
  return workload_ == nullptr || workload_->spec.has_many_shares() || workload_->spec.is_manual()
             ? Strings()
             : revision.needs.engine_volumes;
}

void VolumeAffinities::note_placed(const RevisionView& revision, const std::string& node) {
  for (const std::string& volume : revision.needs.volumes) planned_.emplace(volume, node);
  for (const std::string& volume : engine_volumes(revision)) planned_.emplace(volume, node);
}

VolumeAffinity VolumeAffinities::of_group(const RevisionView& revision, const Strings& freed) const {
  const VolumeGroup group(state_, revision.revision->meta.ns, revision.needs.volumes, freed);
  // Where the group cannot all run anyway, this replica at least should.
  if (!group.is_shared() || group.conflict()) return {};
  if (!group.data_by_node().empty()) return {group.data_by_node().begin()->first, group.data_by_node().begin()->second};
  VolumeAffinity affinity;
  for (const NodeView* node : group.allowed_nodes()) {
    affinity.allowed.insert(node);
    if (group.has_room_on(*node)) affinity.roomy.insert(node);
  }
  return affinity;
}

NameMap<std::string> VolumeAffinities::stale_copies(const RevisionView& revision,
                                                    std::string_view identity_slot) const {
  const std::string& ns = revision.revision->meta.ns;
  NameMap<std::string> found;
  const auto add = [&](const std::string& engine_name, std::string_view name) {
    for (const std::string& node : stale_copies_of(state_, engine_name)) found.emplace(node, name);
  };
  for (const std::string& name : revision.needs.volumes) {
    const auto* volume = state_.get<Volume>(ns, name);
    add(volume == nullptr ? default_engine_name(ns, name) : volume->on_engine().engine_name, name);
  }
  // An identity slot that has data says where its copy is.
  for (const std::string& name :
       state_.index<VolumeIndex>().of_identity(ns, identity_slot).empty() ? engine_volumes(revision) : Strings())
    add(name, name);
  // Only an identity slot with a stable name comes back after its Volumes are gone.
  if (workload_ == nullptr || !workload_->spec.is_ordinal()) return found;
  const std::size_t prefix = default_engine_name(ns, "").size();
  for (const StaleCopies* record : stale_copies_of_identity(state_, ns, identity_slot))
    add(record->engine_name, std::string_view(record->engine_name).substr(prefix));
  return found;
}

VolumeAffinity VolumeAffinities::of_idle(const Replica& replica) const {
  for (const Volume* volume : volumes_of(state_, replica)) {
    if (std::optional<BlockedReason> held = held_by_transfer(state_, volume->meta.ns, volume->meta.name))
      return {.refusal = std::move(held)};
    if (volume->is_on_one_disk() && volume->status.seen && volume->status.node != replica.spec.node)
      return {.refusal = BlockedReason{BlockedCause::data, fmt::format("the volume {} has gone to {}, and {} is on {}",
                                                                       quote(volume->meta.name), volume->status.node,
                                                                       replica.title(), replica.spec.node)}};
  }
  return {replica.spec.node};
}

VolumeAffinity VolumeAffinities::of(const RevisionView& revision, std::string_view identity_slot,
                                    const std::vector<const Replica*>& leaving) const {
  const std::string& ns = revision.revision->meta.ns;
  Strings names = revision.needs.volumes;
  for (const Volume* volume : state_.index<VolumeIndex>().of_identity(ns, identity_slot))
    names.push_back(volume->meta.name);
  std::vector<std::pair<std::string, VolumeLocation>> places;
  Strings freed;
  for (const std::string& name : names) {
    const auto* volume = state_.get<Volume>(ns, name);
    if (volume != nullptr && volume->meta.is_being_deleted())
      return {.refusal = BlockedReason{BlockedCause::data, fmt::format("the volume {} is being destroyed", quote(name)),
                                       false}};
    if (std::optional<BlockedReason> held = held_by_transfer(state_, ns, name)) return {.refusal = std::move(held)};
    if (volume == nullptr || !is_about_to_be_freed(state_, *volume, leaving)) {
      places.emplace_back(name, locate_volume(state_, ns, name));
    } else if (leaving.empty()) {
      return {.refusal = BlockedReason{
                  BlockedCause::data,
                  fmt::format("{} has yet to say whether it has made the volume {}", volume->status.node, quote(name)),
                  false}};
    } else {
      freed.push_back(name);
      places.emplace_back(name, VolumeLocation());
    }
  }
  // An identity slot that has data says where its copy is.
  if (names.size() == revision.needs.volumes.size()) {
    for (const std::string& name : engine_volumes(revision))
      places.emplace_back(name, locate_engine_volume(state_, ns, name, workload_->spec.placement));
  }
  VolumeAffinity affinity = affinity_to_all(places, planned_);
  if (affinity.node.empty() && !affinity.refusal && !revision.needs.volumes.empty()) return of_group(revision, freed);
  return affinity;
}

}  // namespace drover
