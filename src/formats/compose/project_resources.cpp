#include "formats/compose/parts.hpp"
#include "model/config.hpp"
#include "model/network.hpp"
#include "model/volume.hpp"

namespace drover::compose {
namespace {

bool is_external(const Given& entry) { return entry["external"].is_mapping() || entry["external"].is_true(); }

json::object ipam_of(const Given& ipam) {
  json::object made;
  if (ipam["driver"]) made["Driver"] = ipam["driver"].text();
  if (ipam["options"]) made["Options"] = string_map(ipam["options"].text_map());
  for (const Given& pool : ipam["config"].items()) {
    json::object one;
    for (const auto& [theirs, engines] :
         {std::pair("subnet", "Subnet"), std::pair("ip_range", "IPRange"), std::pair("gateway", "Gateway")}) {
      if (pool[theirs]) one[engines] = pool[theirs].text();
    }
    if (pool["aux_addresses"]) one["AuxiliaryAddresses"] = string_map(pool["aux_addresses"].text_map());
    append_at(made, "Config", std::move(one));
  }
  return made;
}

json::object network_body(const Given& entry, bool spans_nodes) {
  json::object body;
  if (entry["internal"].is_true()) body["Internal"] = true;
  if (!entry["labels"].is_blank()) body["Labels"] = string_map(entry["labels"].text_map());
  // Any container may join a network here.
  entry.pass_over("attachable enable_ipv4");
  if (spans_nodes) {
    for (const auto& [option, value] : entry["driver_opts"].members()) {
      if (option == "encrypted" && value.text() != "false")
        value.refuse("traffic between nodes is not encrypted; join them by a VPN, and remove this");
      if (option.ends_with(".enable_icc") && !value.is_true())
        value.refuse("the containers on a network always reach each other");
    }
    entry.drop_each("driver_opts ipam enable_ipv6",
                    "the network spans the nodes, with IPv4 addresses from the cluster's range");
    return body;
  }
  if (entry["driver"]) body["Driver"] = entry["driver"].text() == "overlay" ? "bridge" : entry["driver"].text();
  if (entry["driver_opts"]) body["Options"] = string_map(entry["driver_opts"].text_map());
  if (entry["enable_ipv6"].is_true()) body["EnableIPv6"] = true;
  if (entry["ipam"]) body["IPAM"] = ipam_of(entry["ipam"]);
  return body;
}

}  // namespace

std::optional<Given> ProjectResources::entry(std::string_view section, const std::string& key, const Given& use) const {
  const Given entries = root_[section];
  const bool is_declared = entries.is_mapping() && entries.node()->find(key) != nullptr;
  if (is_declared || (section == "networks" && key == "default")) return entries[key];
  use.refuse(fmt::format("{} is not among the project's {}", quote(key), section));
  return std::nullopt;
}

std::string ProjectResources::engine_name_of(const std::string& key, const Given& entry) const {
  const std::string usual = is_external(entry) ? key : fmt::format("{}_{}", project_.name, key);
  return entry["name"].text(entry["external"].is_mapping() ? entry["external"]["name"].text(usual) : usual);
}

std::string ProjectResources::object_name(std::string_view section, const std::string& key) {
  return namers_[std::string(section)](fmt::format("{}-{}", project_.name, key));
}

std::string ProjectResources::known_as(const Kind& kind, const std::string& engine_name) {
  for (const Peek known : conversion_.environment.objects(kind, conversion_.environment.ns)) {
    if (known["spec"]["engineName"].text() == engine_name) return known["metadata"]["name"].text();
  }
  return "";
}

Strings ProjectResources::all_names() {
  Strings names;
  for (const char* section : {"volumes", "networks", "secrets", "configs"}) {
    for (const auto& [key, entry] : root_[section].members()) names.push_back(object_name(section, key));
  }
  return names;
}

std::optional<ProjectResources::Volume> ProjectResources::volume(const std::string& key, const Given& use) {
  if (const Volume* made = lookup(volumes_, key)) return *made;
  const std::optional<Given> found = entry("volumes", key, use);
  if (!found) return std::nullopt;
  const Given& given = *found;
  Volume volume{object_name("volumes", key), engine_name_of(key, given)};
  json::object spec;
  // A project token has no Docker volumes but its namespace's own.
  if (!conversion_.environment.is_confined() || is_external(given)) spec["engineName"] = volume.engine_name;
  if (given["driver"].text("local") != "local") spec["driver"] = given["driver"].text();
  NameMap<std::string> options = given["driver_opts"].text_map();
  if (options.contains("device") && options["device"].starts_with('.'))
    options["device"] = conversion_.environment.resolve(project_.context_of(given).folder, options["device"]);
  if (options.contains("o") && options["o"].find("bind") != std::string::npos &&
      !conversion_.environment.own_node().empty())
    spec["node"] = conversion_.environment.own_node();
  if (!options.empty()) spec["options"] = string_map(options);
  if (!given["labels"].is_blank()) spec["labels"] = string_map(given["labels"].text_map());
  if (is_external(given)) spec["external"] = true;
  volume.is_external = is_external(given);
  if (spec.contains("driver") || !options.empty())
    volume.driver = {{"Name", given["driver"].text("local")}, {"Options", string_map(options)}};

  // Another project may have it too, or `docker compose` may have made it through Drover.
  const std::string known = known_as(drover::Volume::info(), volume.engine_name);
  for (const TakenVolume& taken : conversion_.options.taken_volumes) {
    if (taken.engine_name == volume.engine_name) spec["node"] = taken.node;
  }
  keep_fixed_parts(volume.name, spec);
  if (!known.empty() && (known != volume.name || is_external(given))) {
    volume.name = known;
  } else {
    conversion_.emit(drover::Volume::info(), volume.name, "", given ? given : use).spec() = std::move(spec);
  }
  return volumes_[key] = volume;
}

/// Keeps a live Volume's engine name and node. Both depend on who applies the file and from where, and must not change
/// once the volume holds data.
void ProjectResources::keep_fixed_parts(const std::string& name, json::object& spec) {
  ReaderEnvironment& environment = conversion_.environment;
  const Peek live = environment.object(drover::Volume::info(), environment.ns, name);
  if (live["status"]["node"].text().empty() && !live["spec"]["node"].exists()) return;
  if (live["spec"]["node"].exists()) {
    spec["node"] = live["spec"]["node"].text();
  } else {
    spec.erase("node");
  }
  if (!live["spec"]["engineName"].exists()) {
    if (conversion_.options.taken_volumes.empty() && !spec.contains("external")) spec.erase("engineName");
  } else if (!spec.contains("engineName")) {
    spec["engineName"] = live["spec"]["engineName"].text();
  }
}

NameMap<std::string> ProjectResources::nameless_volumes(const std::string& service, const Given& use) {
  constexpr const char* owner_annotation = "drover.dev/taken-from";
  constexpr const char* target_annotation = "drover.dev/taken-at";
  const std::string owner = qualified(project_.name, service);
  NameMap<json::object> specs;
  for (const Peek live : conversion_.environment.objects(drover::Volume::info(), conversion_.environment.ns)) {
    const Peek annotations = live["metadata"]["annotations"];
    if (annotations[owner_annotation].text() == owner)
      specs[annotations[target_annotation].text()] = live["spec"].members();
  }
  for (const TakenVolume& taken : conversion_.options.taken_volumes) {
    if (taken.service == service && is_nameless_volume(taken.engine_name))
      specs[taken.target] = {{"engineName", taken.engine_name}, {"node", taken.node}};
  }
  NameMap<std::string> names;
  for (auto& [target, spec] : specs) {
    const std::string name =
        identity_volume_name(tidy_name(fmt::format("{}-{}", project_.name, service)), owner + target);
    Document& document = conversion_.emit(drover::Volume::info(), name, "", use);
    slot_at(document.body, "metadata.annotations") =
        json::object{{owner_annotation, owner}, {target_annotation, target}};
    document.spec() = std::move(spec);
    names[target] = name;
  }
  return names;
}

bool ProjectResources::has_fixed_addresses(const std::string& network) const {
  return std::ranges::any_of(root_["services"].members(), [&](const auto& service) {
    const YamlNode* networks = service.second.node()->find("networks");
    const YamlNode* plug = networks == nullptr ? nullptr : networks->find(network);
    return plug != nullptr && (plug->find("ipv4_address") != nullptr || plug->find("ipv6_address") != nullptr);
  });
}

std::optional<ProjectResources::Network> ProjectResources::network(const std::string& key, const Given& use) {
  if (const Network* made = lookup(networks_, key)) return *made;
  const std::optional<Given> found = entry("networks", key, use);
  if (!found) return std::nullopt;
  const Given& given = *found;
  const std::string driver = given["driver"].text("bridge");
  const Network network{engine_name_of(key, given),
                        (driver == "bridge" || driver == "overlay") && !has_fixed_addresses(key),
                        given["internal"].is_true()};
  json::object spec{{"engineName", network.engine_name}};
  if (json::object body = network_body(given, network.spans_nodes); !body.empty()) spec["docker"] = std::move(body);
  const std::string name = object_name("networks", key);
  const std::string known = known_as(drover::Network::info(), network.engine_name);
  if (is_external(given) && known.empty() && !is_built_in_network(network.engine_name)) {
    given["external"].warn(
        "the cluster has no such Network, so one is made, and containers that are not Drover's are not on it");
    conversion_.amend(drover::Network::info(), tidy_name(network.engine_name), "", given).spec() = std::move(spec);
  } else if (!is_external(given) && (known.empty() || known == name)) {
    conversion_.emit(drover::Network::info(), name, "", given ? given : use).spec() = std::move(spec);
  }
  return networks_[key] = network;
}

std::string ProjectResources::contents_of(const Given& entry) {
  const Given file = entry["file"];
  const Given variable = entry["environment"];
  if (const Given content = entry["content"]) return content.text();
  if (file)
    return conversion_
        .read(conversion_.environment.resolve(project_.context_of(file).folder, file.text()), file, 700U << 10U)
        .value_or("");
  const std::optional<std::string> value =
      variable ? project_.context_of(variable).variable(variable.text()) : std::nullopt;
  if (!value)
    variable.refuse(variable ? fmt::format("the variable {} is not set", quote(variable.text()))
                             : "give one of file, environment, content and external");
  return value.value_or("");
}

std::optional<BuildSecret> ProjectResources::build_secret(const std::string& key, const Given& use) const {
  const std::optional<Given> found = entry("secrets", key, use);
  if (!found) return std::nullopt;
  const Given& given = *found;
  given.pass_over("name labels");
  if (is_external(given)) {
    use.warn("a build takes a secret only from a file or a variable, so it does not get this one");
    return std::nullopt;
  }
  if (const Given content = given["content"]) return BuildSecret{key, "", content.text()};
  if (const Given file = given["file"])
    return BuildSecret{key, conversion_.environment.resolve(project_.context_of(file).folder, file.text())};
  const Given variable = given["environment"];
  if (!variable) {
    variable.refuse("give one of file, environment and content");
    return std::nullopt;
  }
  if (const auto value = project_.context_of(variable).variable(variable.text())) return BuildSecret{key, "", *value};
  variable.warn(
      fmt::format("the variable {} is not set, so the build does not get this secret", quote(variable.text())));
  return std::nullopt;
}

std::optional<ProjectResources::Value> ProjectResources::value(const std::string& section, const std::string& key,
                                                               const Given& use) {
  if (const Value* made = lookup(values_, qualified(section, key))) return *made;
  const std::optional<Given> found = entry(section, key, use);
  if (!found) return std::nullopt;
  const Given& given = *found;
  const Kind& kind = section == "secrets" ? Secret::info() : ConfigMap::info();
  const std::string engine_name = engine_name_of(key, given);
  given["driver"].forbid("there are no secret drivers; give its value by file, environment or an external Secret");
  given["template_driver"].forbid("the template would not be filled in");
  given["driver_opts"].drop("the value is taken as it is");
  Value value{object_name(section, key), key};
  if (is_external(given)) {
    value = {tidy_name(engine_name), engine_name};
    const json::object& keys =
        conversion_.environment.object(kind, conversion_.environment.ns, value.holder)["data"].members();
    if (keys.size() == 1) value.key = keys.begin()->key();
    if (keys.empty())
      given["external"].warn(fmt::format("its users wait for the {} {} with the key {}", kind.name, quote(value.holder),
                                         quote(value.key)));
  } else {
    Document& holder = conversion_.emit(kind, value.holder, "", given);
    put_labels(given["labels"].text_map(), holder.body, "metadata.labels", holder.body, "metadata.annotations");
    put_value(holder, key, contents_of(given));
    // Compose binds the file itself.
    if (const Given file = given["file"]; file && !given["content"])
      value.file = conversion_.environment.look_at(
          conversion_.environment.resolve(project_.context_of(file).folder, file.text()));
  }
  return values_[qualified(section, key)] = value;
}

}  // namespace drover::compose
