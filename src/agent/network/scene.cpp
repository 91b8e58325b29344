#include "agent/network/scene.hpp"

#include "base/encoding.hpp"

namespace drover {

Scene::Scene(const wire::Directory& its_directory, const std::string& its_node)
    : directory(its_directory),
      settings(directory.settings.value_or(ClusterNetworkSpec())),
      self(*directory.peers.at(its_node)) {
  for (const auto& [uid, member] : directory.members) {
    if (member->node != its_node || !self.subnet.contains(member->address)) continue;
    locals.push_back(&*member);
    View view{member->ns,
              {},
              member->is_confined,
              member->upstreams.empty() ? settings.dns.upstreams : member->upstreams,
              member->links};
    for (const auto& [scope, names] : member->scopes) view.scopes.push_back(scopes.try_emplace(scope).first->first);
    const std::string key = short_hash(fmt::format("{} {} {} {} {} {}", gateway().text(), view.ns, encode(view.scopes),
                                                   view.is_confined, encode(view.upstreams), encode(view.links)),
                                       16);
    views.try_emplace(key, std::move(view)).first->second.clients.push_back(member->address);
  }
  for (const auto& [uid, member] : directory.members) {
    if (!member->address) continue;
    for (const auto& [scope, names] : member->scopes) {
      if (Members* fellows = lookup(scopes, scope)) fellows->push_back(&*member);
    }
    for (const std::string& service : member->services) {
      selected[qualified(member->ns, service)].push_back(&*member);
      if (member->is_ready) endpoints[qualified(member->ns, service)].push_back(&*member);
    }
  }
  for (auto& [service, members] : endpoints) std::ranges::sort(members, {}, &wire::Member::address);
}

const Scene::Members& Scene::endpoints_of(const wire::ServiceEntry& service) const {
  static const Members none;
  const Members* found = lookup(endpoints, qualified(service.ns, service.name));
  return found == nullptr ? none : *found;
}

}  // namespace drover
