#pragma once

#include "model/address.hpp"
#include "model/object.hpp"

namespace drover {

struct DnsSettings {
  NameMap<std::vector<Ipv4>> hosts;
  std::vector<Ipv4> upstreams;
  std::vector<Ipv4> servers;

  static void describe(Fields<DnsSettings>& fields);
};

struct AcmeSettings {
  std::string email;
  std::string server = "https://acme-v02.api.letsencrypt.org/directory";

  static void describe(Fields<AcmeSettings>& fields);
};

struct ProxySettings {
  std::int64_t http_port = 80;
  std::int64_t https_port = 443;
  AcmeSettings acme;

  static void describe(Fields<ProxySettings>& fields);
};

enum class Encryption : std::uint8_t { wireguard, none };
constexpr std::array<std::string_view, 2> names_of(Encryption /*unused*/) { return {"wireguard", "none"}; }

/// Which Services a node is told of, and so which of them the programs on its host can call.
enum class ServicesOnHosts : std::uint8_t { all, needed };
constexpr std::array<std::string_view, 2> names_of(ServicesOnHosts /*unused*/) { return {"all", "needed"}; }

struct ClusterNetworkSpec {
  Subnet range{{0x0ad00000}, 12};
  std::int64_t node_prefix = 22;
  std::int64_t vxlan_port = 7444;
  DnsSettings dns;
  ProxySettings proxy;
  Encryption encryption = Encryption::wireguard;
  std::int64_t wireguard_port = 7445;
  ServicesOnHosts services_on_hosts = ServicesOnHosts::all;

  bool encrypts() const { return encryption != Encryption::none; }
  /// The addresses of Services: the start of the range, which no node gets.
  Subnet service_range() const {
    return {range.first, std::min(range.prefix + 6, static_cast<std::int32_t>(node_prefix))};
  }

  static void describe(Fields<ClusterNetworkSpec>& fields);
};

struct ClusterNetwork : Resource<ClusterNetwork> {
  static constexpr const char* only_name = "default";

  ClusterNetworkSpec spec;

  static const Kind& info();
  static void describe(Fields<ClusterNetwork>& fields);
};

}  // namespace drover
