#include "wire/directory.hpp"

namespace drover::wire {
namespace {

template <class T>
void take_entries(NameMap<Boxed<T>>& all, NameMap<Boxed<T>>& delta) {
  for (auto& [key, entry] : delta) {
    if (entry) {
      all[key] = std::move(entry);
    } else {
      all.erase(key);
    }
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

void Directory::take(Directory delta) {
  if (delta.complete) *this = {.complete = true, .cluster = delta.cluster};
  if (delta.settings) settings = std::move(delta.settings);
  if (delta.certificates) certificates = std::move(delta.certificates);
  take_entries(peers, delta.peers);
  take_entries(members, delta.members);
  take_entries(services, delta.services);
  take_entries(policies, delta.policies);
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
