#pragma once

#include <set>

#include "wire/directory.hpp"

namespace drover {

inline constexpr const char* bridge_name = "drover0";
inline constexpr const char* tunnel_name = "drover-vxlan";
/// The start of the name of the WireGuard interface. See `wireguard_name`.
inline constexpr const char* wireguard_prefix = "drover-wg";

/// The VXLAN interface and the WireGuard interface, as a rule of nftables matches them.
inline Strings tunnel_patterns() { return {quote(tunnel_name), quote(fmt::format("{}*", wireguard_prefix))}; }

/// What carries the traffic to another node.
enum class Tunnel : std::uint8_t { none, vxlan, wireguard };

/// The containers of one node that see the same names and reach the same addresses.
struct View {
  std::string ns;
  Strings scopes;
  bool is_confined = false;
  /// None for the host's own.
  std::vector<Ipv4> upstreams;
  NameMap<std::string> links;
  /// The Services with `networks` that select these containers. To them those names give the replicas' own addresses,
  /// as under Compose, since a program may listen on what its own name resolves to.
  Strings own_services;
  /// Set if the view is that of its service's only container. A predecessor or a successor is then left out of those
  /// answers.
  Ipv4 sole_container;
  std::vector<Ipv4> clients;
};

/// The directory, sorted for the use of one node that has a subnet. It refers to the directory.
struct Topology {
  using Members = std::vector<const wire::Member*>;

  /// `silent` has the subnets of the nodes that do not answer. `proven_keys` is as in `WireGuard`.
  Topology(const wire::Directory& its_directory, const std::string& its_node, std::set<Subnet> silent = {},
           std::set<std::string> proven_keys = {});

  Ipv4 gateway() const { return gateway_of(self.subnet); }
  /// The replicas that the Service selects, in order of address.
  const Members& selected_by(const wire::ServiceEntry& service) const;
  /// Of those, the ones that it leads to: the ready ones, or failing that its fallbacks. With a scope, only the
  /// replicas on that network count. Those on silent nodes are left out unless there are no others, since it may be
  /// the question that was lost.
  Members endpoints_of(const wire::ServiceEntry& service, std::string_view scope = {}) const;
  bool is_on_silent_node(Ipv4 address) const;

  /// Whether the peer is another node that a tunnel could lead to.
  bool is_remote(const wire::Peer& peer) const { return peer.subnet != self.subnet && peer.is_addressable(); }
  /// Whether VXLAN is accepted from the peer: the cluster is not encrypted, or one of the two is still changing over.
  bool allows_clear_text(const wire::Peer& peer) const;
  /// A pair that is changing over stays on VXLAN until a handshake has shown that WireGuard passes between them.
  Tunnel tunnel_to(const wire::Peer& peer) const;

  const wire::Directory& directory;
  std::string node;
  ClusterNetworkSpec settings;
  wire::Peer self;
  Members locals;
  /// By a hash of what they see, which is fit for the name of a file or a chain.
  NameMap<View> views;
  /// Only the scopes of those views.
  NameMap<Members> scopes;
  /// For each of those scopes, the Services that have names there.
  NameMap<std::vector<const wire::ServiceEntry*>> services_on;

 private:
  void add_local(const wire::Member& member);
  void place_services();

  std::set<Subnet> silent_;
  std::set<std::string> proven_keys_;
  /// By the Service's `namespace/name`.
  NameMap<Members> selected_;
};

}  // namespace drover
