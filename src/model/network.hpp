#pragma once

#include "model/docker_body.hpp"
#include "model/object.hpp"

namespace drover {

struct NetworkSpec {
  std::string engine_name;
  json::object docker;

  /// Whether it asks for nothing that only a network in an engine can give: a driver, options or addresses.
  bool spans_nodes() const;
  bool is_internal() const { return Peek(docker)["Internal"].is_true(); }

  static void describe(Fields<NetworkSpec>& fields);
};

struct Network : Resource<Network> {
  NetworkSpec spec;

  /// The id that Docker's clients know the network by, whatever its id is on each node.
  std::string docker_id() const;
  static const Kind& info();
  static void describe(Fields<Network>& fields);
};

/// Whether every engine has a network of this name, or it is none at all.
bool is_built_in_network(std::string_view name);

/// What Docker's clients call the network of a container that names none. Here it is that of its namespace.
inline constexpr const char* default_network = "bridge";
/// The names of the networks that Drover keeps in an engine for its own use start with this. It sorts first, since that
/// is the network which an engine gives a container's default route.
inline constexpr std::string_view own_network_prefix = "0.drover.";
/// The network in the engine that every routed container is on.
inline constexpr const char* cluster_network_name = "0.drover.cluster";

inline constexpr const char* resolv_conf_path = "/etc/resolv.conf";
/// The key in an endpoint's `DriverOpts` that holds the sysctls of its interface.
inline constexpr const char* endpoint_sysctls_option = "com.docker.network.endpoint.sysctls";

}  // namespace drover
