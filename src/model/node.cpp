#include "model/node.hpp"

namespace drover {

void NodeStatus::describe(Fields<NodeStatus>& fields) {
  fields.add("phase", &NodeStatus::phase, "Ready while its agent is connected and its engine answers.").always();
  fields.add("message", &NodeStatus::message, "Why it is not ready.");
  fields.add("capacity", &NodeStatus::capacity, "The `cpu`, `memory` and `replicas` that it has room for.");
  fields.add("allocatable", &NodeStatus::allocatable, "The capacity, less what `--reserve` keeps back.");
  fields.add("agentLabels", &NodeStatus::agent_labels, "The labels that came from `--label`.");
  fields.add("agentVersion", &NodeStatus::agent_version, "The version of Drover on it.");
  fields.add("engineVersion", &NodeStatus::engine_version, "The version of its Docker Engine.");
}

const Kind& Node::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "Node",
                         "nodes",
                         {"no"},
                         false,
                         "A Docker host. Its agent makes it; you can change its labels.",
                         make};
  return kind;
}

void Node::describe(Fields<Node>& fields) { fields.add("status", &Node::status, "Written by Drover.").always(); }

}  // namespace drover
