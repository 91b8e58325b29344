#pragma once

#include "state/state.hpp"

namespace drover {

/// Volumes that must all be on one node, with the Workloads and Jobs that mount them. A volume is on one node, and so
/// is whatever mounts it, so a workload that mounts two volumes joins the users of both.
class VolumeGroup {
 public:
  /// Finds all that is joined to these volumes of the namespace. Those among `freed` count as on no node.
  VolumeGroup(const State& state, std::string_view ns, const Strings& volumes, Strings freed = {});

  bool is_shared() const { return users_.size() > 1; }
  /// By node, one of the group's volumes that is there. More than one node means that the group cannot all run.
  const NameMap<std::string>& data_by_node() const { return data_by_node_; }

  /// The nodes that the placement rules of every user allow. A user whose rules allow no node at all is left out of
  /// this, so that it does not hold up the others.
  std::vector<const NodeView*> allowed_nodes() const;
  /// Whether the node has free what all the users request together.
  bool has_room_on(const NodeView& node) const;
  /// Where a volume goes if it must be made before any user is placed. Null if no ready node is allowed.
  const NodeView* best_node() const;

  /// Why the users cannot all run on one node, or nothing if they can.
  std::optional<std::string> conflict() const;

 private:
  struct User {
    const Object* object = nullptr;
    const Placement* placement = nullptr;
    Resources one_replica;
    std::int64_t count = 1;
  };

  void add_volume(const std::string& name, Strings& unvisited);
  void add_user(const Object& object, Strings& unvisited);
  std::vector<const User*> placeable_users() const;

  const State& state_;
  std::string ns_;
  Strings freed_;
  /// The nodes with a stale copy of one of its volumes that is on no node yet.
  std::set<std::string> stale_nodes_;
  std::vector<User> users_;
  NameMap<std::string> data_by_node_;
};

}  // namespace drover
