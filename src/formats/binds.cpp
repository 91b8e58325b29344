#include "formats/binds.hpp"

#include "model/config.hpp"

namespace drover {
namespace {

using Sort = FileFacts::Sort;

/// In base64 this leaves room in an object of 1 MiB.
constexpr std::size_t most_carried_bytes = 512U << 10U;
constexpr std::size_t most_carried_files = 256;

/// What every host has of its own.
bool is_of_the_system(std::string_view path) {
  const auto is_below = [path](std::string_view folder) { return is_within(path, folder); };
  if (is_within(path, "/run/media")) return false;
  return path == "/" ||
         std::ranges::any_of(split("/dev /proc /sys /run /var/run /var/log /var/lib/docker /lib/modules /usr/src "
                                   "/etc/localtime /etc/timezone /etc/machine-id /etc/os-release /etc/hostname "
                                   "/etc/passwd /etc/group /etc/ssl/certs /usr/share/zoneinfo /tmp/.X11-unix",
                                   ' '),
                             is_below);
}

/// By its name, it is something that a program writes.
bool looks_like_data(const std::string& path) {
  const std::string name = lowercase(last_part_of(path));
  const std::string_view last_word = std::string_view(name).substr(name.find_last_of("._-") + 1);
  return name == "pg_version" || name == "acme.json" ||
         is_among(
             last_word,
             "data db database sqlite sqlite3 rdb aof wal log logs uploads storage backup backups cache state output");
}

struct Entry {
  /// Below the mount's source.
  std::string path;
  FileFacts facts;
  std::string bytes;
};

class Gatherer {
 public:
  Gatherer(Surroundings& surroundings, const Bind& bind) : surroundings_(surroundings), bind_(bind) {}

  /// An error says why it cannot be carried.
  Result<> add(const std::string& inner) {
    const std::string path = inner.empty() ? bind_.source : qualified(bind_.source, inner);
    const FileFacts facts = surroundings_.look_at(path);
    if ((facts.sort != Sort::file && facts.sort != Sort::folder) || !is_utf8(path))
      return fail(Code::invalid, "{} is no plain file or folder", quote(last_part_of(path)));
    if (facts.is_link && !inner.empty()) return fail(Code::invalid, "it holds the link {}", quote(inner));
    if (may_be_written() && looks_like_data(path) && (inner.empty() || facts.sort == Sort::file))
      return fail(Code::invalid, "it is writable, and looks like data");
    if (entries.size() > most_carried_files)
      return fail(Code::invalid, "it holds more than {} files", most_carried_files);
    entries.push_back({inner, facts});
    if (facts.sort == Sort::file) return add_contents(path);
    TRY_LET(names, surroundings_.entries(path));
    for (const std::string& name : names) TRY(add(inner.empty() ? name : qualified(inner, name)));
    if (inner.empty() && may_be_written() && !has_contents_) return fail(Code::invalid, "it is writable, and empty");
    return {};
  }

  std::vector<Entry> entries;

 private:
  bool may_be_written() const { return !bind_.is_read_only && bind_.wish != Bind::Wish::carry; }

  Result<> add_contents(const std::string& path) {
    TRY_LET(bytes, surroundings_.read(path, most_carried_bytes - bytes_));
    bytes_ += bytes.size();
    if (bytes_ > most_carried_bytes) return fail(Code::invalid, "it is larger than {} KiB", most_carried_bytes >> 10U);
    if (may_be_written() && (bytes.starts_with("SQLite format 3") || (bytes.empty() && path == bind_.source)))
      return fail(Code::invalid, "it is writable, and looks like data");
    has_contents_ |= !bytes.empty() && !last_part_of(path).starts_with(".git");
    entries.back().bytes = std::move(bytes);
    return {};
  }

  Surroundings& surroundings_;
  const Bind& bind_;
  std::size_t bytes_ = 0;
  /// Beyond what keeps an empty folder in git.
  bool has_contents_ = false;
};

json::object place_json(const std::string& path, const FileFacts& facts, std::int64_t usual_mode) {
  json::object place;
  if (!path.empty()) place["path"] = path;
  if (facts.mode != usual_mode) place["mode"] = facts.mode;
  // Where others may do what its owner may, but for writing, it does not matter whose it is.
  const bool is_private = ((facts.mode >> 6) & ~facts.mode & 05) != 0;
  if (is_private && facts.user != 0) place["user"] = facts.user;
  if (is_private && facts.group != 0) place["group"] = facts.group;
  return place;
}

std::string key_for(const std::string& path, std::set<std::string>& taken) {
  std::string key = path;
  std::ranges::replace(key, '/', '_');
  if (check_data_key(key) || taken.contains(key)) key = fmt::format("{}.{}", taken.size(), tidy_name(path));
  while (!taken.insert(key).second) key += '_';
  return key;
}

/// Each with whether it is known to be a file.
std::vector<std::pair<std::string, bool>> mount_targets(Peek container) {
  std::vector<std::pair<std::string, bool>> all;
  for (const Peek mount : container["volumeMounts"].items())
    all.emplace_back(mount["mountPath"].text(), mount["subPath"].exists());
  const Peek host_config = container["docker"]["HostConfig"];
  for (const auto& volume : container["docker"]["Volumes"].members()) all.emplace_back(volume.key(), false);
  for (const auto& tmpfs : host_config["Tmpfs"].members()) all.emplace_back(tmpfs.key(), false);
  for (const Peek mount : host_config["Mounts"].items()) all.emplace_back(mount["Target"].text(), false);
  for (const Peek bind : host_config["Binds"].items()) {
    const std::string text = bind.text();
    if (const std::vector<std::string_view> parts = split(text, ':'); parts.size() > 1)
      all.emplace_back(parts[1], cut(last_part_of(std::string(parts[1])), '.').has_value());
  }
  return all;
}

void add_engine_bind(json::object& container, const Bind& bind) {
  Strings options = bind.options;
  if (bind.is_read_only) options.insert(options.begin(), "ro");
  append_at(
      container, "docker.HostConfig.Binds",
      json::string(fmt::format("{}:{}{}{}", bind.source, bind.target, options.empty() ? "" : ":", join(options, ","))));
}

}  // namespace

void Mounter::mount(json::object& container, const std::string& label, json::object source, json::object how) {
  const std::string& name = names_(label);
  json::object volume{{"name", name}};
  if (Peek(source)["volume"]["name"].text() != name) volume.insert(source.begin(), source.end());
  json::array& volumes = array_at(object_in(owner_.body, "spec.template"), "volumes");
  const auto is_namesake = [&](const json::value& other) { return Peek(other)["name"].text() == name; };
  if (const auto* known = std::ranges::find_if(volumes, is_namesake); known == volumes.end()) {
    volumes.emplace_back(std::move(volume));
  } else if (*known != json::value(volume)) {
    return mount(container, free_label(label), std::move(source), std::move(how));
  }
  json::object whole{{"name", name}};
  whole.insert(how.begin(), how.end());
  append_at(container, "volumeMounts", std::move(whole));
}

void Mounter::note(const Bind& bind, std::string_view words) {
  conversion_.findings.notes.push_back(
      fmt::format("{}: note: {} {}", bind.origin.place(), conversion_.surroundings.shown(bind.source), words));
}

std::string Mounter::free_label(const std::string& wanted) {
  const std::vector<Peek> volumes = Peek(owner_.body)["spec"]["template"]["volumes"].items();
  const bool is_taken =
      std::ranges::any_of(volumes, [&](Peek volume) { return volume["name"].text() == names_(wanted); });
  return is_taken ? free_label(fmt::format("{}-{}", wanted, volumes.size())) : wanted;
}

bool Mounter::carry(json::object& container, const Bind& bind, std::string& why_not) {
  Gatherer gatherer(conversion_.surroundings, bind);
  if (const Result<> gathered = gatherer.add(""); !gathered) {
    why_not = gathered.error().message;
    return false;
  }
  const std::string own_name = last_part_of(bind.source);
  const std::string label = free_label(own_name);
  // A Secret, since nothing says that there is no password in them.
  Document& secret = conversion_.emit(Secret::info(), fmt::format("{}.{}", owner_.name(), names_(label)),
                                      Peek(owner_.body)["metadata"]["namespace"].text(), bind.origin);
  json::object files{{"secretName", secret.name()}};
  json::object how{{"mountPath", bind.target}};
  std::set<std::string> keys;
  for (const Entry& entry : gatherer.entries) {
    if (entry.facts.sort == Sort::folder) {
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
  const bool is_folder = !how.contains("subPath");
  if (is_folder) carried_.push_back({bind.target, names_(label), &secret});
  json::object source;
  source["secret"] = std::move(files);
  mount(container, label, std::move(source), std::move(how));
  if (is_folder && !bind.is_read_only && bind.wish != Bind::Wish::carry) {
    bind.origin.warn(
        fmt::format("{} is carried along, as a copy that cannot be written to; add :ro, or say pin in x-drover.binds "
                    "if it is written to",
                    conversion_.surroundings.shown(bind.source)));
  } else {
    note(bind, bind.is_read_only ? "is carried along" : "is carried along, as a copy that cannot be written to");
  }
  return true;
}

bool Mounter::names_its_nodes() const {
  const Peek placement = Peek(owner_.body)["spec"]["placement"];
  return (placement["nodes"].exists() && !pinned_) ||
         std::ranges::any_of(placement["constraints"].items(),
                             [](Peek rule) { return rule.text().starts_with("node=="); });
}

void Mounter::use_nodes_own(json::object& container, const Bind& bind, bool is_shared) {
  if (!bind.options.empty()) return add_engine_bind(container, bind);
  json::object source;
  slot_at(source, "hostPath.path") = bind.source;
  if (is_shared && !bind.is_read_only) slot_at(source, "hostPath.shared") = true;
  json::object how{{"mountPath", bind.target}};
  if (bind.is_read_only) how["readOnly"] = true;
  mount(container, bind.source == "/" ? "root" : last_part_of(bind.source), std::move(source), std::move(how));
}

void Mounter::pin(json::object& container, const Bind& bind, std::string_view why) {
  const bool exists = conversion_.surroundings.look_at(bind.source).sort != Sort::missing;
  const bool is_per_node = Peek(owner_.body)["spec"]["per"].text() == "node";
  const std::string node = conversion_.surroundings.own_node();
  const std::string path = conversion_.surroundings.shown(bind.source);
  if (names_its_nodes() || is_per_node || (!bind.is_the_projects && (node.empty() || !exists))) {
    const bool is_made = !exists && bind.may_be_made && !bind.is_read_only;
    is_made ? add_engine_bind(container, bind) : use_nodes_own(container, bind, false);
    bind.origin.warn(
        fmt::format("{} is not carried along, since {}; it is that of whichever node runs the replica, and {}", path,
                    why, is_made ? "is made empty where it is missing" : "must exist there"));
  } else if (!node.empty()) {
    slot_at(owner_.body, "spec.placement.nodes") = string_list({node});
    pinned_ = true;
    exists && !bind.may_be_made ? use_nodes_own(container, bind, false) : add_engine_bind(container, bind);
    exists ? note(bind, fmt::format("is not carried along, since {}, so {} is pinned to {}", why, owner_.name(), node))
           : bind.origin.warn(fmt::format("{} does not exist, so it is made empty on {}, and {} is pinned there", path,
                                          node, owner_.name()));
  } else if (!exists) {
    add_engine_bind(container, bind);
    bind.origin.warn(fmt::format("{} does not exist, so it is made empty on the node that runs the replica", path));
  } else {
    bind.origin.refuse(
        fmt::format("{} cannot be carried along, since {}, and this machine is no node to pin {} to; use a named "
                    "volume, or name a node that has the path",
                    path, why, owner_.name()));
  }
}

bool Mounter::was_pinned(const std::string& path) {
  const std::string ns = Peek(owner_.body)["metadata"]["namespace"].text();
  const Kind* kind = conversion_.kinds.of_document(owner_.body).value();
  const Peek live =
      conversion_.surroundings.object(*kind, ns.empty() ? conversion_.surroundings.ns : ns, owner_.name());
  return std::ranges::any_of(live["spec"]["template"]["containers"].items(), [&](Peek container) {
    return std::ranges::any_of(container["docker"]["HostConfig"]["Binds"].items(),
                               [&](Peek bind) { return bind.text().starts_with(path + ":"); });
  });
}

void Mounter::bind(json::object& container, const Bind& bind) {
  if (bind.wish == Bind::Wish::each_node ||
      (bind.wish == Bind::Wish::none && !bind.is_the_projects && is_of_the_system(bind.source)))
    return use_nodes_own(container, bind, true);
  const bool exists = conversion_.surroundings.look_at(bind.source).sort != Sort::missing;
  const bool seems_a_file = cut(last_part_of(bind.source).substr(bind.source == "/" ? 0 : 1), '.') &&
                            cut(last_part_of(bind.target), '.') && !bind.target.ends_with(".d");
  if (!exists && bind.is_the_projects &&
      (!bind.may_be_made || bind.is_read_only || seems_a_file || bind.wish == Bind::Wish::carry))
    return bind.origin.refuse(fmt::format("{} does not exist", conversion_.surroundings.shown(bind.source)));

  std::string why = !exists                          ? "it is not on this machine"
                    : bind.wish == Bind::Wish::pin   ? "x-drover says so"
                    : bind.wish == Bind::Wish::carry ? ""
                    : !bind.is_the_projects          ? "it is outside the project"
                    : !bind.is_read_only && (bind.target.starts_with("/var/lib/") || was_pinned(bind.source))
                        ? "it is writable, and may hold data"
                        : "";
  if (why.empty() && carry(container, bind, why)) return;
  bind.wish == Bind::Wish::carry ? bind.origin.refuse("it cannot be carried along, since " + why)
                                 : pin(container, bind, why);
}

void Mounter::make_mount_points(const json::object& container) {
  const auto targets = mount_targets(Peek(container));
  for (const Carried& outer : std::exchange(carried_, {})) {
    json::array& volumes = array_at(object_in(owner_.body, "spec.template"), "volumes");
    json::object& files = object_at(
        std::ranges::find(volumes, outer.volume, [](const json::value& one) { return Peek(one)["name"].text(); })
            ->as_object(),
        "secret");
    for (const auto& [target, is_file] : targets) {
      if (target.size() <= outer.target.size() || !is_within(target, outer.target)) continue;
      const std::string inner = target.substr(outer.target.size() + 1);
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
