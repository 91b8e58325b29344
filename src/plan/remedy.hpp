#pragma once

#include "model/fields.hpp"

namespace drover {

/// Something that would remove a blocked reason. The API puts it into words and commands, by what its reader may do.
struct Remedy {
  enum class Action : std::uint8_t {
    /// No command does these two, so `detail` has the words. The first is for whoever may change the workload.
    change_workload,
    change_cluster,

    // These are about `node`.
    uncordon,
    fence,
    open_node,
    allow_node,
    delete_containers,
    move_data,
    /// `detail` is the name of the Volume of which it has a stale copy.
    discard_copy,
    /// `detail` is the group.
    join_group,
    /// `detail` is the constraint.
    label_node,
    /// `detail` is the name of a workload that has a replica there.
    lower_others_floor,
    loosen_others_affinity,

    /// `detail` is the rule.
    soften_constraint,
    soften_affinity,
    /// `amount` is how many nodes have no free slot.
    raise_slots,
    /// To `amount`.
    lower_floor,
    /// Of the resource `detail`, to `amount`.
    lower_request,
    /// For the resource `detail`, of which one replica is charged `amount`.
    raise_quota,
    /// `detail` is its name.
    delete_replica,
    start_stack,
    unsuspend_job,
    roll_gradually,
    undo,
    resume,
    promote,
  };

  Action action = Action::change_cluster;
  std::string node;
  std::string detail;
  std::int64_t amount = 0;

  /// The words begin with a verb, so that "ask an admin to" can stand before them.
  static Remedy for_author(std::string words) { return {Action::change_workload, "", std::move(words)}; }
  static Remedy for_admin(std::string words) { return {Action::change_cluster, "", std::move(words)}; }
  static Remedy floor_of(std::int64_t floor) { return {Action::lower_floor, "", "", std::max<std::int64_t>(floor, 0)}; }
  /// The two ways on from a lost node.
  static std::vector<Remedy> for_lost(const std::string& node) {
    return {for_admin(fmt::format("bring {} back", node)), {Action::fence, node}};
  }
};

/// A Remedy, for one reader.
struct Help {
  std::string words;
  /// Shell commands, to be run in order. There are none unless the reader may run them.
  Strings commands;

  static void describe(Fields<Help>& fields);
};

}  // namespace drover
