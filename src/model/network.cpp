#include "model/network.hpp"

#include "base/encoding.hpp"
#include "model/docker_body.hpp"

namespace drover {

bool is_built_in_network(std::string_view name) {
  return name.empty() || name == "default" || name == "bridge" || name == "host" || name == "none";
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
