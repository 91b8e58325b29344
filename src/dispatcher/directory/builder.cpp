#include "dispatcher/directory/builder.hpp"

#include "cluster/listing.hpp"
#include "cluster/network/acme_account.hpp"
#include "cluster/network/routes.hpp"
#include "lifecycle/state.hpp"
#include "state/indexes/autoscalers.hpp"
#include "state/indexes/networks.hpp"
#include "state/indexes/services.hpp"
#include "state/policies.hpp"
#include "state/traffic.hpp"

namespace drover {
namespace {

wire::PeerHealth peer_health_of(const Node& node) {
  if (node.is_lost() || !node.status.network.failure.empty()) return wire::PeerHealth::down;
  return node.status.network.traffic == Traffic::blocked ? wire::PeerHealth::blocked : wire::PeerHealth::well;
}

Boxed<wire::Peer> peer_for(const Node* node) {
  Boxed<wire::Peer> peer;
  if (node != nullptr && node->is_routed() && node->status.network.subnet)
    peer.emplace({Ipv4::parse(node->status.address).value_or(Ipv4()), node->status.network.subnet, node->is_proxy(),
                  !enforces_policies(*node), node->status.network.public_key, node->status.network.is_encrypted,
                  peer_health_of(*node)});
  return peer;
}

bool is_on_network(const State& state, const Replica& replica) {
  if (replica.spec.address) return true;
  const NodeView* view = state.node(replica.spec.node);
  return view != nullptr && view->node != nullptr && view->node->status.network.mode == NetworkMode::local;
}

constexpr std::size_t short_id_size = 12;

Strings names_in_network(const Template& replica_template, const Replica& replica, std::string_view network,
                         const Strings& aliases) {
  std::set<std::string> all{replica.meta.name};
  if (replica.spec.manual) all.insert(replica.spec.manual->name);
  if (!replica.is_stopping() && !replica.spec.standby) all.insert(aliases.begin(), aliases.end());
  if (replica.spec.manual && replica.spec.address)
    all.insert(replica.docker_id(manual_container).substr(0, short_id_size));
  for (const Container& container :
       network == default_network ? std::span<const Container>() : replica_template.containers) {
    if (const std::string& hostname = container.docker.options().hostname; !hostname.empty()) all.insert(hostname);
  }
  return {all.begin(), all.end()};
}

/// Whether only the replicas of its own namespace can reach it.
bool is_private(const State& state, const Service& service) {
  const auto is_own = [&](const auto& names) {
    const Network* network = state.index<NetworkIndex>().called(names.first);
    return network != nullptr && network->meta.ns == service.meta.ns;
  };
  const ServiceSpec& spec = service.spec;
  return state.network_settings().services_on_hosts == ServicesOnHosts::needed && !spec.exported &&
         spec.routes.empty() && spec.published().empty() && std::ranges::all_of(spec.networks, is_own);
}

void add_scopes(const State& state, const Replica& replica, wire::Member& member) {
  const RevisionView& revision = state.revision_of(replica);
  // As with Docker, a name leads only to what runs. Without routing the engine sees to that.
  const bool has_names = !replica.spec.address || (may_be_running(replica) && !replica.is_lost());
  // The way out of a network in the engine leads through the cluster's.
  member.is_confined = std::ranges::all_of(revision.needs.networks, [&](const std::string& name) {
    const Network* network = state.index<NetworkIndex>().called(name);
    return network != nullptr && (network->spec.spans_nodes() || network->spec.is_internal());
  });
  for (const auto& [name, aliases] : replica.network_attachments()) {
    const Network* network = state.index<NetworkIndex>().called(name);
    member.is_confined &= name != default_network && (network == nullptr || network->spec.is_internal());
    if (name != default_network && (network == nullptr || network->meta.ns != replica.meta.ns)) {
      member.is_private = false;
      if (network != nullptr) member.visited.push_back(network->meta.ns);
    }
    member.scopes[name == default_network ? wire::scope_of_namespace(replica.meta.ns) : name] =
        has_names ? names_in_network(revision.revision->spec.replica_template, replica, name, aliases) : Strings();
  }
}

/// Under the names that the directory has for their targets.
void add_links(const State& state, const Replica& replica, const Container& container, wire::Member& member) {
  for (const std::string& link : container.docker.options().links) {
    const std::vector<std::string_view> halves = split(link, ':');
    std::string_view target = split(halves.front(), '/').back();
    const std::vector<std::string_view> parts = split(target, '_');
    if (parts.size() == 3 && state.get<Replica>(replica.meta.ns, parts[1]) != nullptr) target = parts[1];
    if (state.container_ids().contains(target)) target = target.substr(0, short_id_size);
    member.links[std::string(split(halves.back(), '/').back())] = target;
  }
}

void add_services(const State& state, const Replica& replica, wire::Member& member) {
  const bool is_serving = replica.spec.address && is_started(replica) && !replica.is_lost() && !replica.spec.standby;
  for (const Service* service : state.index<ServiceIndex>().selecting(replica)) {
    member.services.push_back(service->meta.name);
    member.is_private &= is_private(state, *service);
    if (service->spec.falls_back_to_unready)
      member.is_fallback = is_serving && !replica.is_ready() && has_running_container(replica);
    if (service->spec.networks.empty()) continue;
    member.number = container_number(replica);
    member.is_task = is_serving;
  }
}

Boxed<wire::Member> member_for(const State& state, const PolicyIndex& policies, const Replica* replica) {
  Boxed<wire::Member> boxed;
  if (replica == nullptr || !is_on_network(state, *replica)) return boxed;
  const RevisionView& revision = state.revision_of(*replica);
  if (!replica->spec.address && !revision.needs.network_attachments.contains(default_network)) return boxed;
  wire::Member& member = boxed.emplace({replica->meta.ns, replica->spec.node, replica->spec.address});
  member.is_private = true;
  add_scopes(state, *replica, member);
  const Template& replica_template = revision.revision->spec.replica_template;
  member.upstreams = wire::upstreams_in(replica_template.dns_settings(), state.network_settings().range);
  for (const Container& container : replica_template.containers) add_links(state, *replica, container, member);
  member.traits = policies.traits_of(state, *replica);
  // Each node checks what its own host sends to a replica with a policy, wherever that replica runs.
  member.is_private &= !member.traits;
  add_services(state, *replica, member);
  if (member.services.empty()) return boxed;
  member.is_ready = replica->spec.address && replica->is_ready();
  if (const Workload* owner = state.owner_of(*replica); owner != nullptr && owner->spec.is_ordinal())
    member.host = replica->meta.name;
  for (const Container& container : replica_template.containers) {
    for (const Port& port : container.ports) {
      if (!port.name.empty()) member.ports[port.name] = port.container_port;
    }
  }
  return boxed;
}

bool may_be_asleep(const State& state, const Service& service) {
  if (service.spec.routes.empty()) return false;
  return std::ranges::any_of(state.list(Autoscaler::info(), service.meta.ns), [&](const ObjectPtr& object) {
    const AutoscalerSpec& spec = object->as<Autoscaler>()->spec;
    const auto* workload = state.get<Workload>(service.meta.ns, spec.workload);
    return spec.min == 0 && workload != nullptr && services_of(state, *workload).contains(&service);
  });
}

Boxed<wire::ServiceEntry> entry_for(const State& state, const Service* service) {
  Boxed<wire::ServiceEntry> entry;
  if (service == nullptr) return entry;
  entry
      .emplace({service->meta.ns, service->meta.name, service->status.address, service->spec,
                may_be_asleep(state, *service), is_private(state, *service)})
      .spec.selector.clear();
  return entry;
}

template <class T>
void note_if_changed(const NameMap<Boxed<T>>& all, const std::string& key, Boxed<T> now, NameMap<Boxed<T>>& delta) {
  const Boxed<T>* before = lookup(all, key);
  if (before == nullptr ? static_cast<bool>(now) : !same(*before, now)) {
    delta[key] = std::move(now);
  } else {
    // It may have changed, and changed back, since the delta was last taken.
    delta.erase(key);
  }
}

}  // namespace

void DirectoryBuilder::start_over() {
  all_ = {.complete = true, .cluster = cluster_.identity().id};
  delta_ = {};
  checked_secrets_.clear();
  parts_ = {};
  certificates_.thumbprint.clear();
  has_stale_certificates_ = true;
  policies_ = {};
  for (const Kind* kind : {&Node::info(), &Service::info(), &NetworkPolicy::info()}) {
    for (const ObjectPtr& object : cluster_.state().list(*kind)) note({nullptr, object});
  }
  for (const ObjectPtr& ns : cluster_.state().list(Namespace::info())) mark_namespace(ns->meta.name);
}

bool DirectoryBuilder::mark(const Replica& replica) {
  if (!is_on_network(cluster_.state(), replica) && !all_.members.contains(replica.meta.uid) &&
      !delta_.members.contains(replica.meta.uid))
    return false;
  stale_members_[replica.meta.uid] = {replica.meta.ns, replica.meta.name};
  return true;
}

bool DirectoryBuilder::note_for_policies(const Change& change) {
  const Object& object = change.object();
  if (object.as<NetworkPolicy>() != nullptr) {
    stale_policies_.emplace(object.meta.ns, object.meta.name);
    return true;
  }
  if (object.as<Namespace>() == nullptr || (all_.policies.empty() && delta_.policies.empty())) return false;
  mark_namespace(object.meta.name);
  return true;
}

bool DirectoryBuilder::note_for_parts(const Change& change) {
  const State& state = cluster_.state();
  const auto* network = change.object().as<Network>();
  const bool has_come_or_gone = network != nullptr && (!change.before || !change.after);
  if (!has_come_or_gone && change.object().as<ClusterNetwork>() == nullptr) return false;
  for (const Service* service : state.view<Service>()) {
    if (network != nullptr && !service->spec.networks.contains(network->spec.engine_name)) continue;
    stale_services_.emplace(service->meta.ns, service->meta.name);
    mark_namespace(service->meta.ns);
  }
  if (network == nullptr) return true;
  for (const Replica* replica : state.plugged_into(network->spec.engine_name)) mark(*replica);
  return true;
}

bool DirectoryBuilder::note(const Change& change) {
  const Object& object = change.object();
  if (const auto* replica = object.as<Replica>()) return mark(*replica);
  if (note_for_policies(change)) return true;
  if (note_for_parts(change) && object.as<Network>() != nullptr) return true;
  if (const auto* node = object.as<Node>()) {
    if (node->status.network.mode == NetworkMode::none && !all_.peers.contains(node->meta.name) &&
        !delta_.peers.contains(node->meta.name))
      return false;
    stale_peers_.insert(node->meta.name);
    const NodeView* view = cluster_.state().node(node->meta.name);
    if (view == nullptr || !change.before ||
        change.before->as<Node>()->status.network.mode == node->status.network.mode)
      return true;
    for (const Replica* replica : view->members()) mark(*replica);
    return true;
  }
  if (object.as<Autoscaler>() != nullptr ||
      (object.as<Workload>() != nullptr &&
       cluster_.state().index<AutoscalerIndex>().of(object.meta.ns, object.meta.name) != nullptr)) {
    if (change.before && change.after && change.before->meta.generation == object.meta.generation) return false;
    for (const ObjectPtr& service : cluster_.state().list(Service::info(), object.meta.ns))
      stale_services_.emplace(object.meta.ns, service->meta.name);
    return true;
  }
  if (object.as<Service>() != nullptr) {
    stale_services_.emplace(object.meta.ns, object.meta.name);
    mark_namespace(object.meta.ns);
  } else if (object.as<Secret>() == nullptr && object.as<ClusterNetwork>() == nullptr) {
    return false;
  }
  has_stale_certificates_ = true;
  return true;
}

void DirectoryBuilder::renew_policies(wire::Directory& delta) {
  if (stale_policies_.empty()) return;
  const State& state = cluster_.state();
  for (const auto& [ns, name] : std::exchange(stale_policies_, {})) {
    Boxed<wire::PolicyEntry> entry;
    if (const auto* policy = state.get<NetworkPolicy>(ns, name)) entry.emplace(policy_entry_for(*policy));
    note_if_changed(all_.policies, qualified(ns, name), std::move(entry), delta.policies);
    mark_namespace(ns);
  }
  const PolicyIndex before = std::exchange(policies_, PolicyIndex(state));
  if (before.is_same_across_namespaces(policies_)) return;
  for (const ObjectPtr& ns : state.list(Namespace::info())) mark_namespace(ns->meta.name);
}

void DirectoryBuilder::renew_certificates() {
  const State& state = cluster_.state();
  NameMap<std::string> known = std::exchange(checked_secrets_, {});
  const auto contents_for = [&](const std::string& ns, const Route& route) -> std::string {
    const auto* secret = state.get<Secret>(ns, route.secret());
    if (secret == nullptr) return "";
    const std::string& version = secret->meta.resource_version;
    checked_secrets_.insert(known.extract(version));
    const auto [entry, is_new] = checked_secrets_.try_emplace(version);
    if (!is_new) return entry->second;
    if (const Result<Credential> credential = credential_for(state, ns, route))
      entry->second = credential->certificate + credential->key;
    return entry->second;
  };

  wire::Certificates next{.thumbprint = certificates_.thumbprint};
  for (const auto& [key, service] : all_.services) {
    for (const Route& route : service->spec.routes) {
      if (route.has_auto_tls() && next.thumbprint.empty())
        next.thumbprint = jwk_thumbprint(acme_account_key(cluster_.identity()));
      if (!route.tls || next.by_host.contains(route.host)) continue;
      if (std::string contents = contents_for(service->ns, route); !contents.empty())
        next.by_host[route.host] = std::move(contents);
    }
  }
  if (same(next, certificates_)) return;
  certificates_ = std::move(next);
  ++certificates_version_;
}

void DirectoryBuilder::mark_stale_namespaces(std::size_t most_replicas_marked) {
  for (std::size_t left = most_replicas_marked; left > 0 && !stale_namespaces_.empty();) {
    auto& [ns, last_marked] = *stale_namespaces_.begin();
    const std::vector<ObjectPtr> replicas = cluster_.state().list_after(Replica::info(), ns, last_marked, left);
    for (const ObjectPtr& replica : replicas) mark(*replica->as<Replica>());
    left -= replicas.size();
    if (left == 0) {
      last_marked = state_key_of(*replicas.back());
    } else {
      stale_namespaces_.erase(stale_namespaces_.begin());
    }
  }
}

bool DirectoryBuilder::build_delta(std::size_t most_members) {
  const State& state = cluster_.state();
  for (const std::string& name : std::exchange(stale_peers_, {}))
    note_if_changed(all_.peers, name, peer_for(state.get<Node>("", name)), delta_.peers);
  for (const auto& [ns, name] : std::exchange(stale_services_, {}))
    note_if_changed(all_.services, qualified(ns, name), entry_for(state, state.get<Service>(ns, name)),
                    delta_.services);
  renew_policies(delta_);

  mark_stale_namespaces(most_members);
  for (; most_members > 0 && !stale_members_.empty(); --most_members) {
    const auto stale = stale_members_.extract(stale_members_.begin());
    const std::string& uid = stale.key();
    const auto* replica = state.get<Replica>(stale.mapped().first, stale.mapped().second);
    note_if_changed(all_.members, uid,
                    member_for(state, policies_, replica != nullptr && replica->meta.uid == uid ? replica : nullptr),
                    delta_.members);
  }
  return stale_members_.empty() && stale_namespaces_.empty();
}

DirectoryBuilder::Delta DirectoryBuilder::take_delta() {
  build_delta(std::numeric_limits<std::size_t>::max());
  wire::Directory delta = std::exchange(delta_, {});
  const ClusterNetworkSpec& settings = cluster_.state().network_settings();
  if (!all_.settings || !same(*all_.settings, settings)) delta.settings = settings;
  Delta taken{parts_.note(all_, delta), delta.settings.has_value()};
  all_.take(std::move(delta));
  if (std::exchange(has_stale_certificates_, false)) renew_certificates();
  return taken;
}

}  // namespace drover
