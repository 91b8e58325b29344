#pragma once

#include "wire/directory.hpp"

namespace drover {

inline constexpr const char* bridge_name = "drover0";
inline constexpr const char* tunnel_name = "drover-vxlan";

/// The containers of one node that see the same names and reach the same addresses.
struct View {
  std::string ns;
  Strings scopes;
  bool is_confined = false;
  /// None for the host's own.
  std::vector<Ipv4> upstreams;
  NameMap<std::string> links;
  std::vector<Ipv4> clients;
};

/// The directory, sorted for the use of one node that has a subnet. It refers to the directory.
struct Scene {
  using Members = std::vector<const wire::Member*>;

  Scene(const wire::Directory& its_directory, const std::string& its_node);

  Ipv4 gateway() const { return gateway_of(self.subnet); }
  /// Its ready replicas, in order of address.
  const Members& endpoints_of(const wire::ServiceEntry& service) const;

  const wire::Directory& directory;
  ClusterNetworkSpec settings;
  wire::Peer self;
  Members locals;
  /// By a hash of what they see, which is fit for the name of a file or a chain.
  NameMap<View> views;
  /// Only the scopes of those views.
  NameMap<Members> scopes;
  NameMap<Members> endpoints;
  /// The same, with those that are not ready.
  NameMap<Members> selected;
};

}  // namespace drover
