#include "formats/kubernetes/parts.hpp"
#include "model/config.hpp"

namespace drover::kubernetes {
namespace {

/// The keys of a Secret or a ConfigMap that is in these files or in the cluster. Nothing if it is in neither.
std::optional<std::set<std::string>> keys_of(const Pod& pod, const Kind& kind, const std::string& name) {
  const Manifest* beside = pod.bundle.find(kind.name, name, pod.manifest);
  const Peek live = beside != nullptr
                        ? Peek()
                        : pod.bundle.conversion.environment.object(kind, pod.bundle.namespace_of(pod.manifest), name);
  if (beside == nullptr && !live.exists()) return std::nullopt;
  std::set<std::string> keys;
  for (const char* field : {"data", "stringData", "binaryData"}) {
    for (const auto& member : live[field].members()) keys.emplace(member.key());
    const YamlNode* values = beside == nullptr ? nullptr : beside->whole.node()->find(field);
    if (values == nullptr) continue;
    for (const auto& member : values->members) keys.insert(member.key);
  }
  return keys;
}

/// One source of a projected volume, as a template's volume.
struct ProjectedSource {
  json::object volume;
  Given origin;

  json::object& files() { return volume.begin()->value().as_object(); }
};

/// Lists every key as an item, unless the source chooses its items itself.
void list_items(const Pod& pod, ProjectedSource& source) {
  json::object& files = source.files();
  if (files.contains("items")) return;
  const Kind& kind = source.volume.contains("secret") ? Secret::info() : ConfigMap::info();
  const std::optional<std::set<std::string>> keys = keys_of(pod, kind, source.origin["name"].text());
  if (!keys) {
    return source.origin.refuse(fmt::format(
        "its files are mounted one by one, so list its items, or apply the {} with this or before it", kind.name));
  }
  for (const std::string& key : *keys) append_at(files, "items", json::object{{"key", key}, {"path", key}});
}

/// As the downward API writes labels and annotations: a line of `key="value"` for each.
std::string downward_lines(const NameMap<std::string>& values) {
  Strings lines;
  for (const auto& [key, value] : values) lines.push_back(fmt::format("{}={}", key, to_json(json::string(value))));
  return join(lines, "\n");
}

std::optional<std::string> downward_text(const Pod& pod, const Given& item) {
  if (const Given reference = item["resourceFieldRef"]) return resource_field(pod, reference, "");
  item["fieldRef"].pass_over("apiVersion");
  const Given path = item["fieldRef"]["fieldPath"];
  if (path.text() == "metadata.labels") return downward_lines(pod.labels);
  if (path.text() == "metadata.annotations") return downward_lines(pod.annotations);
  if (path.text() == "metadata.namespace") return pod.bundle.namespace_of(pod.manifest);
  return fixed_field(pod, path);
}

}  // namespace

json::object read_downward_files(Pod& pod, const std::string& label, const Given& given, const Given& usual_mode) {
  Document& holder = pod.bundle.conversion.emit(ConfigMap::info(), fmt::format("{}.{}", pod.owner.name(), label),
                                                pod.manifest.ns, given);
  json::object files{{"name", holder.name()}};
  for (const Given& item : given["items"].items()) {
    const std::string key = fmt::format("file-{}", Peek(files)["items"].items().size());
    const std::optional<std::string> text = downward_text(pod, item);
    if (!text) item.refuse("only what is the same for every replica can be a file; use env with valueFrom");
    put_value(holder, key, text.value_or(""));
    json::object file{{"key", key}, {"path", inner_path(item["path"])}};
    if (const std::optional<std::int64_t> mode = item["mode"].mode()) file["mode"] = *mode;
    append_at(files, "items", std::move(file));
  }
  if (const std::optional<std::int64_t> mode = usual_mode.mode(); mode && mode != 0644) files["defaultMode"] = *mode;
  return {{"configMap", std::move(files)}};
}

std::vector<json::object> read_projected(Pod& pod, const Given& volume) {
  const std::string name = volume["name"].text();
  const Given given = volume["projected"];
  // Kubernetes adds this volume to every pod, so it is in what `kubectl get` prints.
  if (name.starts_with("kube-api-access-")) {
    given.drop("containers get no credentials for an API");
    return {};
  }
  const Given usual_mode = given["defaultMode"];
  std::vector<ProjectedSource> sources;
  const auto add = [&sources](json::object files, const Given& origin) {
    std::erase_if(sources, [&](const ProjectedSource& earlier) { return earlier.volume == files; });
    sources.push_back({std::move(files), origin});
  };
  for (const Given& source : given["sources"].items()) {
    for (const char* sort : {"secret", "configMap"}) {
      if (const Given files = source[sort]) add(files_volume(sort, files, files["name"], usual_mode), files);
    }
    if (const Given files = source["downwardAPI"])
      add(read_downward_files(pod, fmt::format("{}.{}", name, sources.size()), files, usual_mode), files);
    for (const char* sort : {"serviceAccountToken", "clusterTrustBundle", "podCertificate"}) {
      if (source[sort]) source[sort].refuse("only Kubernetes can issue it; put the credentials in a Secret");
    }
  }
  if (sources.size() == 1) return {sources.front().volume};

  // As in Kubernetes, the last source that has a path gives that file.
  std::vector<json::object> parts;
  std::set<std::string> paths;
  std::ranges::reverse(sources);
  for (auto& source : sources) {
    list_items(pod, source);
    json::array kept;
    for (const json::value& item : array_at(source.files(), "items")) {
      if (paths.insert(Peek(item)["path"].text()).second) kept.push_back(item);
    }
    if (kept.empty()) continue;
    source.files()["items"] = std::move(kept);
    parts.insert(parts.begin(), source.volume);
  }
  return parts;
}

void mount_projected(Mounter& mounter, json::object& container, const Given& mount,
                     const std::vector<json::object>& parts) {
  const std::string piece = inner_path(mount["subPath"]);
  const std::string given_path = mount["mountPath"].text();
  const std::string path = given_path.starts_with('/') ? given_path : "/" + given_path;
  for (const json::object& part : parts) {
    for (const Peek item : Peek(part.begin()->value())["items"].items()) {
      const std::string file = item["path"].text();
      if (!piece.empty() && piece != file && !file.starts_with(piece + "/")) continue;
      const std::string target = piece.empty() ? qualified(path, file) : path + file.substr(piece.size());
      mounter.mount(container, mount["name"].text(), part, {{"mountPath", target}, {"subPath", file}});
    }
  }
}

}  // namespace drover::kubernetes
