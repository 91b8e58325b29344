#pragma once

#include "model/node.hpp"
#include "model/rule.hpp"
#include "model/template.hpp"

namespace drover {

/// Which nodes a workload's replicas may have, and which they prefer.
struct Placement {
  Strings nodes;
  Strings groups;
  std::vector<Rule> constraints;
  std::vector<Rule> affinity;
  std::optional<std::int64_t> slots;
  std::string spread;
  bool pack = false;

  /// The first of `groups` that the node is in, or null.
  const std::string* group_of(const Node& node) const;
  /// Whether the node is open to the namespace, is among `nodes` and `groups`, and meets the hard constraints.
  bool admits(const Node& node, std::string_view ns) const;
  bool has_node_rules() const { return !nodes.empty() || !groups.empty() || !constraints.empty(); }
  /// True if there is a hard `!=` affinity, which also keeps later replicas away.
  bool is_anti_affine_to() const;

  static void describe(Fields<Placement>& fields);
};

bool meets(const Node& node, const Rule& constraint);

/// A replica, or one that is yet to be made, as affinity sees it.
struct Neighbour {
  std::string_view name;
  std::string_view workload;
  const Labels& labels;
  const Template& replica_template;

  /// True if the rule's pattern matches this replica, whether or not the rule is negated.
  bool is_meant_by(const Rule& affinity) const;
};

}  // namespace drover
