#include "model/cluster_network.hpp"

#include "model/hook_url.hpp"
#include "model/names.hpp"

namespace drover {
namespace {

FieldError check_range(const Subnet& range) {
  if (range.prefix < 8) return "it can be no larger than a /8";
  const std::uint32_t top = range.first.bits >> 24U;
  if (top == 0 || top == 127 || top >= 224 || range.overlaps({{0xa9fe0000}, 16}))
    return "those addresses have a meaning of their own";
  return std::nullopt;
}

void check_fixed_names(const NameMap<std::vector<Ipv4>>& hosts, ValidationErrors& faults) {
  for (const auto& [name, addresses] : hosts) {
    if (const FieldError objection = check_name(name)) faults.add(name, *objection);
    if (addresses.empty()) faults.add(name, "give at least one address");
  }
}

FieldError check_email(std::string_view email) {
  const auto halves = cut(email, '@');
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || cut(".+-_", letter);
  };
  if (email.empty() || (halves && std::ranges::all_of(halves->first, is_plain) && !check_name(halves->second)))
    return std::nullopt;
  return fmt::format("{} is not an e-mail address", quote(email));
}

FieldError check_acme_server(std::string_view text) {
  const Result<HookUrl> url = HookUrl::parse(text);
  return url && url->uses_tls ? FieldError() : fmt::format("{} is not an https URL", quote(text));
}

}  // namespace

void DnsSettings::describe(Fields<DnsSettings>& fields) {
  fields.add("hosts", &DnsSettings::hosts, "Fixed names that every container can look up, each with its addresses.")
      .check(check_fixed_names);
  fields.add("upstreams", &DnsSettings::upstreams,
             "Who is asked about all other names. Default: each node's own resolvers.");
  fields
      .add("servers", &DnsSettings::servers,
           "DNS servers of your own, which new replicas ask in place of Drover's. They must serve the feed of names.")
      .check([](const std::vector<Ipv4>& all) {
        return all.size() > 3 ? FieldError("a resolver asks three at most") : std::nullopt;
      });
}

void AcmeSettings::describe(Fields<AcmeSettings>& fields) {
  fields
      .add("email", &AcmeSettings::email,
           "For the account. Giving it accepts the authority's terms, and turns `tls: auto` on.")
      .check(check_email);
  fields.add("server", &AcmeSettings::server, "The URL of the authority's directory.").check(check_acme_server);
}

void ProxySettings::describe(Fields<ProxySettings>& fields) {
  fields.add("httpPort", &ProxySettings::http_port, "Where the proxy takes HTTP.").range(1, 65535);
  fields.add("httpsPort", &ProxySettings::https_port, "Where it takes HTTPS.").range(1, 65535);
  fields.add("acme", &ProxySettings::acme, "Where certificates for `tls: auto` come from.");
  fields.rule([](const ProxySettings& proxy, ValidationErrors& faults) {
    if (proxy.http_port == proxy.https_port) faults.add("httpsPort", "it is the same as httpPort");
  });
}

void ClusterNetworkSpec::describe(Fields<ClusterNetworkSpec>& fields) {
  fields
      .add("range", &ClusterNetworkSpec::range,
           "The addresses of Services and replicas. It can change while no container has one.")
      .pinned()
      .check(check_range);
  fields
      .add("nodePrefix", &ClusterNetworkSpec::node_prefix,
           "The prefix length of each node's subnet. It can change when `range` can.")
      .pinned()
      .range(16, 28);
  fields.add("encryption", &ClusterNetworkSpec::encryption,
             "Of the traffic between nodes. `none` sends it in clear, over VXLAN, for a trusted fast network.");
  fields.add("wireguardPort", &ClusterNetworkSpec::wireguard_port, "The UDP port for encrypted traffic between nodes.")
      .range(1, 65535);
  fields.add("vxlanPort", &ClusterNetworkSpec::vxlan_port, "The UDP port for clear traffic between nodes.")
      .range(1, 65535);
  fields.add("servicesOnHosts", &ClusterNetworkSpec::services_on_hosts,
             "Which Services a node's own programs can call. With `needed`, a node is told only of those that its "
             "replicas, its published ports and its proxy can reach.");
  fields.add("dns", &ClusterNetworkSpec::dns, "What containers can look up beside Services and each other.");
  fields.add("proxy", &ClusterNetworkSpec::proxy, "For the routes of Services.");
  fields.rule([](const ClusterNetworkSpec& spec, ValidationErrors& faults) {
    if (spec.range.prefix >= spec.node_prefix)
      faults.add("range", fmt::format("it has no room for Services and a node's /{}; widen it, or raise nodePrefix",
                                      spec.node_prefix));
    if (spec.encrypts() && spec.wireguard_port == spec.vxlan_port)
      faults.add("wireguardPort", "it is the same as vxlanPort");
  });
}

const Kind& ClusterNetwork::info() {
  static const Kind kind{
      "drover.dev",
      "v1",
      "ClusterNetwork",
      "clusternetworks",
      {},
      false,
      "The settings of the network, DNS and proxy. It is named `default`; without it the defaults hold.",
      make};
  return kind;
}

void ClusterNetwork::describe(Fields<ClusterNetwork>& fields) {
  fields.add("spec", &ClusterNetwork::spec, "What you want.").always();
  fields.rule([](const ClusterNetwork& network, ValidationErrors& faults) {
    if (network.meta.name != only_name)
      faults.add("metadata.name", fmt::format("there is only one, named {}", only_name));
  });
}

}  // namespace drover
