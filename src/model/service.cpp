#include "model/service.hpp"

#include <set>

#include "model/names.hpp"

namespace drover {
namespace {

struct NamedSecret {
  std::string secret;

  static void describe(Fields<NamedSecret>& fields) {
    fields.add("secret", &NamedSecret::secret, "It has `tls.crt` and `tls.key`, in PEM.").required().check(check_name);
  }
};

struct RouteTlsType final : ScalarType<RouteTls, RouteTlsType> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    if (given == "auto" || !expect(given.is_object(), "auto or {secret: NAME}", given, faults)) return;
    NamedSecret named;
    type_of<NamedSecret>().read(given, &named, faults);
    in(value).secret = named.secret;
  }
  void write(const void* value, JsonWriter& out) const override {
    if (in(value).secret.empty()) {
      out.string("auto");
    } else {
      out.value(json::object{{"secret", in(value).secret}});
    }
  }
  json::object schema() const override {
    return {{"format", "auto-or-object"}, {"properties", type_of<NamedSecret>().schema().at("properties")}};
  }
};

FieldError check_route_host(std::string_view host) {
  return host.empty() ? FieldError() : check_name(host.substr(host.starts_with("*.") ? 2 : 0));
}

FieldError check_route_path(std::string_view path) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || cut("/-._~%@:+=", letter);
  };
  if (path.starts_with('/') && path.size() <= 1024 && std::ranges::all_of(path, is_plain)) return std::nullopt;
  return fmt::format(
      "{} is not a route's path: start with /, and use up to 1024 letters, digits and / - . _ ~ % @ : + =",
      quote(path));
}

void check_route(const Route& route, ValidationErrors& faults) {
  if (route.is_tcp() && (!route.host.empty() || route.path != "/" || route.tls || route.strips_path))
    faults.add("listen", "a TCP route passes bytes on, so it has no host, path or tls");
  if (!route.is_tcp() && route.proxy_protocol)
    faults.add("proxyProtocol", "it is for TCP routes; HTTP ones get X-Forwarded-For");
  if (route.tls && route.host.empty()) faults.add("tls", "it needs a host");
  if (route.has_auto_tls() && route.is_wildcard())
    faults.add("tls", "a wildcard's certificate must come from a Secret");
  if (route.has_auto_tls() && route.secret().size() > 253) faults.add("host", "it is too long for tls: auto");
}

void check_service_ports(const ServiceSpec& spec, ValidationErrors& faults) {
  std::set<std::pair<Protocol, std::int64_t>> seen;
  for (std::size_t i = 0; i < spec.ports.size(); ++i) {
    if (!seen.emplace(spec.ports[i].protocol, spec.ports[i].port).second)
      faults.add(fmt::format("ports[{}].port", i), "it is given twice");
  }
  for (std::size_t i = 0; i < spec.routes.size(); ++i) {
    const std::string field = fmt::format("routes[{}].port", i);
    if (spec.routes[i].port == 0 && spec.ports.size() != 1) {
      faults.add(field, "it is required unless the Service has just one port");
    } else if (!spec.ports.empty() && !seen.contains({Protocol::tcp, spec.port_of(spec.routes[i])})) {
      faults.add(field, fmt::format("the Service has no TCP port {}", spec.port_of(spec.routes[i])));
    }
  }
}

FieldError check_target_port(const PortReference& target) {
  const std::optional<std::int64_t> number = parse_integer(target.text);
  if (number) return *number >= 1 && *number <= 65535 ? FieldError() : "it must be from 1 to 65535";
  return target.text.empty() ? FieldError() : check_short_name(target.text);
}

void check_host_names(const Strings& names, ValidationErrors& faults) {
  for (const std::string& name : names) {
    if (check_data_key(name)) faults.add(quote(name) + " is not a name: use letters, digits and - _ .");
  }
}

void check_service_networks(const NetworkAttachments& networks, ValidationErrors& faults) {
  for (const auto& [network, names] : networks) {
    const ValidationErrors::Inside inside(faults, network);
    if (check_data_key(network) || is_built_in_network(network)) faults.add("give the engineName of a Network");
    if (names.empty()) faults.add("give at least one name");
    check_host_names(names, faults);
  }
}

void check_network_fields(const ServiceSpec& spec, ValidationErrors& faults) {
  if (!spec.numbered_name.empty() && spec.networks.empty()) faults.add("numberedName", "it needs networks");
  if (!spec.is_only_on_networks()) return;
  const char* why = "only a Service's ports are open beyond its networks; list them under ports";
  if (spec.exported) faults.add("exported", why);
  if (!spec.aliases.empty()) faults.add("aliases", why);
  if (!spec.routes.empty()) faults.add("routes", why);
}

/// A line for the Service's first name on each network. Networks with the same one share a line.
Strings network_addresses(const Service& service) {
  NameMap<Strings> networks_by_name;
  for (const auto& [network, names] : service.spec.networks) networks_by_name[names.front()].push_back(network);
  const std::string address =
      service.spec.answer == Resolution::address ? service.status.address.text() : "its replicas' addresses";
  Strings lines;
  for (const auto& [name, networks] : networks_by_name)
    lines.push_back(fmt::format("{} ({}), any port, on {}", name, address, join(networks, " and ")));
  return lines;
}

}  // namespace

const Type& TypeOf<RouteTls>::get() { return RouteTlsType::get(); }

void ServicePort::describe(Fields<ServicePort>& fields) {
  fields.add("name", &ServicePort::name, "For people.");
  fields.add("port", &ServicePort::port, "On the Service's address.").required().range(1, 65535);
  fields.add("targetPort", &ServicePort::target, "The replicas' port, by number or by name. Default: the same.")
      .check(check_target_port);
  fields.add("protocol", &ServicePort::protocol, "What it carries.");
  fields.add("publish", &ServicePort::publish, "A port of every node that leads here too.").range(1, 65535);
}

void Route::describe(Fields<Route>& fields) {
  fields
      .add("host", &Route::host, "A name, or `*.example.com` for all below one. Default: any that no other route has.")
      .check(check_route_host);
  fields.add("path", &Route::path, "It matches itself and all below it. The longest match wins.")
      .check(check_route_path);
  fields.add("stripPath", &Route::strips_path, "Requests are passed on without `path` at their start.");
  fields.add("port", &Route::port, "The Service's port. Default: its only one.").range(1, 65535);
  fields.add("tls", &Route::tls, "Where its certificate comes from. HTTP is then redirected to HTTPS.");
  fields.add("listen", &Route::listen, "Makes it a TCP route, on this port of the proxy.").range(1, 65535);
  fields.add("proxyProtocol", &Route::proxy_protocol,
             "For a TCP route: send the client's address first, in the PROXY protocol's version 1.");
  fields.add("allow", &Route::allowed, "Only clients in these ranges of addresses. Default: all.");
  fields.rule(check_route);
}

std::vector<HostPort> ServiceSpec::published() const {
  std::vector<HostPort> all;
  for (const ServicePort& port : ports) {
    if (port.publish != 0) all.push_back({port.publish, lowercase(name_of(port.protocol)), "", port.port});
  }
  return all;
}

void ServiceSpec::describe(Fields<ServiceSpec>& fields) {
  fields
      .add("selector", &ServiceSpec::selector,
           "It leads to the ready replicas of its namespace that have all these labels.")
      .required()
      .check([](const Labels& selector, ValidationErrors& faults) {
        if (selector.empty()) faults.add("give at least one label");
        check_user_labels(selector, faults);
      });
  fields.add("ports", &ServiceSpec::ports, "With none, every port leads to the same one of a replica.");
  fields.add("routes", &ServiceSpec::routes, "What the proxy sends here.");
  fields.add("exported", &ServiceSpec::exported, "Other namespaces can reach it, as `NAME.NAMESPACE`.");
  fields.add("resolvesTo", &ServiceSpec::answer, "Its own address, or its replicas', as a headless Service does.");
  fields.add("aliases", &ServiceSpec::aliases, "Further names for it, inside its namespace.").check(check_host_names);
  fields
      .add("networks", &ServiceSpec::networks,
           "Its names on each Docker network, by `engineName`. From there every port leads to the same one of a "
           "replica, and from elsewhere only `ports` are open.")
      .check(check_service_networks);
  fields
      .add("numberedName", &ServiceSpec::numbered_name,
           "On those networks its replicas answer to this name with `-1`, `-2` and so on after it.")
      .check(check_data_key);
  fields.add("fallBackToUnready", &ServiceSpec::falls_back_to_unready,
             "While no replica is ready, it leads to those that run.");
  fields.rule(check_service_ports);
  fields.rule(check_network_fields);
}

void ServiceStatus::describe(Fields<ServiceStatus>& fields) {
  fields.add("address", &ServiceStatus::address, "Its virtual address, for as long as it exists.");
}

std::string url_of(const Route& route, const ProxySettings& proxy) {
  const std::string host = route.host.empty() ? "*" : route.host;
  if (route.is_tcp()) return fmt::format("tcp://{}:{}", host, route.listen);
  const std::int64_t port = route.tls ? proxy.https_port : proxy.http_port;
  return fmt::format("http{}://{}{}{}", route.tls ? "s" : "", host,
                     port == (route.tls ? 443 : 80) ? "" : fmt::format(":{}", port), route.path);
}

Strings Service::addresses(const ProxySettings& proxy) const {
  const std::string name = spec.exported ? fmt::format("{}.{}", meta.name, meta.ns) : meta.name;
  const std::string_view reach = spec.exported ? "the cluster" : "its namespace";
  Strings lines = network_addresses(*this);
  if (spec.ports.empty() && spec.networks.empty())
    lines.push_back(fmt::format("{} ({}), any port, inside {}", name, status.address.text(), reach));
  for (const ServicePort& port : spec.ports) {
    const std::string protocol = port.protocol == Protocol::tcp ? "" : "/" + lowercase(name_of(port.protocol));
    lines.push_back(fmt::format("{}:{}{} ({}) inside {}", name, port.port, protocol, status.address.text(), reach));
    if (port.publish != 0) lines.push_back(fmt::format("port {}{} of every node", port.publish, protocol));
  }
  for (const Route& route : spec.routes) lines.push_back(url_of(route, proxy) + " through the proxy");
  return lines;
}

const Kind& Service::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "Service",
                         "services",
                         {"svc"},
                         true,
                         "A name and an address that lead to replicas, chosen by their labels.",
                         make};
  return kind;
}

void Service::describe(Fields<Service>& fields) {
  fields.add("spec", &Service::spec, "What you want.").required();
  fields.add("status", &Service::status, "Written by Drover.").always();
  fields.rule([](const Service& service, ValidationErrors& faults) {
    if (const FieldError objection = check_short_name(service.meta.name)) faults.add("metadata.name", *objection);
  });
}

}  // namespace drover
