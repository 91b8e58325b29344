#include "decide/ties.hpp"

#include "state/volume_groups.hpp"
#include "state/whereabouts.hpp"

namespace drover {

Strings Ties::engine_volumes(const RevisionView& revision) const {
  // A count for each node or group asks for a volume on each, and `docker run` has a Volume for each name.
  return workload_ == nullptr || workload_->spec.has_many_shares() || workload_->spec.is_manual()
             ? Strings()
             : revision.needs.engine_volumes;
}

void Ties::note_placed(const RevisionView& revision, const std::string& node) {
  for (const std::string& volume : revision.needs.volumes) planned_.emplace(volume, node);
  for (const std::string& volume : engine_volumes(revision)) planned_.emplace(volume, node);
}

Tie Ties::of_group(const RevisionView& revision) const {
  const VolumeGroup group(state_, revision.revision->meta.ns, revision.needs.volumes);
  // Where the group cannot all run anyway, this replica at least should.
  if (!group.is_shared() || group.conflict()) return {};
  if (!group.data_by_node().empty()) return {group.data_by_node().begin()->first, group.data_by_node().begin()->second};
  Tie tie;
  for (const NodeView* node : group.allowed_nodes()) {
    tie.allowed.insert(node);
    if (group.has_room_on(*node)) tie.roomy.insert(node);
  }
  return tie;
}

Tie Ties::of(const RevisionView& revision, std::string_view seat) const {
  const std::string& ns = revision.revision->meta.ns;
  Strings names = revision.needs.volumes;
  for (const Volume* volume : state_.volumes_of_seat(ns, seat)) names.push_back(volume->meta.name);
  std::vector<std::pair<std::string, Whereabouts>> places;
  for (const std::string& name : names) {
    if (const auto* volume = state_.get<Volume>(ns, name); volume != nullptr && volume->meta.is_being_deleted())
      return {.refusal = Obstacle{"Data", fmt::format("the volume {} is being destroyed", quote(name)), false}};
    places.emplace_back(name, locate_volume(state_, ns, name));
  }
  // A seat that has data says where its copy is.
  if (names.size() == revision.needs.volumes.size()) {
    for (const std::string& name : engine_volumes(revision))
      places.emplace_back(name, locate_engine_volume(state_, ns, name, workload_->spec.placement));
  }
  Tie tie;
  for (const auto& [name, place] : places) {
    if (!place.objection.empty()) return {.refusal = Obstacle{"Data", place.objection}};
    const std::string* node = place.node.empty() ? lookup(planned_, name) : &place.node;
    if (node == nullptr) continue;
    if (!tie.node.empty() && tie.node != *node) {
      return {.refusal = Obstacle{"Data",
                                  fmt::format("the volume {} is on {}, but {} is on {}", quote(tie.volume), tie.node,
                                              quote(name), *node),
                                  true,
                                  {Remedy::for_author("move those volumes to one node")}}};
    }
    tie = {*node, name};
  }
  return tie.node.empty() && !revision.needs.volumes.empty() ? of_group(revision) : tie;
}

}  // namespace drover
