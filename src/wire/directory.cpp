#include "wire/directory.hpp"

#include <set>

#include "base/encoding.hpp"

namespace drover::wire {
namespace {

constexpr std::uint32_t shared_parts = 64;

template <class T>
void take_entries(NameMap<Boxed<T>>& all, NameMap<Boxed<T>>& changes, const Directory& delta) {
  if (const std::set<std::string> replaced(delta.replaced.begin(), delta.replaced.end()); !replaced.empty())
    std::erase_if(all, [&](const auto& held) { return replaced.contains(part_of(held.first, *held.second)); });
  for (auto& [key, entry] : changes) {
    if (entry) {
      all[key] = std::move(entry);
      continue;
    }
    // An entry that leaves a shared part for its namespace's has been put there already.
    const auto held = all.find(key);
    if (held != all.end() && (delta.versions.empty() || delta.versions.contains(part_of(key, *held->second))))
      all.erase(held);
  }
}

}  // namespace

std::string shared_part_of(std::string_view key) {
  return std::to_string(read_big_endian(hash_of(key)) % shared_parts);
}

void take_versions(PartVersions& all, const PartVersions& changes) {
  for (const auto& [part, version] : changes) {
    if (version == 0) {
      all.erase(part);
    } else {
      all[part] = version;
    }
  }
}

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
  fields.add("private", &Member::is_private);
  fields.add("visited", &Member::visited);
}

void ServiceEntry::describe(Fields<ServiceEntry>& fields) {
  fields.add("namespace", &ServiceEntry::ns);
  fields.add("name", &ServiceEntry::name);
  fields.add("address", &ServiceEntry::address);
  fields.add("spec", &ServiceEntry::spec);
  fields.add("waits", &ServiceEntry::waits);
  fields.add("private", &ServiceEntry::is_private);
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
  fields.add("versions", &Directory::versions);
  fields.add("replaced", &Directory::replaced);
  fields.add("private", &Directory::is_private);
}

void Directory::take(Directory delta) {
  if (delta.complete) *this = {.complete = true};
  if (!delta.cluster.empty()) cluster = delta.cluster;
  take_versions(versions, delta.versions);
  if (delta.settings) settings = std::move(delta.settings);
  if (delta.certificates) certificates = std::move(delta.certificates);
  take_entries(peers, delta.peers, delta);
  take_entries(members, delta.members, delta);
  take_entries(services, delta.services, delta);
  take_entries(policies, delta.policies, delta);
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
