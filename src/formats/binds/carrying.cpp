#include "formats/binds/carrying.hpp"

#include "formats/mounter.hpp"
#include "model/config.hpp"
#include "model/docker_options.hpp"

namespace drover {
namespace {

/// In base64 this leaves room in an object of 1 MiB.
constexpr std::size_t most_carried_bytes = 512U << 10U;
constexpr std::size_t most_carried_files = 256;

struct CarriedFile {
  /// Below the mount's source.
  std::string path;
  FileInfo facts;
  std::string bytes;
};

class FileGatherer {
 public:
  FileGatherer(ReaderEnvironment& environment, const Bind& bind) : environment_(environment), bind_(bind) {}

  /// An error says why it cannot be carried.
  Result<> add(const std::string& inner) {
    using enum FileInfo::Sort;
    const std::string path = inner.empty() ? bind_.source : qualified(bind_.source, inner);
    const FileInfo facts = environment_.look_at(path);
    if ((facts.sort != file && facts.sort != folder) || !is_utf8(path))
      return fail(Code::invalid, "{} is no plain file or folder", quote(last_part_of(path)));
    if (facts.is_link && !inner.empty()) return fail(Code::invalid, "it holds the link {}", quote(inner));
    if (entries.size() > most_carried_files)
      return fail(Code::invalid, "it holds more than {} files", most_carried_files);
    entries.push_back({inner, facts});
    if (facts.sort == file) return add_contents(path);
    TRY_LET(names, environment_.entries(path));
    for (const std::string& name : names) TRY(add(inner.empty() ? name : qualified(inner, name)));
    return {};
  }

  std::vector<CarriedFile> entries;

 private:
  Result<> add_contents(const std::string& path) {
    TRY_LET(bytes, environment_.read(path, most_carried_bytes - bytes_));
    bytes_ += bytes.size();
    if (bytes_ > most_carried_bytes) return fail(Code::invalid, "it is larger than {} KiB", most_carried_bytes >> 10U);
    entries.back().bytes = std::move(bytes);
    return {};
  }

  ReaderEnvironment& environment_;
  const Bind& bind_;
  std::size_t bytes_ = 0;
};

json::object place_json(const std::string& path, const FileInfo& facts, std::int64_t usual_mode) {
  json::object place;
  if (!path.empty()) place["path"] = path;
  if (facts.mode != usual_mode) place["mode"] = facts.mode;
  put_owner(facts, place);
  return place;
}

std::string key_for(const std::string& path, std::set<std::string>& taken) {
  std::string key = path;
  std::ranges::replace(key, '/', '_');
  if (check_data_key(key) || taken.contains(key)) key = fmt::format("{}.{}", taken.size(), tidy_name(path));
  while (!taken.insert(key).second) key += '_';
  return key;
}

/// The container's mount targets, each with whether it is known to be a file.
std::vector<std::pair<std::string, bool>> mount_targets(Peek container) {
  std::vector<std::pair<std::string, bool>> all;
  for (const Peek mount : container["volumeMounts"].items())
    all.emplace_back(mount["mountPath"].text(), mount["subPath"].exists());
  const Peek host_config = container["docker"]["HostConfig"];
  for (const auto& volume : container["docker"]["Volumes"].members()) all.emplace_back(volume.key(), false);
  for (const auto& tmpfs : host_config["Tmpfs"].members()) all.emplace_back(tmpfs.key(), false);
  for (const Peek mount : host_config["Mounts"].items()) all.emplace_back(mount["Target"].text(), false);
  for (const Peek bind : host_config["Binds"].items()) {
    const DockerMount mount = DockerMount::from_bind(bind.text());
    if (!mount.is_anonymous_volume()) all.emplace_back(mount.target, cut(last_part_of(mount.target), '.').has_value());
  }
  return all;
}

}  // namespace

Result<> Carrier::carry(const Bind& bind) {
  FileGatherer gatherer(conversion_.environment, bind);
  TRY(gatherer.add(""));
  const std::string own_name = last_part_of(bind.source);
  const std::string volume = Mounter(*bind.owner).free_name(own_name);
  // A Secret, since nothing says that there is no password in them.
  Document& secret = conversion_.emit(Secret::info(), fmt::format("{}.{}", bind.owner->name(), volume),
                                      Peek(bind.owner->body)["metadata"]["namespace"].text(), bind.origin);
  json::object files{{"secretName", secret.name()}};
  json::object how{{"mountPath", bind.target}};
  std::set<std::string> keys;
  for (const CarriedFile& entry : gatherer.entries) {
    if (entry.facts.sort == FileInfo::Sort::folder) {
      json::object place = place_json(entry.path, entry.facts, 0755);
      if (!place.empty()) append_at(files, "folders", std::move(place));
      continue;
    }
    const std::string key = key_for(entry.path.empty() ? own_name : entry.path, keys);
    put_value(secret, key, entry.bytes);
    json::object item = place_json(entry.path.empty() ? key : entry.path, entry.facts, 0644);
    item["key"] = key;
    append_at(files, "items", std::move(item));
    if (entry.path.empty()) how["subPath"] = key;
  }
  if (!how.contains("subPath")) folders_.push_back({&bind, volume, &secret});
  json::object source;
  source["secret"] = std::move(files);
  Mounter(*bind.owner).mount(container_of(bind), volume, std::move(source), std::move(how));
  return {};
}

void Carrier::make_mount_points() {
  for (const Folder& outer : folders_) {
    json::array& volumes = array_at(object_in(outer.bind->owner->body, "spec.template"), "volumes");
    json::object& files = object_at(
        std::ranges::find(volumes, outer.volume, [](const json::value& one) { return Peek(one)["name"].text(); })
            ->as_object(),
        "secret");
    const std::string& folder = outer.bind->target;
    for (const auto& [target, is_file] : mount_targets(Peek(container_of(*outer.bind)))) {
      if (target.size() <= folder.size() || !is_within(target, folder)) continue;
      const std::string inner = target.substr(folder.size() + 1);
      const auto is_there = [&](Peek place) { return place["path"].text() == inner; };
      if (std::ranges::any_of(Peek(files)["items"].items(), is_there) ||
          std::ranges::any_of(Peek(files)["folders"].items(), is_there))
        continue;
      if (is_file) put_value(*outer.secret, ".mount-point", "");
      append_at(files, is_file ? "items" : "folders",
                string_map(is_file ? Labels{{"key", ".mount-point"}, {"path", inner}} : Labels{{"path", inner}}));
    }
  }
}

}  // namespace drover
