#include "agent/network/names.hpp"

#include "model/names.hpp"

namespace drover {
namespace {

using Addresses = NameMap<std::vector<Ipv4>>;

Addresses names_in(const Scene& scene, const std::string& scope) {
  Addresses all;
  for (const wire::Member* member : scene.scopes.at(scope)) {
    for (const std::string& name : member->scopes.at(scope)) {
      if (check_data_key(name)) continue;
      all[lowercase(name)].push_back(member->address);
      if (!check_data_key(scope)) all[lowercase(fmt::format("{}.{}", name, scope))].push_back(member->address);
    }
  }
  return all;
}

void add_service(const Scene& scene, const wire::ServiceEntry& service, const View& view, Addresses& all) {
  static const Scene::Members none;
  const Scene::Members* found = lookup(scene.selected, qualified(service.ns, service.name));
  const Scene::Members& selected = found == nullptr ? none : *found;
  std::vector<Ipv4> answer;
  if (service.spec.answer == Resolution::address) answer.push_back(service.address);
  for (const wire::Member* member : service.spec.answer == Resolution::address ? none : selected) {
    if (member->is_ready || service.spec.answer == Resolution::all_replicas) answer.push_back(member->address);
  }
  for (const std::string& name : wire::names_of_service(service.ns, service.name, view.ns)) {
    all.emplace(name, answer);
    for (const wire::Member* member : selected) {
      if (!member->host.empty()) all.emplace(fmt::format("{}.{}", member->host, name), std::vector{member->address});
    }
  }
  for (const std::string& alias : service.ns == view.ns ? service.spec.aliases : Strings())
    all.emplace(lowercase(alias), answer);
}

Result<std::string> words_of(Peek list, std::string_view option) {
  Strings words;
  for (const Peek item : list.items()) {
    words.push_back(item.text());
    if (!std::ranges::all_of(words.back(), [](char letter) { return letter > ' ' && letter < '\x7f'; }))
      return fail(Code::invalid, "{}: {} is not one word", option, quote(words.back()));
  }
  return join(words, " ");
}

}  // namespace

NameFiles names_for(const Scene& scene, const View& view) {
  NameFiles files;
  Addresses all;
  const std::string own_scope = wire::scope_of_namespace(view.ns);
  for (const std::string& scope : view.scopes) {
    if (scope != own_scope) all.merge(names_in(scene, scope));
  }
  for (const auto& [key, service] : scene.directory.services) {
    if (view.is_confined || (service->ns != view.ns && !service->spec.exported)) continue;
    add_service(scene, *service, view, all);
    // Or a question for its IPv6 address would go upstream.
    files.servers +=
        fmt::format("server=/{0}.{1}/{0}.{1}.svc/{0}.{1}.svc.cluster.local/\n", service->name, service->ns);
  }
  if (std::ranges::count(view.scopes, own_scope) > 0) all.merge(names_in(scene, own_scope));
  all.merge(Addresses(scene.settings.dns.hosts));
  for (const auto& [alias, name] : view.links) {
    if (const auto* addresses = lookup(all, lowercase(name)); addresses != nullptr && !check_data_key(alias))
      all[lowercase(alias)] = *addresses;
  }
  for (const auto& [name, addresses] : all) {
    for (const Ipv4 address : addresses) files.hosts += fmt::format("{} {}\n", address.text(), name);
  }
  for (const Ipv4 upstream : view.is_confined ? std::vector<Ipv4>() : view.upstreams)
    files.servers += fmt::format("server={}\n", upstream.text());
  return files;
}

Result<std::string> resolv_conf(Ipv4 resolver, Peek host_config, std::string_view hosts_own) {
  TRY_LET(search, words_of(host_config["DnsSearch"], "DnsSearch"));
  TRY_LET(options, words_of(host_config["DnsOptions"], "DnsOptions"));
  for (const std::string_view line : split(hosts_own, '\n')) {
    if (search.empty() && line.starts_with("search") && line.size() > 6) search = trim(line.substr(6));
  }
  // A Service's name must be tried as it is, before any domain is put after it. A later option overrules this one.
  return fmt::format("nameserver {}\n{}options ndots:0{}{}\n", resolver.text(),
                     search.empty() || search == "." ? "" : "search " + search + "\n", options.empty() ? "" : " ",
                     options);
}

}  // namespace drover
