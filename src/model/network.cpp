#include "model/network.hpp"

#include "base/encoding.hpp"

namespace drover {

bool is_built_in_network(std::string_view name) {
  return name.empty() || name == "default" || name == "bridge" || name == "host" || name == "none";
}

void NetworkSpec::describe(Fields<NetworkSpec>& fields) {
  fields.add("engineName", &NetworkSpec::engine_name, "Its name in `docker network ls`, unique in the cluster.")
      .required()
      .check([](const std::string& name) {
        return is_built_in_network(name) ? Objection("every engine has that network already") : check_data_key(name);
      });
  fields.add("docker", &NetworkSpec::docker, "The rest of the body of the Engine's `POST /networks/create`.")
      .check([](const json::object& body, Faults& faults) {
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
