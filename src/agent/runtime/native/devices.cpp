#include "agent/runtime/native/devices.hpp"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <filesystem>
#include <set>

#include "base/yaml.hpp"

namespace drover {
namespace {

struct CdiDevice {
  /// Its specification's file.
  std::string file;
  /// The `containerEdits` of that file, which any of its devices needs, and those of the device itself.
  json::object common_edits;
  json::object edits;
};

/// A file that cannot be read is noted, since it may be the one that a device was looked for in.
NameMap<CdiDevice> read_cdi_devices(const Strings& folders, Strings& complaints) {
  NameMap<CdiDevice> devices;
  for (const std::string& folder : folders) {
    for (const std::string& name : names_in_folder(folder).value_or(Strings())) {
      if (!name.ends_with(".json") && !name.ends_with(".yaml")) continue;
      const std::string path = qualified(folder, name);
      const auto documents =
          read_file(path, largest_yaml_file).and_then([&](const std::string& text) { return parse_yaml(text, path); });
      if (!documents) complaints.push_back(documents.error().message);
      if (!documents || documents->empty()) continue;
      const json::value contents = yaml_to_json(*documents->front());
      const Peek file(contents);
      for (const Peek device : file["devices"].items()) {
        // YAML reads a name such as 0 as a number, unless it is quoted.
        const std::string own =
            device["name"].text().empty() ? std::to_string(device["name"].integer()) : device["name"].text();
        devices[fmt::format("{}={}", file["kind"].text(), own)] = {path, file["containerEdits"].members(),
                                                                   device["containerEdits"].members()};
      }
    }
  }
  return devices;
}

Result<> add_device_file(const std::string& source, const std::string& target, std::string_view access,
                         json::object& spec) {
  struct stat found{};
  if (::stat(source.c_str(), &found) != 0) return system_failure("cannot find the device " + quote(source));
  if (!S_ISCHR(found.st_mode) && !S_ISBLK(found.st_mode))
    return fail(Code::invalid, "{} is not a device", quote(source));
  const auto is_at_target = [&](Peek device) { return device["path"].text() == target; };
  if (std::ranges::any_of(Peek(spec)["linux"]["devices"].items(), is_at_target)) return {};
  const json::object numbers{
      {"type", S_ISCHR(found.st_mode) ? "c" : "b"}, {"major", major(found.st_rdev)}, {"minor", minor(found.st_rdev)}};
  json::object file = numbers;
  file.insert({{"path", target}, {"fileMode", found.st_mode & 0777U}, {"uid", found.st_uid}, {"gid", found.st_gid}});
  append_at(spec, "linux.devices", std::move(file));
  json::object rule = numbers;
  rule.insert({{"allow", true}, {"access", access.empty() ? "rwm" : access}});
  append_at(spec, "linux.resources.devices", std::move(rule));
  return {};
}

Result<> add_devices_below(const std::string& folder, const std::string& target, std::string_view access,
                           json::object& spec) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::recursive_directory_iterator at(folder, error); !error && at != end(at); at.increment(error)) {
    // A container has its own of these.
    if (is_among(at->path().filename().native(), "pts shm mqueue console ptmx")) {
      at.disable_recursion_pending();
      continue;
    }
    std::error_code has_gone;
    const fs::file_type type = at->symlink_status(has_gone).type();
    if (type == fs::file_type::character || type == fs::file_type::block)
      TRY(add_device_file(at->path(), target / at->path().lexically_relative(folder), access, spec));
  }
  return {};
}

Result<> apply_cdi_edits(Peek edits, json::object& spec) {
  json::array& variables = array_at(object_at(spec, "process"), "env");
  for (const std::string& line : texts_of_list(edits["env"])) {
    const std::string start = fmt::format("{}=", split(line, '=').front());
    variables.erase(std::remove_if(variables.begin(), variables.end(),
                                   [&](const json::value& present) { return Peek(present).text().starts_with(start); }),
                    variables.end());
    variables.emplace_back(line);
  }
  for (const Peek node : edits["deviceNodes"].items()) {
    const std::string source = node[node["hostPath"].text().empty() ? "path" : "hostPath"].text();
    TRY(add_device_file(source, node["path"].text(), node["permissions"].text(), spec));
  }
  for (const Peek mount : edits["mounts"].items()) {
    append_at(spec, "mounts",
              json::object{{"source", mount["hostPath"].text()},
                           {"destination", mount["containerPath"].text()},
                           {"type", mount["type"].text().empty() ? "bind" : mount["type"].text()},
                           {"options", string_list(texts_of_list(mount["options"]))}});
  }
  for (const Peek hook : edits["hooks"].items()) {
    json::object call = hook.members();
    call.erase("hookName");
    array_at(object_at(spec, "hooks"), hook["hookName"].text()).emplace_back(std::move(call));
  }
  for (const Peek group : edits["additionalGids"].items())
    append_at(spec, "process.user.additionalGids", group.integer());
  return {};
}

Strings cdi_names_asked_by(const ContainerRecord& container) {
  Strings names;
  for (const Peek request : container.host_config()["DeviceRequests"].items()) {
    if (request["Driver"].text() == "cdi") {
      std::ranges::copy(texts_of_list(request["DeviceIDs"]), std::back_inserter(names));
      continue;
    }
    GpuRequest gpus = GpuRequest::of(request).value_or(GpuRequest());
    if (gpus.wants_all) gpus.ids.emplace_back("all");
    for (std::int64_t index = 0; index < gpus.count; ++index) gpus.ids.push_back(std::to_string(index));
    for (const std::string& id : gpus.ids) names.push_back(fmt::format("{}{}", cdi_gpu_prefix, id));
  }
  return names;
}

Result<> add_cdi_devices(const Strings& names, const Strings& folders, json::object& spec) {
  if (names.empty()) return {};
  Strings complaints;
  const NameMap<CdiDevice> known = read_cdi_devices(folders, complaints);
  std::set<std::string> files;
  for (const std::string& name : names) {
    const CdiDevice* device = lookup(known, name);
    if (device == nullptr)
      return fail(Code::failed, "no CDI specification in {} has the device {}{}", join(folders, " or "), quote(name),
                  complaints.empty() ? "" : "; " + complaints.front());
    if (files.insert(device->file).second) TRY(apply_cdi_edits(Peek(device->common_edits), spec));
    TRY(apply_cdi_edits(Peek(device->edits), spec));
  }
  return {};
}

}  // namespace

Strings cdi_devices_in(const Strings& folders) {
  Strings complaints;
  Strings names;
  for (const auto& [name, device] : read_cdi_devices(folders, complaints)) names.push_back(name);
  return names;
}

Result<> add_devices(const ContainerRecord& container, const Strings& folders, json::object& spec) {
  // The OCI runtime adds /dev/null and its like to this.
  append_at(spec, "linux.resources.devices", json::object{{"allow", false}, {"access", "rwm"}});
  for (const Peek device : container.host_config()["Devices"].items()) {
    const std::string source = device["PathOnHost"].text();
    const std::string target = device["PathInContainer"].text().empty() ? source : device["PathInContainer"].text();
    TRY((is_folder(source) ? add_devices_below : add_device_file)(source, target, device["CgroupPermissions"].text(),
                                                                  spec));
  }
  TRY(add_cdi_devices(cdi_names_asked_by(container), folders, spec));
  if (!container.is_privileged()) return {};
  TRY(add_devices_below("/dev", "/dev", "", spec));
  array_at(object_in(spec, "linux.resources"), "devices").clear();
  append_at(spec, "linux.resources.devices", json::object{{"allow", true}, {"access", "rwm"}});
  return {};
}

}  // namespace drover
