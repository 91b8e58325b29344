#include "formats/compose/parts.hpp"

namespace drover::compose {
namespace {

constexpr std::int64_t widest_range = 1024;

struct PortRange {
  std::int64_t first = 0;
  std::int64_t last = 0;

  std::int64_t size() const { return last - first + 1; }
};

/// An item of `ports`, whichever its form.
struct Published {
  std::string address;
  std::string outer;
  std::string inner;
  std::string protocol = "tcp";
  bool is_on_own_node = false;
};

std::optional<PortRange> range_in(std::string_view text) {
  const auto [first, last] = cut(text, '-').value_or(std::pair(text, text));
  const PortRange range{parse_integer(first).value_or(0), parse_integer(last).value_or(0)};
  return range.first >= 1 && range.first <= range.last && range.last <= 65535 ? std::optional(range) : std::nullopt;
}

Published short_port(std::string text) {
  Published port;
  const auto take_after = [&text](char separator) {
    const std::size_t at = text.rfind(separator);
    std::string last = text.substr(at + 1);
    text.erase(at == text.npos ? 0 : at);
    return last;
  };
  if (cut(text, '/')) port.protocol = lowercase(take_after('/'));
  port.inner = take_after(':');
  port.outer = take_after(':');
  std::erase_if(text, [](char letter) { return letter == '[' || letter == ']'; });
  port.address = text;
  return port;
}

Published long_port(const Given& given) {
  // These keys only describe the port.
  given.pass_over("name app_protocol");
  return {given["host_ip"].text(), given["published"].text(), given["target"].text(),
          lowercase(given["protocol"].text("tcp")), given["mode"].choice("host ingress") == "host"};
}

json::object port_json(std::string_view field, std::int64_t number, const Published& port) {
  json::object made{{field, number}};
  if (port.protocol != "tcp") made["protocol"] = port.protocol == "udp" ? "UDP" : "SCTP";
  return made;
}

void add_once(json::array& list, json::object item) {
  if (std::ranges::count(list, json::value(item)) == 0) list.emplace_back(std::move(item));
}

/// The project's networks that it is on. There are none with `network_mode`.
std::vector<ProjectResources::Network> networks_of(Part& part) {
  const Given given = part.service["networks"];
  Given::Members network_attachments = given.members();
  if (given.is_blank() && !part.service["network_mode"]) network_attachments.emplace_back("default", given["default"]);
  std::vector<ProjectResources::Network> networks;
  for (const auto& [key, plug] : network_attachments) {
    if (const std::optional<ProjectResources::Network> network = part.project_resources.network(key, plug))
      networks.push_back(*network);
  }
  return networks;
}

void publish(Part& part, const Given& given, const Published& port, json::array& spread) {
  const std::optional<PortRange> inner = range_in(port.inner);
  const std::optional<PortRange> outer = range_in(port.outer);
  const bool is_chosen_by_engine = port.outer.empty() || port.outer == "0";
  if (!inner || (!outer && !is_chosen_by_engine) ||
      (port.protocol != "tcp" && port.protocol != "udp" && port.protocol != "sctp"))
    return given.refuse("write [[ADDRESS:]PORT:]PORT[/PROTOCOL], with ports or ranges from 1 to 65535");
  if (outer && inner->size() > 1 && outer->size() != inner->size())
    return given.refuse("the two ranges differ in size");
  if (inner->size() > widest_range)
    return given.refuse(fmt::format("it is wider than the limit of {} ports; use network_mode: host", widest_range));
  const bool is_on_all_addresses = port.address.empty() || port.address == "0.0.0.0" || port.address == "::";
  for (std::int64_t i = 0; i < inner->size(); ++i) {
    if (!outer || outer->size() != inner->size()) {
      const std::string key = fmt::format("{}/{}", inner->first + i, port.protocol);
      object_at(object_in(part.container, "docker.ExposedPorts"), key);
      add_once(array_at(object_in(part.container, "docker.HostConfig.PortBindings"), key),
               {{"HostIp", port.address}, {"HostPort", outer ? port.outer : ""}});
    } else if (port.is_on_own_node || !is_on_all_addresses || part.is_job()) {
      json::object own = port_json("containerPort", inner->first + i, port);
      own["hostPort"] = outer->first + i;
      if (!is_on_all_addresses) own["hostIP"] = port.address;
      add_once(array_at(part.container, "ports"), std::move(own));
    } else {
      json::object everywhere = port_json("port", outer->first + i, port);
      if (outer->first != inner->first) everywhere["targetPort"] = inner->first + i;
      everywhere["publish"] = outer->first + i;
      add_once(spread, std::move(everywhere));
    }
  }
  if (!is_on_all_addresses)
    part.conversion.diagnostics.notes.push_back(
        fmt::format("{}: note: it is open on {} of the node that runs {}, and on no other", given.place(), port.address,
                    part.owner.name()));
}

/// The names that the service has on each of its networks.
Strings known_names(const Part& part) {
  Strings names{part.key};
  if (part.service["container_name"]) names.push_back(part.service["container_name"].text());
  return names;
}

/// The service's links that give another service an alias. Only this service's containers know those aliases.
Strings private_links(const Part& part) {
  Strings links = part.service["links"].texts();
  std::erase_if(links, [](const std::string& link) {
    const auto halves = cut(link, ':');
    return !halves || halves->first == halves->second;
  });
  return links;
}

/// Only the containers of one node reach each other on a network that does not span nodes.
void keep_on_one_node(Part& part, const Given& plug, const std::string& network) {
  Conversion& conversion = part.conversion;
  json::object& body = part.owner.body;
  if (Peek(body)["spec"]["per"].exists()) return;
  object_in(body, "spec.template.sharedOnNode")[tidy_name("network-" + network)] = "the network " + network;
  conversion.diagnostics.notes.push_back(
      fmt::format("{}: note: {} has fixed addresses or a driver, so {} runs on one node with the others on it",
                  plug.place(), network, part.owner.name()));
  if (Peek(body)["spec"]["placement"].exists()) return;
  // A driver's options may name this machine's interfaces, so the first apply from a node chooses that node.
  const Peek live = live_object_of(conversion, part.owner);
  const std::vector<Peek> pinned = live["spec"]["placement"]["nodes"].items();
  const bool is_new = !live.exists() && conversion.options.taken_volumes.empty();
  const std::string node = pinned.size() == 1 ? pinned.front().text() : is_new ? conversion.environment.own_node() : "";
  if (!node.empty()) slot_at(body, "spec.placement.nodes") = string_list({node});
}

void join_network(Part& part, const std::string& key, const Given& plug) {
  const std::optional<ProjectResources::Network> network = part.project_resources.network(key, plug);
  json::object endpoint;
  Strings names = known_names(part);
  std::ranges::copy(plug["aliases"].texts(), std::back_inserter(names));
  std::set<std::string> seen;
  std::erase_if(names, [&](const std::string& name) { return !seen.insert(name).second; });
  endpoint["Aliases"] = string_list(names);
  if (const Strings links = private_links(part); !links.empty()) endpoint["Links"] = string_list(links);
  for (const auto& [theirs, engines] :
       {std::pair("ipv4_address", "IPAMConfig.IPv4Address"), std::pair("ipv6_address", "IPAMConfig.IPv6Address"),
        std::pair("mac_address", "MacAddress")}) {
    if (plug[theirs]) slot_at(endpoint, engines) = plug[theirs].text();
  }
  plug.drop_each("link_local_ips driver_opts priority gw_priority interface_name",
                 "a container has one interface for all the networks that span nodes");
  if (!network) return;
  if (!network->spans_nodes) keep_on_one_node(part, plug, network->engine_name);
  // A replacement needs the old container's fixed address. An address that the engine chose is then free to be given
  // out again, as under Compose, since no Service's address can be reached on such a network.
  const bool may_keep_address = !network->spans_nodes && !part.service["deploy"]["update_config"];
  if ((endpoint.contains("IPAMConfig") || may_keep_address) && !part.is_job())
    object_in(part.owner.body, "spec.rollout") = {{"surge", 0}, {"unavailable", 1}};
  object_in(part.container, "docker.HostConfig").emplace("NetworkMode", network->engine_name);
  object_in(part.container, "docker.NetworkingConfig.EndpointsConfig")[network->engine_name] = std::move(endpoint);
}

}  // namespace

void read_ports(Part& part) {
  const Given ports = part.service["ports"];
  const std::vector<ProjectResources::Network> networks = networks_of(part);
  // Such a container has no address in the cluster's range, so only its own engine can publish its ports.
  const bool is_only_in_engine =
      !networks.empty() && std::ranges::none_of(networks, &ProjectResources::Network::spans_nodes);
  if (is_only_in_engine)
    part.service["x-drover"]["routes"].forbid(
        "the proxy cannot reach it; add it to a network without fixed addresses or a driver");
  json::array spread;
  if (part.service["network_mode"].text() == "host") {
    ports.drop("on the host's network nothing is mapped");
  } else if (!networks.empty() && std::ranges::all_of(networks, &ProjectResources::Network::is_internal)) {
    ports.drop("as under Compose, a service that is only on internal networks publishes nothing");
  } else {
    for (const Given& given : ports.items()) {
      Published port = given.is_mapping() ? long_port(given) : short_port(given.text());
      port.is_on_own_node |= is_only_in_engine;
      publish(part, given, port, spread);
    }
  }
  for (const Given& given : part.service["expose"].items()) {
    const Published port = short_port(given.text());
    const std::optional<PortRange> range = range_in(port.inner);
    if (!range) given.refuse("write a port or a range, perhaps with /PROTOCOL");
    // Every port is open inside a network, so a range needs no listing.
    if (range && range->size() == 1 && part.service["network_mode"].text() != "host")
      add_once(array_at(part.container, "ports"), port_json("containerPort", range->first, port));
  }
  add_service(part, std::move(spread));
}

void read_networks(Part& part) {
  const Given mode = part.service["network_mode"];
  const Given networks = part.service["networks"];
  part.service.pass_over("container_name");
  for (const Given& link : part.service["external_links"].items()) {
    if (const std::string text = link.text(); split(text, ':').front() != split(text, ':').back())
      link.refuse("its alias would not resolve; give that container the alias on a network that both are on");
  }
  if (mode && !networks.is_blank()) return mode.refuse("it cannot go with networks");
  if (mode.text().starts_with("container:"))
    return mode.refuse("only a service's network can be shared; write service:NAME");
  if (mode.text() == "host" || mode.text() == "none")
    slot_at(part.container, "docker.HostConfig.NetworkMode") = mode.text();
  if (mode) return void(cut(mode.text(), ':') ? "" : mode.choice("host none bridge default"));
  for (const auto& [key, plug] : networks.members()) join_network(part, key, plug);
  if (networks.is_blank()) join_network(part, "default", networks["default"]);
}

}  // namespace drover::compose
