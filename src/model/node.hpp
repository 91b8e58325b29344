#pragma once

#include "model/address.hpp"
#include "model/docker_features.hpp"
#include "model/gpu.hpp"
#include "model/object.hpp"
#include "model/resources.hpp"

namespace drover {

/// How long a node is silent before its replicas are Lost.
inline constexpr Duration longest_silence = 10s;

/// The version of the wire protocol that this release speaks. It rises when the previous release could not read a
/// message.
inline constexpr std::int64_t current_agent_protocol = 3;

enum class Availability : std::uint8_t { active, cordoned, draining, fenced };
constexpr std::array<std::string_view, 4> names_of(Availability /*unused*/) {
  return {"active", "cordoned", "draining", "fenced"};
}

struct NodeSpec {
  Availability availability = Availability::active;
  Strings groups;
  /// The cause, by the GPU's id.
  NameMap<std::string> withdrawn_gpus;

  static void describe(Fields<NodeSpec>& fields);
};

enum class NodePhase : std::uint8_t {
  not_ready,
  ready,
  lost,
  /// Its agent is alive but of an earlier protocol, so it is told nothing and reports nothing. Its replicas keep the
  /// status that they last had.
  outdated,
};
constexpr std::array<std::string_view, 4> names_of(NodePhase /*unused*/) {
  return {"NotReady", "Ready", "Lost", "Outdated"};
}

struct NodeIdentity {
  std::string key;
  bool joined = false;

  static void describe(Fields<NodeIdentity>& fields);
};

enum class NetworkMode : std::uint8_t { none, local, routed };
constexpr std::array<std::string_view, 3> names_of(NetworkMode /*unused*/) { return {"None", "Local", "Routed"}; }

/// Whether packets pass between a node and the other live nodes.
enum class Traffic : std::uint8_t { unknown, flowing, partial, blocked };
constexpr std::array<std::string_view, 4> names_of(Traffic /*unused*/) {
  return {"Unknown", "Flowing", "Partial", "Blocked"};
}

struct NodeNetwork {
  NetworkMode mode = NetworkMode::none;
  /// The server's own, whatever the agent says.
  Subnet subnet;
  std::string failure;
  Strings warnings;
  Traffic traffic = Traffic::unknown;
  std::string traffic_message;
  std::string public_key;
  /// Between two nodes that have this, there is WireGuard or no traffic. A node that joins an encrypted cluster has it
  /// from the start. One that ran without encryption gets it once WireGuard has reached all of its peers.
  bool is_encrypted = false;

  static void describe(Fields<NodeNetwork>& fields);
};

struct NodeStatus {
  NodePhase phase = NodePhase::not_ready;
  std::string message;
  std::string address;
  Strings other_addresses;
  NodeNetwork network;
  NameMap<Quantity> capacity;
  NameMap<Quantity> allocatable;
  Strings gpus;
  std::vector<GpuDevice> gpu_devices;
  std::string gpu_failure;
  NameMap<std::string> volumes;
  Strings compose_projects;
  Labels engine_labels;
  Labels agent_labels;
  Strings agent_groups;
  std::string agent_version;
  std::string engine_version;
  std::string engine_api;
  std::vector<DockerFeature> lacks;
  /// The server's own, whatever the agent says.
  NodeIdentity identity;
  Duration silence = 0s;
  bool replacement_paused = false;
  bool has_old_agent = false;
  /// Releases up to protocol 2 did not store this.
  std::int64_t agent_protocol = 2;

  static void describe(Fields<NodeStatus>& fields);
};

struct Node : Resource<Node> {
  NodeSpec spec;
  NodeStatus status;

  bool is_ready() const { return status.phase == NodePhase::ready; }
  bool is_lost() const { return status.phase == NodePhase::lost; }
  /// Its containers are taken to be running.
  bool is_alive() const { return is_ready() || status.phase == NodePhase::outdated; }
  /// Its agent was of an earlier protocol when it was last heard. Unlike the phase, this holds from the start of an
  /// upgraded server, and while the node is Lost.
  bool is_outdated() const { return status.agent_protocol < current_agent_protocol; }
  bool takes_replicas() const { return is_ready() && spec.availability == Availability::active; }
  bool is_simulated() const { return status.agent_labels.contains(simulated_label); }

  bool lacks(DockerFeature feature) const { return std::ranges::count(status.lacks, feature) > 0; }

  bool is_routed() const { return status.network.mode == NetworkMode::routed; }
  /// True if the node runs the proxy: by its label `proxy`, and without that label, if it is a server's own node.
  bool is_proxy() const {
    const std::string* label = lookup(*meta.labels, "proxy");
    return is_routed() && (label != nullptr ? *label == "true" : !status.identity.joined && !is_simulated());
  }
  /// A node with the label `namespace` is reserved for that namespace.
  bool is_open_to(std::string_view ns) const {
    const std::string_view kept_for = attribute("namespace");
    return kept_for.empty() || kept_for == ns;
  }
  /// What a constraint sees under `key`: its name for `node`, else its label, else its engine's, else nothing.
  std::string_view attribute(std::string_view key) const;

  static const Kind& info();
  static void describe(Fields<Node>& fields);
};

}  // namespace drover
