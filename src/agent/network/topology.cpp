#include "agent/network/topology.hpp"

#include "base/encoding.hpp"

namespace drover {

Topology::Topology(const wire::Directory& its_directory, const std::string& its_node, std::set<Subnet> silent,
                   std::set<std::string> proven_keys)
    : directory(its_directory),
      node(its_node),
      settings(directory.settings.value_or(ClusterNetworkSpec())),
      self(*directory.peers.at(its_node)),
      silent_(std::move(silent)),
      proven_keys_(std::move(proven_keys)) {
  for (const auto& [uid, member] : directory.members) {
    if (!member->address) continue;
    for (const std::string& service : member->services) selected_[qualified(member->ns, service)].push_back(&*member);
  }
  for (auto& [service, members] : selected_) std::ranges::sort(members, {}, &wire::Member::address);
  for (const auto& [uid, member] : directory.members) {
    if (member->node == its_node && self.subnet.contains(member->address)) add_local(*member);
  }
  for (const auto& [uid, member] : directory.members) {
    if (!member->address) continue;
    for (const auto& [scope, names] : member->scopes) {
      if (Members* fellows = lookup(scopes, scope)) fellows->push_back(&*member);
    }
  }
  place_services();
}

void Topology::add_local(const wire::Member& member) {
  locals.push_back(&member);
  View view{member.ns,
            {},
            member.is_confined,
            member.upstreams.empty() ? settings.dns.upstreams : member.upstreams,
            member.links};
  for (const auto& [scope, names] : member.scopes) view.scopes.push_back(scopes.try_emplace(scope).first->first);
  bool has_siblings = false;
  for (const std::string& name : member.services) {
    const Boxed<wire::ServiceEntry>* service = lookup(directory.services, qualified(member.ns, name));
    if (service == nullptr || (*service)->spec.networks.empty()) continue;
    view.own_services.push_back(name);
    has_siblings |= std::ranges::any_of(selected_by(**service),
                                        [&](const wire::Member* other) { return other->number != member.number; });
  }
  std::string seen = fmt::format("{} {} {} {} {} {}", gateway().text(), view.ns, encode(view.scopes), view.is_confined,
                                 encode(view.upstreams), encode(view.links));
  if (!view.own_services.empty()) {
    if (!has_siblings) view.sole_container = member.address;
    seen += fmt::format(" {} {}", encode(view.own_services), view.sole_container.text());
  }
  views.try_emplace(short_hash(seen, 16), std::move(view)).first->second.clients.push_back(member.address);
}

void Topology::place_services() {
  for (const auto& [key, service] : directory.services) {
    for (const auto& [network, names] : service->spec.networks) {
      // A namespace with a container on a network can take any name there already. Any other must get none.
      const Members* fellows = lookup(scopes, network);
      if (fellows != nullptr && std::ranges::find(*fellows, service->ns, &wire::Member::ns) != fellows->end())
        services_on[network].push_back(&*service);
    }
  }
}

const Topology::Members& Topology::selected_by(const wire::ServiceEntry& service) const {
  static const Members none;
  const Members* found = lookup(selected_, qualified(service.ns, service.name));
  return found == nullptr ? none : *found;
}

Topology::Members Topology::endpoints_of(const wire::ServiceEntry& service, std::string_view scope) const {
  Members ready;
  Members fallbacks;
  for (const wire::Member* member : selected_by(service)) {
    if (!scope.empty() && !member->scopes.contains(scope)) continue;
    if (member->is_ready) ready.push_back(member);
    if (member->is_fallback && service.spec.falls_back_to_unready) fallbacks.push_back(member);
  }
  for (Members answering : {ready, fallbacks}) {
    std::erase_if(answering, [this](const wire::Member* member) { return is_on_silent_node(member->address); });
    if (!answering.empty()) return answering;
  }
  return ready.empty() ? fallbacks : ready;
}

bool Topology::is_on_silent_node(Ipv4 address) const {
  const auto after = silent_.upper_bound({address, 32});
  return after != silent_.begin() && std::prev(after)->contains(address);
}

bool Topology::allows_clear_text(const wire::Peer& peer) const {
  return !settings.encrypts() || !self.is_encrypted || !peer.is_encrypted;
}

Tunnel Topology::tunnel_to(const wire::Peer& peer) const {
  if (!is_remote(peer)) return Tunnel::none;
  const bool have_keys = settings.encrypts() && !self.public_key.empty() && !peer.public_key.empty();
  if (!allows_clear_text(peer)) return have_keys ? Tunnel::wireguard : Tunnel::none;
  if (have_keys && proven_keys_.contains(peer.public_key)) return Tunnel::wireguard;
  return peer.address ? Tunnel::vxlan : Tunnel::none;
}

}  // namespace drover
