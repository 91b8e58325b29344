#include "formats/commands/one_off.hpp"

#include "model/annotations.hpp"
#include "model/selector.hpp"

namespace drover {
namespace {

/// The containers of a replica share one network, and any of them may describe it.
void inherit_network(const Template& whole, Container& chosen) {
  json::object own = chosen.docker.fields();
  for (const Container& other : whole.containers) {
    if (const json::value* endpoints = other.docker.fields().if_contains("NetworkingConfig"))
      own.emplace("NetworkingConfig", *endpoints);
    for (const char* key : {"NetworkMode", "Dns", "DnsOptions", "DnsSearch", "ExtraHosts", "Links"}) {
      if (const json::value* setting = other.docker.host_config().members().if_contains(key))
        object_at(own, "HostConfig").emplace(key, *setting);
    }
  }
  chosen.docker = DockerBody(std::move(own));
}

void remove_identity_fields(json::object& body) {
  // A proxy that reads Docker's labels would send it traffic, and a host name is a name in the network.
  for (const char* key : {"Labels", "Hostname", "MacAddress"}) body.erase(key);
  for (const char* key : {"PortBindings", "PublishAllPorts", "RestartPolicy", "AutoRemove"})
    object_at(body, "HostConfig").erase(key);
  if (!body.contains("NetworkingConfig")) return;
  for (auto& network : object_in(body, "NetworkingConfig.EndpointsConfig")) {
    if (!network.value().is_object()) continue;
    for (const char* key : {"Aliases", "IPAMConfig", "MacAddress"}) network.value().get_object().erase(key);
  }
}

void remove_identity(Container& container) {
  container.ports.clear();
  container.docker.edit(remove_identity_fields);
}

/// Checks, hooks and restarts are about the workload's server, which a one-off does not run.
void remove_lifecycle(Container& container) {
  container.restart_policy = Container().restart_policy;
  container.max_restarts.reset();
  container.dependencies.clear();
  container.post_start.clear();
  container.pre_stop.clear();
  container.readiness = container.liveness = container.startup = std::nullopt;
  container.docker.edit([](json::object& body) { object_at(body, "Healthcheck") = {{"Test", string_list({"NONE"})}}; });
}

/// What the user typed must stay as it is in a container that expands `$(NAME)`.
std::string as_literal(const Container& container, const std::string& text) {
  const std::vector<std::string_view> parts = split(text, '$');
  return container.expands ? join({parts.begin(), parts.end()}, "$$") : text;
}

void set_command(Container& container, const OneOffOrigin& origin, const RunFlags& flags) {
  if (!flags.entrypoint && flags.words.empty()) return;
  container.docker.edit([](json::object& body) { body.erase("Cmd"); });
  container.args.clear();
  for (const std::string& word : flags.words) container.args.push_back(as_literal(container, word));
  if (flags.entrypoint) {
    container.command.clear();
  } else if (!origin.keeps_entrypoint && !container.command.empty()) {
    container.command = std::exchange(container.args, {});
  }
}

void lay_engine_fields_over(json::object& base, const json::object& top) {
  for (const auto& member : top) {
    if (member.value().is_object()) {
      lay_engine_fields_over(object_at(base, member.key()), member.value().get_object());
    } else if (member.key() == "CapAdd") {
      std::ranges::copy(member.value().as_array(), std::back_inserter(array_at(base, member.key())));
    } else {
      base[member.key()] = member.value();
    }
  }
}

/// `given` is the template that the flags alone would make.
void lay_flags_over(Template& replica_template, const Template& given, const RunFlags& flags) {
  Container& container = replica_template.containers.front();
  const Container& asked = given.containers.front();
  // Variables under `docker:` are never expanded.
  const bool has_engine_variables = container.docker.options().has_env;
  for (const EnvVar& variable : asked.env)
    container.set_variable(variable.name,
                           has_engine_variables ? variable.value : as_literal(container, variable.value));
  if (!asked.working_dir.empty()) container.working_dir = asked.working_dir;
  if (!flags.pull.empty()) container.pull_policy = asked.pull_policy;
  for (const auto& [resource, amount] : asked.resources.limits) {
    container.resources.limits[resource] = amount;
    container.resources.requests.erase(resource);
  }
  container.docker.edit([&](json::object& body) {
    if (!flags.network.empty()) body.erase("NetworkingConfig");
    lay_engine_fields_over(body, asked.docker.fields());
  });
  constexpr std::string_view prefix = "one-off-";
  for (Mount mount : asked.mounts) {
    std::erase_if(container.mounts, [&](const Mount& own) { return own.path == mount.path; });
    mount.name.insert(0, prefix);
    container.mounts.push_back(std::move(mount));
  }
  for (TemplateVolume volume : given.volumes) {
    volume.name.insert(0, prefix);
    replica_template.volumes.push_back(std::move(volume));
  }
  std::ranges::copy(given.pull_secrets, std::back_inserter(replica_template.pull_secrets));
  replica_template.labels = given.labels;
}

Result<> settle_volumes(Template& replica_template, const OneOffOrigin& origin) {
  const std::vector<const Container*> users = replica_template.all_containers();
  std::erase_if(replica_template.volumes, [&](const TemplateVolume& volume) {
    return std::ranges::none_of(
        users, [&](const Container* user) { return std::ranges::count(user->mounts, volume.name, &Mount::name) > 0; });
  });
  for (TemplateVolume& volume : replica_template.volumes) {
    if (!volume.per_replica) continue;
    if (origin.identity_slot.empty())
      return fail(Code::bad_request, "each replica of {} has its own volume {}; name one, with --from replica/NAME",
                  origin.workload, quote(volume.name));
    volume.per_replica.reset();
    volume.volume = NamedVolume{fmt::format("{}-{}", volume.name, origin.identity_slot)};
  }
  return {};
}

Placement placement_of_one_off(const OneOffOrigin& origin, const Template& replica_template) {
  // The workload's affinity and slots are left out: they are about its replicas, and could keep the one-off away from
  // their data.
  Placement placement{origin.placement.nodes, origin.placement.groups, origin.placement.constraints};
  const auto is_of_node = [](const TemplateVolume& volume) { return volume.host_path && !volume.host_path->shared; };
  if (!origin.node.empty() &&
      (std::ranges::any_of(replica_template.volumes, is_of_node) || replica_template.network_mode() == "host"))
    placement.nodes = {origin.node};
  return placement;
}

}  // namespace

Result<json::object> one_off_document(const OneOffOrigin& origin, RunFlags flags) {
  Template replica_template = origin.replica_template;
  const auto found = origin.container.empty()
                         ? replica_template.containers.begin()
                         : std::ranges::find(replica_template.containers, origin.container, &Container::name);
  if (found == replica_template.containers.end())
    return fail(Code::bad_request, "--container: {} has no container {}", origin.workload, quote(origin.container));
  Container container = *found;
  inherit_network(replica_template, container);
  remove_identity(container);
  remove_lifecycle(container);
  set_command(container, origin, flags);
  container.tty = container.stdin_open = false;
  for (Container& preparing : replica_template.init_containers) remove_identity(preparing);

  flags.words.insert(flags.words.begin(), container.image);
  replica_template.containers = {std::move(container)};
  TRY_LET(document, job_document(flags));
  json::object& spec = object_at(document, "spec");
  TRY_LET(given, decode<Template>(to_json(spec["template"]), "the flags"));
  lay_flags_over(replica_template, given, flags);
  TRY(settle_volumes(replica_template, origin));

  spec["template"] = parse_json(encode(replica_template)).value();
  spec["placement"] = parse_json(encode(placement_of_one_off(origin, replica_template))).value();
  for (const std::string& rule : flags.constraints) append_at(spec, "placement.constraints", json::string(rule));
  if (origin.has_service_variables) spec["serviceVariables"] = true;
  Labels labels = origin.replica_template.labels;
  labels.emplace("app", origin.workload);
  object_in(document, "metadata.annotations")[policy_labels_annotation] = format_labels(labels);
  if (flags.pull != "always" && !origin.images_of.empty())
    object_in(document, "metadata.annotations")[images_of_annotation] = origin.images_of;
  return document;
}

}  // namespace drover
