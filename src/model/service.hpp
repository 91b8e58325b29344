#pragma once

#include "model/address.hpp"
#include "model/cluster_network.hpp"
#include "model/container.hpp"
#include "model/needs.hpp"

namespace drover {

struct ServicePort {
  std::string name;
  std::int64_t port = 0;
  PortReference target;
  Protocol protocol = Protocol::tcp;
  std::int64_t publish = 0;

  static void describe(Fields<ServicePort>& fields);
};

/// `auto`, or `{secret: NAME}`.
struct RouteTls {
  /// Empty for `auto`.
  std::string secret;

  bool operator==(const RouteTls&) const = default;
};
DROVER_DECLARE_TYPE(RouteTls);

struct Route {
  std::string host;
  std::string path = "/";
  std::int64_t port = 0;
  std::optional<RouteTls> tls;
  std::int64_t listen = 0;
  bool proxy_protocol = false;
  std::vector<Subnet> allowed;
  bool strips_path = false;

  bool is_tcp() const { return listen != 0; }
  bool is_wildcard() const { return host.starts_with('*'); }
  bool has_auto_tls() const { return tls && tls->secret.empty(); }
  /// The Secret that its certificate is in. Empty if it has no TLS.
  std::string secret() const { return has_auto_tls() ? "tls-" + host : tls.value_or(RouteTls()).secret; }
  /// The path without a trailing slash, so that `/` is empty.
  std::string_view prefix() const {
    return std::string_view(path).substr(0, path.size() - (path.ends_with('/') ? 1 : 0));
  }

  static void describe(Fields<Route>& fields);
};

/// What a Service's name is answered with.
enum class Resolution : std::uint8_t { address, ready_replicas, all_replicas };
constexpr std::array<std::string_view, 3> names_of(Resolution /*unused*/) {
  return {"address", "readyReplicas", "allReplicas"};
}

struct ServiceSpec {
  Labels selector;
  std::vector<ServicePort> ports;
  std::vector<Route> routes;
  bool exported = false;
  Resolution answer = Resolution::address;
  Strings aliases;
  /// The Service's names on each Docker network, by the network's name in the engine.
  NetworkAttachments networks;
  std::string numbered_name;
  bool falls_back_to_unready = false;

  /// Whether some clients reach every port of its replicas through it.
  bool has_every_port() const { return ports.empty() || !networks.empty(); }
  /// Whether only the containers on its `networks` can reach it.
  bool is_only_on_networks() const { return !networks.empty() && ports.empty(); }
  /// The Service's port that the route leads to.
  std::int64_t port_of(const Route& route) const { return route.port != 0 ? route.port : ports.front().port; }
  /// The ports that the Service publishes on every node.
  std::vector<HostPort> published() const;

  static void describe(Fields<ServiceSpec>& fields);
};

struct ServiceStatus {
  Ipv4 address;

  static void describe(Fields<ServiceStatus>& fields);
};

struct Service : Resource<Service> {
  ServiceSpec spec;
  ServiceStatus status;

  /// Each way to reach the Service, in words.
  Strings addresses(const ProxySettings& proxy) const;

  static const Kind& info();
  static void describe(Fields<Service>& fields);
};

std::string url_of(const Route& route, const ProxySettings& proxy);

}  // namespace drover
