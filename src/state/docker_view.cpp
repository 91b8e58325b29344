#include "state/docker_view.hpp"

#include <algorithm>

namespace drover {
namespace {

/// Docker's word for its state, and its words for people.
std::pair<std::string_view, std::string> condition_of(const Replica& replica, const ContainerStatus& status, Time now) {
  if (replica.is_lost()) return {"running", "Lost"};
  if (status.running) return {"running", "Up " + format_age(now - status.started)};
  if (status.started != Time()) return {"exited", fmt::format("Exited ({})", status.exit_code.value_or(0))};
  return {"created", replica.is_placed() ? "Created" : "Waiting for room"};
}

json::array port_entries(const Template& pod, const Container& container) {
  json::array ports;
  for (const HostPort& port : host_ports_of(pod, container))
    ports.push_back(json::object{{"IP", port.address.empty() ? "0.0.0.0" : port.address},
                                 {"PrivatePort", port.inner},
                                 {"PublicPort", port.number},
                                 {"Type", port.protocol}});
  return ports;
}

std::string command_of(const Container& container) {
  Strings words = container.command;
  words.insert(words.end(), container.args.begin(), container.args.end());
  const Strings& passed = container.docker.options().command_line;
  words.insert(words.end(), passed.begin(), passed.end());
  return join(words, " ");
}

}  // namespace

Neighbour neighbour_of(const State& state, const Replica& replica) {
  return {replica.spec.manual ? replica.spec.manual->name : replica.meta.name,
          replica.owner() == nullptr ? replica.meta.name : replica.owner()->name, *replica.meta.labels,
          state.revision_of(replica).revision->spec.replica_template};
}

bool is_meant_by(const State& state, const Replica& replica, const Rule& affinity) {
  const std::string* label = affinity.is_about_label() ? lookup(*replica.meta.labels, affinity.key()) : nullptr;
  return label != nullptr ? affinity.matches(*label) : neighbour_of(state, replica).is_meant_by(affinity);
}

Labels live_labels(const State& state, const Replica& replica, Labels as_made) {
  const Labels& first = state.revision_of(replica).revision->spec.replica_template.labels;
  std::erase_if(as_made, [&](const auto& label) {
    return label.first.starts_with(own_label_prefix) || first.contains(label.first);
  });
  for (const auto& [key, value] : *replica.meta.labels) as_made[key] = value;
  as_made["drover.dev/node"] = replica.spec.node;
  as_made["drover.dev/namespace"] = replica.meta.ns;
  as_made["drover.dev/workload"] = replica.owner() == nullptr ? "" : replica.owner()->name;
  as_made["drover.dev/replica"] = replica.meta.name;
  return as_made;
}

json::object node_entry(const State& state, const Replica& replica) {
  const auto* node = state.get<Node>("", replica.spec.node);
  const std::string address = node == nullptr ? "" : node->status.address;
  return {
      {"Id", node == nullptr ? "" : node->meta.uid}, {"Ip", address}, {"Addr", address}, {"Name", replica.spec.node}};
}

json::object list_entry(const State& state, const Replica& replica, const Container& container, Time now) {
  const auto known = std::ranges::find(replica.status.containers, container.name, &ContainerStatus::name);
  const auto [word, words] =
      condition_of(replica, known == replica.status.containers.end() ? ContainerStatus() : *known, now);
  json::object entry{
      {"Id", replica.docker_id(container.name)},
      {"Image", container.image},
      {"ImageID", ""},
      {"Command", command_of(container)},
      {"Created", std::chrono::floor<std::chrono::seconds>(replica.meta.created).time_since_epoch().count()},
      {"State", word},
      {"Status", words}};
  entry["Names"] = string_list({"/" + replica.docker_name(container.name)});
  entry["Labels"] = string_map(live_labels(state, replica, container.docker.options().labels));
  entry["Ports"] = port_entries(state.revision_of(replica).revision->spec.replica_template, container);
  entry["Node"] = node_entry(state, replica);
  object_at(entry, "HostConfig")["NetworkMode"] = container.docker.options().network_mode;
  object_at(object_at(entry, "NetworkSettings"), "Networks");
  array_at(entry, "Mounts");
  return entry;
}

}  // namespace drover
