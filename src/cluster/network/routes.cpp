#include "cluster/network/routes.hpp"

#include "model/config.hpp"

namespace drover {
namespace {

/// A port of the nodes that a Service has, and the field that asks for it.
struct HeldPort {
  std::string field;
  HostPort port;
};

std::vector<HeldPort> ports_held_by(const ServiceSpec& spec) {
  std::vector<HeldPort> held;
  for (std::size_t i = 0; i < spec.ports.size(); ++i) {
    if (spec.ports[i].publish != 0)
      held.push_back({fmt::format("spec.ports[{}].publish", i),
                      {spec.ports[i].publish, lowercase(name_of(spec.ports[i].protocol))}});
  }
  for (std::size_t i = 0; i < spec.routes.size(); ++i) {
    if (spec.routes[i].is_tcp())
      held.push_back({fmt::format("spec.routes[{}].listen", i), {spec.routes[i].listen, "tcp"}});
  }
  return held;
}

bool covers(const Route& wildcard, const Route& other) {
  return wildcard.is_wildcard() && other.host.ends_with(wildcard.host.substr(1));
}

/// Another namespace's names are its own business.
std::string rival_in_words(const Service& other, const Service& asker) {
  return other.meta.ns == asker.meta.ns ? other.title() : "a Service of another namespace";
}

FieldError clash_between(const Service& service, const Route& route, const Service& other, const Route& theirs) {
  if (route.is_tcp() || theirs.is_tcp() || &route == &theirs) return std::nullopt;
  const std::string rival = rival_in_words(other, service);
  const bool is_same_host = route.host == theirs.host;
  if (other.meta.ns != service.meta.ns && (is_same_host || covers(route, theirs) || covers(theirs, route)))
    return route.host.empty() ? fmt::format("{} has the routes with no host", rival)
                              : fmt::format("{} has this host", rival);
  if (is_same_host && route.prefix() == theirs.prefix()) return fmt::format("{} has this host and path already", rival);
  if (is_same_host && route.tls && theirs.tls && route.tls != theirs.tls)
    return fmt::format("a host has one certificate, and {} gives this one another", rival);
  return std::nullopt;
}

void check_against(const Service& service, const Service& other, ValidationErrors& faults) {
  const std::vector<HeldPort> held_by_other = ports_held_by(other.spec);
  for (const HeldPort& ours : held_by_other.empty() ? std::vector<HeldPort>() : ports_held_by(service.spec)) {
    for (const HeldPort& theirs : held_by_other) {
      if (ours.port == theirs.port && (&other != &service || ours.field > theirs.field))
        faults.add(ours.field, fmt::format("{} has port {} already", rival_in_words(other, service), ours.port.number));
    }
  }
  for (std::size_t i = 0; i < service.spec.routes.size(); ++i) {
    for (const Route& theirs : other.spec.routes) {
      if (const FieldError objection = clash_between(service, service.spec.routes[i], other, theirs))
        faults.add(fmt::format("spec.routes[{}]", i), *objection);
    }
  }
}

/// The proxy's ports are kept for it only while there are routes that need them.
std::vector<HostPort> kept_ports(const State& state, const std::vector<ObjectPtr>& services) {
  const ClusterNetworkSpec& settings = state.network_settings();
  std::vector<HostPort> kept{{settings.vxlan_port, "udp"}};
  if (settings.encrypts()) kept.push_back({settings.wireguard_port, "udp"});
  const auto has_web_routes = [](const ObjectPtr& service) {
    return !std::ranges::all_of(service->as<Service>()->spec.routes, &Route::is_tcp);
  };
  if (std::ranges::any_of(services, has_web_routes))
    kept.insert(kept.end(), {{settings.proxy.http_port, "tcp"}, {settings.proxy.https_port, "tcp"}});
  return kept;
}

void warn_of_nodes(const State& state, const Service& service, ValidationErrors& faults) {
  const Node* local = nullptr;
  bool has_proxy = false;
  for (const NodeView* view : state.nodes_by_load()) {
    if (view->node->status.network.mode == NetworkMode::local) local = view->node;
    has_proxy |= view->node->is_proxy();
  }
  if (local != nullptr && service.spec.is_only_on_networks()) {
    faults.warn("spec",
                fmt::format("the node {} does not route, so there its names give addresses that a deploy changes",
                            local->meta.name));
  } else if (local != nullptr) {
    faults.warn("spec", fmt::format("the node {} does not route: {}", local->meta.name,
                                    join(local->status.network.warnings, "; ")));
  }
  if (!has_proxy && !service.spec.routes.empty())
    faults.warn(
        "spec.routes",
        "no node runs Drover's proxy; unless another serves them, choose one with: drover label node/NAME proxy=true");
}

}  // namespace

Result<Credential> credential_for(const State& state, std::string_view ns, const Route& route) {
  const auto* secret = state.get<Secret>(ns, route.secret());
  if (secret == nullptr) return fail(Code::not_found, "the Secret {} does not exist", quote(route.secret()));
  const Bytes* certificate = lookup(secret->data, "tls.crt");
  const Bytes* key = lookup(secret->data, "tls.key");
  if (certificate == nullptr || key == nullptr)
    return fail(Code::invalid, "{} needs the keys tls.crt and tls.key", secret->title());
  Result<Credential> tidy = tidied({certificate->raw, key->raw});
  return tidy ? tidy : while_doing(secret->title(), tidy.error());
}

void check_service(const State& state, const Service& service, ValidationErrors& faults) {
  warn_of_nodes(state, service, faults);
  if (service.spec.routes.empty() && service.spec.published().empty()) return;
  const std::vector<ObjectPtr> all = state.list(Service::info());
  for (const ObjectPtr& other : all)
    check_against(service, other->meta.uid == service.meta.uid ? service : *other->as<Service>(), faults);
  if (faults.count() == 0) check_proxy_ports(state, faults);
  for (std::size_t i = 0; i < service.spec.routes.size(); ++i) {
    const Route& route = service.spec.routes[i];
    const std::string field = fmt::format("spec.routes[{}].tls", i);
    if (route.has_auto_tls() && state.network_settings().proxy.acme.email.empty())
      faults.warn(field, "no certificate is asked for until the ClusterNetwork has spec.proxy.acme.email");
    if (!route.tls || route.has_auto_tls()) continue;
    if (const Result<Credential> credential = credential_for(state, service.meta.ns, route); !credential)
      faults.warn(field, credential.error().message);
  }
}

void check_proxy_ports(const State& state, ValidationErrors& faults) {
  const std::vector<ObjectPtr> all = state.list(Service::info());
  const std::vector<HostPort> kept = kept_ports(state, all);
  for (const ObjectPtr& service : all) {
    for (const HeldPort& held : ports_held_by(service->as<Service>()->spec)) {
      if (held.port.clashes_with_any(kept))
        return faults.add("spec",
                          fmt::format("port {} cannot be both a Service's and {}", held.port.number,
                                      held.port.protocol == "udp" ? "that of VXLAN" : "the proxy's, for HTTP routes"));
    }
  }
}

}  // namespace drover
