#pragma once

#include "model/docker_options.hpp"
#include "model/service.hpp"
#include "wire/policy.hpp"

namespace drover::wire {

/// What the server knows that would explain why a node does not answer another.
enum class PeerHealth : std::uint8_t { well, blocked, down };
constexpr std::array<std::string_view, 3> names_of(PeerHealth /*unused*/) { return {"well", "blocked", "down"}; }

/// A node that has a subnet.
struct Peer {
  /// None if other nodes cannot reach it.
  Ipv4 address;
  Subnet subnet;
  bool is_proxy = false;
  /// The node is Outdated and is sent no NetworkPolicies, so it has not checked what it passes on from its host or a
  /// published port.
  bool ignores_policies = false;
  /// These two are as in its `NodeNetwork`.
  std::string public_key;
  bool is_encrypted = false;
  PeerHealth health = PeerHealth::well;

  /// False for a simulated node, and for any other that no tunnel could lead to.
  bool is_addressable() const { return address || !public_key.empty(); }

  static void describe(Fields<Peer>& fields);
};

/// A replica on the network.
struct Member {
  std::string ns;
  std::string node;
  /// None on a node that does not route.
  Ipv4 address;
  /// Members that share a scope reach each other. Each scope has the names that this one answers to there.
  NameMap<Strings> scopes;
  /// It reaches nothing beyond its scopes.
  bool is_confined = false;
  /// The Services of its namespace that select it, and whether they lead to it now.
  Strings services;
  bool is_ready = false;
  /// Those that have names.
  NameMap<std::int64_t> ports;
  /// From `--dns`.
  std::vector<Ipv4> upstreams;
  /// From `--link`: the name that each alias stands for.
  NameMap<std::string> links;
  /// Its name below its Services', if it has a stable one.
  std::string host;
  /// It is not ready but runs, so a Service that falls back to unready replicas may lead to it.
  bool is_fallback = false;
  /// Its container number, if a Service with `networks` selects it. A replica shares it with its successor.
  std::int64_t number = 0;
  /// With a number: whether `tasks.NAME` lists it. One that is stopping, idle or on standby is left out.
  bool is_task = false;
  /// Null unless a NetworkPolicy refers to it.
  Boxed<PolicyTraits> traits;
  /// It is in its namespace's part of the directory.
  bool is_private = false;
  /// The other namespaces whose Networks it is on.
  Strings visited;

  static void describe(Fields<Member>& fields);
};

/// The scope of the replicas that name no network. Any other is a Network's name.
inline std::string scope_of_namespace(std::string_view ns) { return qualified(ns, ""); }

/// Those that it has for a container of `askers_ns`. The longer ones are as Kubernetes spells them.
Strings names_of_service(std::string_view ns, const std::string& name, std::string_view askers_ns);

struct ServiceEntry {
  std::string ns;
  std::string name;
  Ipv4 address;
  ServiceSpec spec;
  /// A workload behind it may be at 0, so the proxy holds a request until a replica takes it.
  bool waits = false;
  /// It is in its namespace's part of the directory.
  bool is_private = false;

  static void describe(Fields<ServiceEntry>& fields);
};

struct Certificates {
  /// A chain and its key, in PEM.
  NameMap<std::string> by_host;
  /// Of the ACME account's key, which is all it takes to answer a challenge.
  std::string thumbprint;

  static void describe(Fields<Certificates>& fields);
};

// Each entry of the directory is in one part. Every node has the shared parts, over which entries are spread by their
// keys. A namespace's part goes only to the nodes whose replicas can reach what is in it.

std::string shared_part_of(std::string_view key);
inline std::string private_part_of(std::string_view ns) { return qualified(ns, ""); }
/// Empty for a shared part.
inline std::string_view namespace_of_part(std::string_view part) {
  return part.ends_with('/') ? part.substr(0, part.size() - 1) : std::string_view();
}

template <class Entry>
std::string part_of(std::string_view key, const Entry& entry) {
  if constexpr (requires { entry.is_private; }) {
    if (entry.is_private) return private_part_of(entry.ns);
  }
  return shared_part_of(key);
}

/// By part. A version follows from the part's contents alone, so any server can tell whether a node has them. That of
/// an empty part is 0.
using PartVersions = NameMap<std::int64_t>;

/// Makes the changes, and keeps no zeros.
void take_versions(PartVersions& all, const PartVersions& changes);

/// All that a node must know of the network, or what has changed in that.
struct Directory {
  bool complete = false;
  std::string cluster;
  /// If set, the node is to report this number once it has acted on the message.
  std::int64_t receipt = 0;
  std::optional<ClusterNetworkSpec> settings;
  /// By name, by uid, and by `namespace/name`. Null for one that has gone.
  NameMap<Boxed<Peer>> peers;
  NameMap<Boxed<Member>> members;
  NameMap<Boxed<ServiceEntry>> services;
  /// By `namespace/name` too.
  NameMap<Boxed<PolicyEntry>> policies;
  /// Only a proxy is sent any.
  std::optional<Certificates> certificates;
  /// Of the parts that the message changes, as they are after it.
  PartVersions versions;
  /// The parts that it gives whole, in place of what the node has.
  Strings replaced;
  /// The message is about namespaces' parts. One about the shared parts follows, and the node acts on both at once.
  bool is_private = false;

  bool empty() const {
    return !settings && peers.empty() && members.empty() && services.empty() && policies.empty() && !certificates;
  }
  /// After this a complete one has no nulls.
  void take(Directory delta);

  static void describe(Fields<Directory>& fields);
};

/// The addresses that a `--dns` names, or none if the container is to ask those itself: a node cannot ask for it what
/// is inside it or inside the cluster.
std::vector<Ipv4> upstreams_in(const ContainerDns& dns, const Subnet& range);

}  // namespace drover::wire
