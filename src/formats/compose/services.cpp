// The Service of a Compose service: its lasting address, its names, its published ports and its routes.

#include "formats/compose/parts.hpp"
#include "model/service.hpp"

namespace drover::compose {
namespace {

/// The service's names on each of its networks, as `read_networks` has given them to the container.
NetworkAttachments names_by_network(const Part& part) {
  NetworkAttachments networks = network_attachments_in(Peek(part.container)["docker"]);
  networks.erase(default_network);
  const std::string host_name = part.service["hostname"].text();
  for (auto& [network, names] : networks) {
    if (!host_name.empty() && std::ranges::count(names, host_name) == 0) names.push_back(host_name);
    // An engine takes any text as an alias, but no resolver can be asked for such a one.
    std::erase_if(names, [](const std::string& name) { return check_data_key(name).has_value(); });
  }
  std::erase_if(networks, [](const auto& network) { return network.second.empty(); });
  return networks;
}

/// A route needs its port among the Service's.
void add_routed_ports(Peek routes, json::array& ports) {
  for (const Peek route : routes.items()) {
    const auto is_its_port = [&](const json::value& port) {
      return Peek(port)["port"].integer() == route["port"].integer();
    };
    if (route["port"].exists() && std::ranges::none_of(ports, is_its_port))
      ports.push_back(json::object{{"port", route["port"].integer()}});
  }
}

/// `PROJECT-SERVICE`, unless a user has written a Service of that name for a service that needed none before.
std::string name_for_service(const Part& part, bool has_ports) {
  ReaderEnvironment& environment = part.conversion.environment;
  const Peek known = environment.object(Service::info(), environment.ns, part.service_name);
  const bool is_anothers = known.exists() &&
                           known["metadata"]["labels"][stack_label].text() != tidy_name(part.project.name) &&
                           !known["spec"]["networks"].exists();
  return is_anothers && !has_ports ? part.service_name + "-names" : part.service_name;
}

}  // namespace

void add_service(Part& part, json::array ports) {
  const Given routes = part.service["x-drover"]["routes"];
  const bool gives_own_addresses = part.service["deploy"]["endpoint_mode"].choice("vip dnsrr") == "dnsrr";
  const NetworkAttachments networks = names_by_network(part);
  const json::object schema = Service::info().schema();
  const json::value route_list = routes.json(Peek(schema)["properties"]["spec"]["properties"]["routes"]);
  add_routed_ports(Peek(route_list), ports);
  if (ports.empty() && networks.empty() && !routes) return;

  const Given origin = part.service["ports"] ? part.service["ports"] : routes;
  Document& service = part.conversion.emit(Service::info(), name_for_service(part, static_cast<bool>(origin)), "",
                                           origin ? origin : part.service);
  json::object& spec = service.spec();
  slot_at(spec, "selector.app") = (part.is_job() ? "job-" : "") + part.owner.name();
  if (!ports.empty()) spec["ports"] = std::move(ports);
  if (routes) {
    spec["routes"] = route_list;
    service.origins["spec.routes"] = routes.node();
  }
  spec["fallBackToUnready"] = true;
  if (networks.empty()) return;
  for (const auto& [network, names] : networks) object_at(spec, "networks")[network] = string_list(names);
  if (const std::string stem = fmt::format("{}-{}", part.project.name, part.key);
      !part.service["container_name"] && !check_data_key(stem))
    spec["numberedName"] = stem;
  if (gives_own_addresses) spec["resolvesTo"] = "readyReplicas";
}

}  // namespace drover::compose
