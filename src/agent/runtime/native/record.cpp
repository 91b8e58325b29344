#include "agent/runtime/native/record.hpp"

#include <filesystem>

namespace drover {
namespace {

void add_bind_options(std::string_view bind, ContainerMount& mount) {
  const std::vector<std::string_view> parts = split(bind, ':');
  for (const std::string_view option : split(parts.size() > 2 ? parts[2] : "", ',')) {
    if (option == "nocopy") mount.is_filled_from_image = false;
    if (is_among(option, "private rprivate slave rslave")) mount.options.emplace_back(option);
  }
}

void add_mount_options(Peek given, ContainerMount& mount) {
  const Peek bind = given["BindOptions"];
  mount.is_filled_from_image = !given["VolumeOptions"]["NoCopy"].is_true();
  mount.creates_source = bind["CreateMountpoint"].is_true();
  if (!bind["Propagation"].text().empty()) mount.options.push_back(bind["Propagation"].text());
  if (bind["NonRecursive"].is_true()) mount.options.emplace_back("bind");
  if (const std::int64_t size = given["TmpfsOptions"]["SizeBytes"].integer())
    mount.options.push_back(fmt::format("size={}", size));
  if (const std::int64_t mode = given["TmpfsOptions"]["Mode"].integer())
    mount.options.push_back(fmt::format("mode={:o}", mode));
}

/// Sets the members of `defaults` that `into` lacks, or has empty.
void add_missing(json::object& into, Peek defaults, std::string_view keys) {
  for (const auto& member : defaults.members()) {
    const Peek own = Peek(into)[member.key()];
    const bool is_set = !own.text().empty() || own.integer() != 0 || !own.items().empty();
    if (!is_set && !member.value().is_null() && (keys.empty() || is_among(member.key(), keys)))
      into[member.key()] = member.value();
  }
}

/// A later line wins, and a name with no value unsets the variable.
Strings merged_environment(const Strings& lines) {
  Strings merged;
  for (const std::string& line : lines) {
    const std::string_view name = split(line, '=').front();
    std::erase_if(merged, [&](const std::string& earlier) { return split(earlier, '=').front() == name; });
    if (name.size() < line.size()) merged.push_back(line);
  }
  return merged;
}

}  // namespace

Strings texts_of_list(Peek list) {
  Strings texts;
  for (const Peek item : list.items()) texts.push_back(item.text());
  return texts;
}

std::string ContainerRecord::sandbox_id() const {
  constexpr std::string_view joined = "container:";
  const std::string mode = host_config()["NetworkMode"].text();
  return mode.starts_with(joined) ? mode.substr(joined.size()) : "";
}

Strings ContainerRecord::command() const {
  Strings words = texts_of_list(config()["Entrypoint"]);
  std::ranges::copy(texts_of_list(config()["Cmd"]), std::back_inserter(words));
  return words;
}

std::vector<ContainerMount> ContainerRecord::mounts() const {
  std::vector<ContainerMount> all;
  for (const Peek bind : host_config()["Binds"].items())
    add_bind_options(bind.text(), all.emplace_back(ContainerMount{DockerMount::from_bind(bind.text()), true}));
  for (const Peek given : host_config()["Mounts"].items())
    add_mount_options(given, all.emplace_back(ContainerMount{DockerMount::from_mount(given)}));
  for (const auto& [target, options] : host_config()["Tmpfs"].texts()) {
    ContainerMount& mount = all.emplace_back(ContainerMount{{.type = DockerMount::Type::tmpfs, .target = target}});
    for (const std::string_view option : split(options, ',')) {
      if (!option.empty()) mount.options.emplace_back(option);
    }
  }
  for (ContainerMount& mount : all) {
    mount.target = std::filesystem::path(fmt::format("/{}/", mount.target)).lexically_normal().parent_path();
    mount.is_filled_from_image &= mount.type == DockerMount::Type::volume;
  }
  std::ranges::stable_sort(all, {}, [](const ContainerMount& mount) { return std::ranges::count(mount.target, '/'); });
  return all;
}

bool ContainerRecord::mounts_volume(std::string_view volume) const {
  return std::ranges::any_of(mounts(), [&](const ContainerMount& mount) {
    return mount.type == DockerMount::Type::volume && mount.source == volume;
  });
}

std::string ContainerRecord::text() const {
  return to_json(json::object{{"id", id},
                              {"name", name},
                              {"created", format_time(created)},
                              {"image", image_id},
                              {"layers", string_list(layers)},
                              {"body", body},
                              {"labels", string_map(labels)},
                              {"wiring", wiring ? wiring->text() : ""}});
}

Result<ContainerRecord> ContainerRecord::parse(std::string_view text) {
  TRY_LET(stored, parse_json_object(text));
  const Peek fields(stored);
  TRY_LET(created, parse_time(fields["created"].text()));
  return ContainerRecord{fields["id"].text(),
                         fields["name"].text(),
                         created,
                         fields["image"].text(),
                         texts_of_list(fields["layers"]),
                         fields["body"].members(),
                         fields["labels"].texts(),
                         Wiring::parse(fields["wiring"].text())};
}

void add_image_defaults(json::object& body, Peek image) {
  // An entrypoint of the container's own also drops the image's arguments. One empty word stands for none.
  const Strings entrypoint = texts_of_list(Peek(body)["Entrypoint"]);
  if (entrypoint.empty()) add_missing(body, image, Peek(body)["Entrypoint"].exists() ? "Cmd" : "Cmd Entrypoint");
  if (entrypoint == Strings(1, "")) body.erase("Entrypoint");
  add_missing(body, image, "User WorkingDir StopSignal Shell");
  for (const char* key : {"ExposedPorts", "Volumes", "Healthcheck"}) {
    if (image[key].exists()) add_missing(object_at(body, key), image[key], "");
  }
  for (const auto& label : image["Labels"].members()) object_at(body, "Labels").emplace(label.key(), label.value());
  Strings lines = texts_of_list(image["Env"]);
  std::ranges::copy(texts_of_list(Peek(body)["Env"]), std::back_inserter(lines));
  body["Env"] = string_list(merged_environment(lines));
}

}  // namespace drover
