#include "model/network.hpp"

#include <set>

#include "base/encoding.hpp"
#include "model/docker_body.hpp"

namespace drover {

bool is_built_in_network(std::string_view name) {
  return name.empty() || name == "default" || name == "bridge" || name == "host" || name == "none";
}

NetworkAttachments network_attachments_in(Peek body) {
  const std::string mode = body["HostConfig"]["NetworkMode"].text();
  if (mode == "host" || mode == "none" || mode.starts_with("container:") || body["NetworkDisabled"].is_true())
    return {};
  const auto known_as = [](std::string_view name) {
    return std::string(is_built_in_network(name) ? default_network : name);
  };
  NetworkAttachments network_attachments;
  for (const auto& endpoint : body["NetworkingConfig"]["EndpointsConfig"].members()) {
    Strings& aliases = network_attachments[known_as(endpoint.key())];
    for (const Peek alias : Peek(endpoint.value())["Aliases"].items()) aliases.push_back(alias.text());
  }
  if (network_attachments.empty() || !is_built_in_network(mode)) network_attachments.try_emplace(known_as(mode));
  return network_attachments;
}

Strings links_in(Peek body) {
  std::set<std::string> links;
  for (const Peek link : body["HostConfig"]["Links"].items()) links.insert(link.text());
  for (const auto& endpoint : body["NetworkingConfig"]["EndpointsConfig"].members()) {
    for (const Peek link : Peek(endpoint.value())["Links"].items()) links.insert(link.text());
  }
  return {links.begin(), links.end()};
}

bool NetworkSpec::spans_nodes() const {
  json::object rest = docker;
  for (const char* harmless : {"CheckDuplicate", "Internal", "Attachable", "Labels", "Scope", "EnableIPv4"})
    rest.erase(harmless);
  if (rest["Driver"] == "bridge" || rest["Driver"] == "overlay") rest.erase("Driver");
  if (Peek(rest)["IPAM"]["Driver"].text() == "default") object_at(rest, "IPAM").erase("Driver");
  return is_blank(rest);
}

void NetworkSpec::describe(Fields<NetworkSpec>& fields) {
  fields.add("engineName", &NetworkSpec::engine_name, "Its name in `docker network ls`, unique in the cluster.")
      .required()
      .check([](const std::string& name) {
        if (name.starts_with(own_network_prefix)) return FieldError("names that start so are Drover's own");
        return is_built_in_network(name) ? FieldError("every engine has that network already") : check_data_key(name);
      });
  fields.add("docker", &NetworkSpec::docker, "The rest of the body of the Engine's `POST /networks/create`.")
      .check([](const json::object& body, ValidationErrors& faults) {
        for (const auto& member : body) {
          if (lowercase(member.key()) == "name") faults.add(member.key(), "give the name in engineName");
        }
      });
}

std::string Network::docker_id() const { return short_hash(meta.uid, 64); }

const Kind& Network::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "Network",
                         "networks",
                         {"net"},
                         true,
                         "A Docker network, which is made on a node when a container there first needs it.",
                         make};
  return kind;
}

void Network::describe(Fields<Network>& fields) {
  fields.add("spec", &Network::spec, "It cannot be changed.").required();
}

}  // namespace drover
