#include "agent/network/dns/names.hpp"

#include <set>

#include "model/names.hpp"

namespace drover {
namespace {

using Addresses = NameMap<std::vector<Ipv4>>;

std::vector<Ipv4> addresses_of(const Topology::Members& members) {
  std::vector<Ipv4> addresses;
  for (const wire::Member* member : members) addresses.push_back(member->address);
  return addresses;
}

/// The names on one scope, as one view sees them.
class ScopeNames {
 public:
  ScopeNames(const Topology& topology, const View& view, const std::string& scope)
      : topology_(topology), view_(view), scope_(scope) {
    if (const auto* services = lookup(topology.services_on, scope)) {
      for (const wire::ServiceEntry* service : *services) add_network_service(*service);
    }
    for (const wire::Member* member : topology.scopes.at(scope)) {
      for (const std::string& name : member->scopes.at(scope)) {
        if (!behind_services_.contains({member, lowercase(name)})) add(name, {member->address});
      }
    }
    const auto is_silent = [&](Ipv4 address) { return topology.is_on_silent_node(address); };
    for (auto& [name, addresses] : all) {
      if (!std::ranges::all_of(addresses, is_silent)) std::erase_if(addresses, is_silent);
    }
  }

  Addresses all;
  /// Names that are never asked for upstream, even while they lead nowhere.
  Strings local_names;

 private:
  void add(const std::string& name, const std::vector<Ipv4>& addresses) {
    if (check_data_key(name)) return;
    std::ranges::copy(addresses, std::back_inserter(all[lowercase(name)]));
    if (!check_data_key(scope_))
      std::ranges::copy(addresses, std::back_inserter(all[lowercase(fmt::format("{}.{}", name, scope_))]));
  }

  bool is_own(const wire::ServiceEntry& service) const {
    return service.ns == view_.ns && std::ranges::count(view_.own_services, service.name) > 0;
  }

  std::vector<Ipv4> answer_for(const wire::ServiceEntry& service, const Topology::Members& tasks) const {
    if (is_own(service)) return view_.sole_container ? std::vector{view_.sole_container} : addresses_of(tasks);
    if (service.spec.answer == Resolution::address) return {service.address};
    return addresses_of(service.spec.answer == Resolution::all_replicas ? tasks
                                                                        : topology_.endpoints_of(service, scope_));
  }

  void add_network_service(const wire::ServiceEntry& service) {
    const Strings& names = service.spec.networks.at(scope_);
    Topology::Members tasks;
    for (const wire::Member* member : topology_.selected_by(service)) {
      if (member->is_task && member->scopes.contains(scope_)) tasks.push_back(member);
      for (const std::string& name : names) behind_services_.emplace(member, lowercase(name));
    }
    const std::vector<Ipv4> answer = answer_for(service, tasks);
    for (const std::string& name : names) {
      add(name, answer);
      add("tasks." + name, addresses_of(tasks));
      // `tasks.example.com` may well be a real host, so only the names of one word are kept from upstream.
      if (!cut(name, '.') && !check_data_key("tasks." + name)) local_names.push_back(lowercase("tasks." + name));
    }
    if (!service.spec.numbered_name.empty()) add_numbered_names(service.spec.numbered_name, tasks, answer);
  }

  void add_numbered_names(const std::string& stem, const Topology::Members& tasks, const std::vector<Ipv4>& answer) {
    // Of a replica and its successor, the one that is ready has their number.
    std::map<std::int64_t, const wire::Member*> bearers;
    for (const wire::Member* task : tasks) {
      const wire::Member*& bearer = bearers[task->number];
      if (bearer == nullptr || (task->is_ready && !bearer->is_ready)) bearer = task;
    }
    // The only container is the service, so its name outlasts deploys too.
    if (bearers.size() <= 1) return add(stem + "-1", answer);
    // Scaling down may remove any replica, and Compose's numbers have no gaps, so the highest move into those.
    std::int64_t gap = 1;
    for (const auto& [number, bearer] : bearers) {
      while (bearers.contains(gap)) ++gap;
      add(fmt::format("{}-{}", stem, number <= std::ssize(bearers) ? number : gap++), {bearer->address});
    }
  }

  const Topology& topology_;
  const View& view_;
  const std::string& scope_;
  /// The names that a Service answers to in place of one of its replicas.
  std::set<std::pair<const wire::Member*, std::string>> behind_services_;
};

void add_service(const Topology& topology, const wire::ServiceEntry& service, const View& view, Addresses& all) {
  const Topology::Members& selected = topology.selected_by(service);
  std::vector<Ipv4> answer{service.address};
  if (service.spec.answer == Resolution::ready_replicas) answer = addresses_of(topology.endpoints_of(service));
  if (service.spec.answer == Resolution::all_replicas) answer = addresses_of(selected);
  for (const std::string& name : wire::names_of_service(service.ns, service.name, view.ns)) {
    all.emplace(name, answer);
    for (const wire::Member* member : selected) {
      if (!member->host.empty()) all.emplace(fmt::format("{}.{}", member->host, name), std::vector{member->address});
    }
  }
  for (const std::string& alias : service.ns == view.ns ? service.spec.aliases : Strings())
    all.emplace(lowercase(alias), answer);
}

Result<std::string> words_of(const Strings& words, std::string_view option) {
  for (const std::string& word : words) {
    if (!std::ranges::all_of(word, [](char letter) { return letter > ' ' && letter < '\x7f'; }))
      return fail(Code::invalid, "{}: {} is not one word", option, quote(word));
  }
  return join(words, " ");
}

}  // namespace

NameFiles names_for(const Topology& topology, const View& view) {
  NameFiles files;
  Addresses all;
  const std::string own_scope = wire::scope_of_namespace(view.ns);
  for (const std::string& scope : view.scopes) {
    if (scope == own_scope) continue;
    ScopeNames names(topology, view, scope);
    all.merge(names.all);
    for (const std::string& name : names.local_names) files.servers += fmt::format("server=/{}/\n", name);
  }
  for (const auto& [key, service] : topology.directory.services) {
    if (view.is_confined || (service->ns != view.ns && !service->spec.exported)) continue;
    if (service->spec.is_only_on_networks()) continue;
    add_service(topology, *service, view, all);
    // Or a question for its IPv6 address would go upstream.
    files.servers +=
        fmt::format("server=/{0}.{1}/{0}.{1}.svc/{0}.{1}.svc.cluster.local/\n", service->name, service->ns);
  }
  if (std::ranges::count(view.scopes, own_scope) > 0) all.merge(ScopeNames(topology, view, own_scope).all);
  all.merge(Addresses(topology.settings.dns.hosts));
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

Result<std::string> resolv_conf(Ipv4 resolver, const ContainerDns& dns, std::string_view hosts_own) {
  TRY_LET(search, words_of(dns.search, "DnsSearch"));
  TRY_LET(options, words_of(dns.options, "DnsOptions"));
  for (const std::string_view line : split(hosts_own, '\n')) {
    if (search.empty() && line.starts_with("search") && line.size() > 6) search = trim(line.substr(6));
  }
  // A Service's name must be tried as it is, before any domain is put after it. A later option overrules this one.
  return fmt::format("nameserver {}\n{}options ndots:0{}{}\n", resolver.text(),
                     search.empty() || search == "." ? "" : "search " + search + "\n", options.empty() ? "" : " ",
                     options);
}

bool needs_only_service_names(const wire::Member& member) {
  return !member.is_confined && member.links.empty() && member.scopes.size() == 1 &&
         member.scopes.contains(wire::scope_of_namespace(member.ns));
}

Result<std::string> resolv_conf_for_feed(const std::vector<Ipv4>& servers, std::string_view ns,
                                         const ContainerDns& dns) {
  TRY_LET(search, words_of(dns.search, "DnsSearch"));
  TRY_LET(options, words_of(dns.options, "DnsOptions"));
  std::string text;
  for (const Ipv4 server : servers) text += fmt::format("nameserver {}\n", server.text());
  // The feed has only whole names, and the longest that is not whole is REPLICA.SERVICE.NAMESPACE.svc.
  return text + fmt::format("search {}.svc.cluster.local svc.cluster.local cluster.local {}\noptions ndots:4 {}\n", ns,
                            search, options);
}

}  // namespace drover
