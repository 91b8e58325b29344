#include "wire/directory.hpp"

namespace drover::wire {
namespace {

template <class T>
void take_entries(NameMap<Boxed<T>>& all, NameMap<Boxed<T>>& news) {
  for (auto& [key, entry] : news) entry ? void(all[key] = std::move(entry)) : void(all.erase(key));
}

void remove_third_protocol_fields(Directory& directory) {
  directory.policies.clear();
  for (auto& [name, peer] : directory.peers) {
    if (peer) *peer = {peer->address, peer->subnet, peer->is_proxy};
  }
  if (directory.settings) {
    const ClusterNetworkSpec defaults;
    directory.settings->encryption = defaults.encryption;
    directory.settings->wireguard_port = defaults.wireguard_port;
  }
  for (auto& [uid, member] : directory.members) {
    if (!member) continue;
    member->is_fallback = member->is_task = false;
    member->number = 0;
    member->traits.reset();
  }
  for (auto& [key, service] : directory.services) {
    if (service && service->spec.is_only_on_networks()) service.reset();
    if (!service) continue;
    // All go, or a path that is to be stripped would fall through to another route.
    if (std::ranges::any_of(service->spec.routes, &Route::strips_path)) service->spec.routes.clear();
    service->spec.networks.clear();
    service->spec.numbered_name.clear();
    service->spec.falls_back_to_unready = false;
  }
}

}  // namespace

Strings names_of_service(std::string_view ns, const std::string& name, std::string_view askers_ns) {
  const std::string full = fmt::format("{}.{}", name, ns);
  Strings names{full, full + ".svc", full + ".svc.cluster.local"};
  if (ns == askers_ns) names.push_back(name);
  return names;
}

void Peer::describe(Fields<Peer>& fields) {
  fields.add("address", &Peer::address);
  fields.add("subnet", &Peer::subnet);
  fields.add("proxy", &Peer::is_proxy);
  fields.add("ignoresPolicies", &Peer::ignores_policies);
  fields.add("publicKey", &Peer::public_key);
  fields.add("encrypted", &Peer::is_encrypted);
  fields.add("health", &Peer::health);
}

void Member::describe(Fields<Member>& fields) {
  fields.add("namespace", &Member::ns);
  fields.add("node", &Member::node);
  fields.add("address", &Member::address);
  fields.add("scopes", &Member::scopes);
  fields.add("confined", &Member::is_confined);
  fields.add("services", &Member::services);
  fields.add("ready", &Member::is_ready);
  fields.add("ports", &Member::ports);
  fields.add("upstreams", &Member::upstreams);
  fields.add("links", &Member::links);
  fields.add("host", &Member::host);
  fields.add("fallback", &Member::is_fallback);
  fields.add("number", &Member::number);
  fields.add("task", &Member::is_task);
  fields.add("traits", &Member::traits);
}

void ServiceEntry::describe(Fields<ServiceEntry>& fields) {
  fields.add("namespace", &ServiceEntry::ns);
  fields.add("name", &ServiceEntry::name);
  fields.add("address", &ServiceEntry::address);
  fields.add("spec", &ServiceEntry::spec);
  fields.add("waits", &ServiceEntry::waits);
}

void Certificates::describe(Fields<Certificates>& fields) {
  fields.add("byHost", &Certificates::by_host);
  fields.add("thumbprint", &Certificates::thumbprint);
}

void Directory::describe(Fields<Directory>& fields) {
  fields.add("complete", &Directory::complete);
  fields.add("cluster", &Directory::cluster);
  fields.add("receipt", &Directory::receipt);
  fields.add("settings", &Directory::settings);
  fields.add("peers", &Directory::peers);
  fields.add("members", &Directory::members);
  fields.add("services", &Directory::services);
  fields.add("policies", &Directory::policies);
  fields.add("certificates", &Directory::certificates);
}

void Directory::take(Directory news) {
  if (news.complete) *this = {.complete = true, .cluster = news.cluster};
  if (news.settings) settings = std::move(news.settings);
  if (news.certificates) certificates = std::move(news.certificates);
  take_entries(peers, news.peers);
  take_entries(members, news.members);
  take_entries(services, news.services);
  take_entries(policies, news.policies);
}

Directory Directory::for_old_agent(std::int64_t protocol) const {
  Directory plain = *this;
  remove_third_protocol_fields(plain);
  if (protocol >= 2) return plain;
  for (auto& [uid, member] : plain.members) {
    if (member) member->host.clear();
  }
  for (auto& [key, service] : plain.services) {
    if (!service) continue;
    ServiceSpec& spec = service->spec;
    // All go, or a path that is guarded would fall through to one that is not.
    if (std::ranges::any_of(spec.routes, [](const Route& route) { return !route.allowed.empty(); }))
      spec.routes.clear();
    spec = {{}, spec.ports, spec.routes, spec.exported};
  }
  return plain;
}

std::vector<Ipv4> upstreams_in(const ContainerDns& dns, const Subnet& range) {
  std::vector<Ipv4> all;
  for (const std::string& given : dns.servers) {
    const Result<Ipv4> address = Ipv4::parse(given);
    if (!address || address->bits >> 24U == 127 || !*address || range.contains(*address)) return {};
    all.push_back(*address);
  }
  return all;
}

}  // namespace drover::wire
