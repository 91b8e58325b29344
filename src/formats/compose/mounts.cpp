#include <filesystem>

#include "formats/compose/parts.hpp"

namespace drover::compose {
namespace {

/// An item of `volumes`, whichever its form.
struct Mounted {
  std::string type;
  std::string source;
  std::string target;
  bool is_read_only = false;
  bool copies = true;
  bool may_be_made = true;
  Strings options;
  std::string sub_path;
};

Mounted short_mount(const Given& given) {
  const std::string text = given.text();
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() == 1) return {"volume", "", text};
  if (parts.size() > 3 || parts[0].empty())
    given.refuse(parts[0].empty() ? "it names no source" : "write SOURCE:TARGET or SOURCE:TARGET:OPTIONS");
  Mounted mount{parts[0].find_first_of("./~") == 0 ? "bind" : "volume", std::string(parts[0]), std::string(parts[1])};
  for (const std::string_view option : parts.size() == 3 ? split(parts[2], ',') : std::vector<std::string_view>()) {
    mount.is_read_only |= option == "ro";
    mount.copies &= option != "nocopy";
    if (is_among(option, "z Z shared slave private rshared rslave rprivate")) mount.options.emplace_back(option);
    // The last three are for Docker Desktop, and do nothing on Linux.
    else if (!is_among(option, "ro rw nocopy cached delegated consistent"))
      given.refuse(quote(option) + " is not a mount's option");
  }
  return mount;
}

Mounted long_mount(const Given& given) {
  Mounted mount{given["type"].choice("volume bind tmpfs image npipe cluster"), given["source"].text(),
                given["target"].text(), given["read_only"].is_true(), !given["volume"]["nocopy"].is_true()};
  if (!given["type"]) given.refuse("give its type");
  const Given bind = given["bind"];
  mount.may_be_made = bind["create_host_path"].flag() != false;
  for (const char* key : {"propagation", "selinux"}) {
    if (bind[key]) mount.options.push_back(bind[key].text());
  }
  bind["recursive"].drop("the mounts below it come along");
  given["volume"]["labels"].drop("give them to the volume itself");
  const std::string sub_path = given["volume"]["subpath"].text();
  mount.sub_path = (std::filesystem::path(sub_path) / "").lexically_normal().parent_path();
  given.pass_over("consistency tmpfs image");
  return mount;
}

std::string tmpfs_options(const Given& given, const Mounted& mount) {
  Strings options;
  if (mount.is_read_only) options.emplace_back("ro");
  if (const std::optional<Quantity> size = size_in(given["size"]))
    options.push_back(fmt::format("size={}", size->whole()));
  const std::string mode = given["mode"].text();
  if (!mode.empty())
    options.push_back(mode.starts_with('0') ? "mode=" + mode.substr(mode.starts_with("0o") ? 2 : 0)
                                            : fmt::format("mode={:o}", given["mode"].integer().value_or(0)));
  return join(options, ",");
}

void mount_named(Part& part, const std::string& volume, json::object how) {
  json::object source;
  slot_at(source, "volume.name") = volume;
  part.mounter.mount(part.container, volume, std::move(source), std::move(how));
}

void mount_volume(Part& part, const Given& given, const Mounted& mount) {
  if (mount.source.empty() && !mount.is_read_only && mount.copies)
    return void(object_at(object_in(part.container, "docker.Volumes"), mount.target));
  const std::optional<ProjectResources::Volume> volume =
      mount.source.empty() ? ProjectResources::Volume() : part.project_resources.volume(mount.source, given);
  if (!volume) return;
  // A service on every node has a volume on each.
  const bool is_on_each_node = Peek(part.owner.body)["spec"]["per"].text() == "node";
  if (volume->is_external && is_on_each_node) given.warn("a node that lacks the external volume makes it empty");
  if (mount.source.empty() || is_on_each_node) {
    if (!mount.sub_path.empty()) return given.refuse("subpath needs a named volume, and a service that is not global");
    json::object passed{{"Type", "volume"},
                        {"Source", volume->engine_name},
                        {"Target", mount.target},
                        {"ReadOnly", mount.is_read_only}};
    if (!mount.copies) slot_at(passed, "VolumeOptions.NoCopy") = true;
    if (!volume->driver.empty()) slot_at(passed, "VolumeOptions.DriverConfig") = volume->driver;
    return append_at(part.container, "docker.HostConfig.Mounts", std::move(passed));
  }
  json::object how{{"mountPath", mount.target}};
  if (!mount.sub_path.empty()) how["subPath"] = mount.sub_path;
  if (mount.is_read_only) how["readOnly"] = true;
  if (!mount.copies) how["noCopy"] = true;
  mount_named(part, volume->name, std::move(how));
}

Bind::Mode wish_for(const Given& service, const std::string& target) {
  using enum Bind::Mode;
  static const NameMap<Bind::Mode> bind_modes{
      {"", none}, {"carry", carry}, {"pin", pin}, {"volume", volume}, {"eachNode", each_node}};
  return bind_modes.at(service["x-drover"]["binds"][target].choice("carry pin volume eachNode"));
}

void read_volumes(Part& part, const Given& service, bool is_read_only, std::set<std::string>& targets) {
  std::vector<Given> all = service["volumes"].items();
  for (const Given& given : all) {
    Mounted mount = given.is_mapping() ? long_mount(given) : short_mount(given);
    mount.is_read_only |= is_read_only;
    // An engine takes a target with no slash before it from the top.
    mount.target =
        part.conversion.environment.resolve("/", mount.target.starts_with('~') ? "./" + mount.target : mount.target);
    if (!targets.insert(mount.target).second) {
      if (service.node() == part.service.node()) given.warn("an earlier mount has this target, and holds");
    } else if (mount.type == "volume") {
      mount_volume(part, given, mount);
    } else if (mount.type == "tmpfs") {
      object_in(part.container, "docker.HostConfig.Tmpfs")[mount.target] = tmpfs_options(given["tmpfs"], mount);
    } else if (mount.type == "bind") {
      const std::string source = part.path_in(given, mount.source);
      const std::string& folder = part.project.context_of(given).folder;
      const bool is_the_projects =
          mount.source.find_first_of("/~") != 0 || (folder != "/" && is_within(source, folder));
      part.binds.push_back({given, &part.owner, Peek(part.container)["name"].text(), source, mount.target,
                            mount.is_read_only, mount.options, mount.may_be_made, is_the_projects,
                            wish_for(service, mount.target)});
    } else if (!mount.type.empty()) {
      given["type"].refuse("only volume, bind and tmpfs can be mounted");
    }
  }
}

void read_volumes_from(Part& part, std::set<std::string>& targets) {
  for (const Given& given : part.service["volumes_from"].items()) {
    const std::string text = given.text();
    const Given other = part.services[split(text, ':').front()];
    if (!other) {
      given.refuse("it must name a service of the project");
      continue;
    }
    const std::vector<Given> theirs = other["volumes"].items();
    const auto is_nameless = [](const Given& one) {
      const Mounted mount = one.is_mapping() ? long_mount(one) : short_mount(one);
      return mount.type == "volume" && mount.source.empty();
    };
    if (theirs.empty() || std::ranges::any_of(theirs, is_nameless)) {
      given.refuse("a nameless volume is one replica's own, and would not be shared; give that service named volumes");
      continue;
    }
    read_volumes(part, other, text.ends_with(":ro"), targets);
    given.warn("only the named volumes and binds of that service are shared, and not its image's own VOLUMEs");
  }
}

void read_values(Part& part, const std::string& section) {
  const bool is_secret = section == "secrets";
  for (const Given& given : part.service[section].items()) {
    const std::string key = (given.is_mapping() ? given["source"] : given).text();
    const std::optional<ProjectResources::Value> value = part.project_resources.value(section, key, given);
    json::object item{{"key", value.value_or(ProjectResources::Value()).key},
                      {"path", value.value_or(ProjectResources::Value()).key}};
    if (value) {
      item["mode"] = value->file.mode;
      put_owner(value->file, item);
    }
    std::string target = key;
    if (given.is_mapping()) {
      target = given["target"].text(key);
      for (const auto& [theirs, ours] : {std::pair("uid", "user"), std::pair("gid", "group")}) {
        if (const std::optional<std::int64_t> id = given[theirs].integer()) item[ours] = *id;
      }
      if (const std::optional<std::int64_t> mode = given["mode"].mode()) item["mode"] = *mode;
    }
    if (!value) continue;
    json::object source;
    json::object& files = object_at(source, is_secret ? "secret" : "configMap");
    files[is_secret ? "secretName" : "name"] = value->holder;
    append_at(files, "items", std::move(item));
    part.mounter.mount(part.container, key, std::move(source),
                       {{"mountPath", part.conversion.environment.resolve(is_secret ? "/run/secrets" : "/", target)},
                        {"subPath", value->key}});
  }
}

}  // namespace

void read_mounts(Part& part) {
  std::set<std::string> targets;
  read_volumes(part, part.service, false, targets);
  read_volumes_from(part, targets);
  for (const auto& [target, volume] : part.project_resources.nameless_volumes(part.key, part.service)) {
    // The file may since have come to mount something else there.
    if (!targets.contains(target) || Peek(part.container)["docker"]["Volumes"].members().contains(target))
      mount_named(part, volume, {{"mountPath", target}});
  }
  for (const std::string& line : part.service["tmpfs"].texts()) {
    const auto [target, options] = cut(line, ':').value_or(std::pair<std::string_view, std::string_view>(line, ""));
    object_in(part.container, "docker.HostConfig.Tmpfs")[target] = options;
  }
  read_values(part, "secrets");
  read_values(part, "configs");
}

}  // namespace drover::compose
