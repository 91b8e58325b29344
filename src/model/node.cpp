#include "model/node.hpp"

namespace drover {

void NodeSpec::describe(Fields<NodeSpec>& fields) {
  fields
      .add("availability", &NodeSpec::availability,
           "Only an active node gets new replicas. Draining moves them off; fencing declares them dead.")
      .always();
  fields.add("groups", &NodeSpec::groups, "The groups that it is in.")
      .check([](const Strings& groups, ValidationErrors& faults) {
        for (const std::string& group : groups) {
          if (const FieldError objection = check_short_name(group)) faults.add(*objection);
        }
      });
  fields.add("withdrawnGpus", &NodeSpec::withdrawn_gpus,
             "The GPUs that nothing may run on, by UUID, each with the cause. Drover adds those that fail.");
}

void NodeIdentity::describe(Fields<NodeIdentity>& fields) {
  fields.add("key", &NodeIdentity::key, "The fingerprint of its agent's key. No other agent can use the name.");
  fields.add("joined", &NodeIdentity::joined, "It came by `drover join`, and is not a server's own node.");
}

void NodeNetwork::describe(Fields<NodeNetwork>& fields) {
  fields.add("mode", &NodeNetwork::mode, "Routed: all of it works. Local: only names work, among its own containers.");
  fields.add("subnet", &NodeNetwork::subnet, "Its replicas' addresses.");
  fields.add("failure", &NodeNetwork::failure, "Why its network cannot be set up. It gets no new replicas meanwhile.");
  fields.add("warnings", &NodeNetwork::warnings, "What it cannot do, and why.");
  fields.add("traffic", &NodeNetwork::traffic,
             "Whether packets pass to the other live nodes. While it is Blocked, the node gets no new replicas.");
  fields.add("trafficMessage", &NodeNetwork::traffic_message, "Where packets do not pass, and how to mend that.");
  fields.add("publicKey", &NodeNetwork::public_key, "Its WireGuard key. It has none if it lacks WireGuard.");
  fields.add("encrypted", &NodeNetwork::is_encrypted,
             "It neither sends nor accepts clear text, except with nodes for which this is false.");
}

void NodeStatus::describe(Fields<NodeStatus>& fields) {
  fields
      .add("phase", &NodeStatus::phase,
           "NotReady while its engine does not answer. Lost after 10 s of that, or of silence. Outdated while its "
           "agent is too old for the server.")
      .always();
  fields.add("message", &NodeStatus::message, "Why it is not ready.");
  fields.add("address", &NodeStatus::address, "Where other nodes reach it: from `--address`, or as it was found.");
  fields.add("otherAddresses", &NodeStatus::other_addresses,
             "Those that its interfaces had when its agent started. A project's hooks cannot be at any.");
  fields.add("network", &NodeStatus::network, "Its part in the cluster's network.");
  fields.add("capacity", &NodeStatus::capacity, "The `cpu`, `memory`, `replicas` and counted resources that it has.");
  fields.add("allocatable", &NodeStatus::allocatable,
             "The capacity, less `--reserve` and the GPUs that are withdrawn or that other containers have.");
  fields.add("gpus", &NodeStatus::gpus, "The GPUs that may be handed out, by UUID, or without one by index.");
  fields.add("gpuDevices", &NodeStatus::gpu_devices, "All its GPUs and MIG instances.");
  fields.add("gpuFailure", &NodeStatus::gpu_failure,
             "Why NVML does not answer. No GPU that it has told of is handed out meanwhile.");
  fields.add("volumes", &NodeStatus::volumes,
             "Its engine's named volumes, each with a running container that uses it and is not Drover's.");
  fields.add("composeProjects", &NodeStatus::compose_projects,
             "The projects that `docker compose` is running on its engine, past Drover.");
  fields.add(
      "engineLabels", &NodeStatus::engine_labels,
      "Its engine's labels, with `runtime`, `storagedriver`, `kernelversion`, `operatingsystem` and `architecture`.");
  fields.add("agentLabels", &NodeStatus::agent_labels, "The labels that came from `--label`.");
  fields.add("agentGroups", &NodeStatus::agent_groups, "The groups that came from `--group`.");
  fields.add("agentVersion", &NodeStatus::agent_version, "The version of Drover on it.");
  fields.add("engineVersion", &NodeStatus::engine_version,
             "The version of its Docker Engine, or `native` with that of crun or runc.");
  fields.add("lacks", &NodeStatus::lacks,
             "What its runtime cannot do. Work that needs one of these goes to another node.");
  fields.add("engineApiVersion", &NodeStatus::engine_api,
             "The newest version of the Docker API that its engine speaks.");
  fields.add("identity", &NodeStatus::identity, "Who may speak for it.");
  fields.add("silence", &NodeStatus::silence,
             "While it is Lost: for how long, at least, a leading server has heard nothing.");
  fields.add("replacementPaused", &NodeStatus::replacement_paused,
             "It was lost together with most nodes, so its replicas are not replaced.");
  fields.add("oldAgent", &NodeStatus::has_old_agent,
             "Its agent is too old for the server, and gets no new work until `drover node upgrade`.");
  fields.add("agentProtocol", &NodeStatus::agent_protocol, "The version of the protocol that its agent speaks.");
}

std::string_view Node::attribute(std::string_view key) const {
  if (key == "node") return meta.name;
  const std::string* value = lookup(*meta.labels, key);
  if (value == nullptr) value = lookup(status.engine_labels, key);
  return value == nullptr ? std::string_view() : *value;
}

const Kind& Node::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "Node",
                         "nodes",
                         {"no"},
                         false,
                         "A host that runs containers. Its agent makes it; you can change its labels and its spec.",
                         make};
  return kind;
}

void Node::describe(Fields<Node>& fields) {
  fields.add("spec", &Node::spec, "What you want of it.").always();
  fields.add("status", &Node::status, "Written by Drover.").always();
}

}  // namespace drover
