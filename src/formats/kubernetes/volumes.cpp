#include <filesystem>

#include "base/encoding.hpp"
#include "formats/kubernetes/parts.hpp"
#include "model/volume.hpp"

namespace drover::kubernetes {
namespace {

json::object only(std::string_view path, json::value value) {
  json::object volume;
  slot_at(volume, path) = std::move(value);
  return volume;
}

/// For the engine's local driver.
json::object nfs_options(const Given& nfs, const Strings& more) {
  Strings options{"addr=" + nfs["server"].text()};
  if (nfs["readOnly"].is_true()) options.emplace_back("ro");
  options.insert(options.end(), more.begin(), more.end());
  return string_map({{"type", "nfs"}, {"o", join(options, ",")}, {"device", ":" + nfs["path"].text()}});
}

std::string separate_volume_name(Peek claim, const std::string& part) {
  const std::string tidy = tidy_name(part);
  return fmt::format("{}.{}", claim["name"].text(),
                     tidy == part ? part : fmt::format("{}-{}", tidy, short_hash(part, 6)));
}

bool is_bound_to(const Manifest& claim, const Manifest& volume) {
  const Given wanted = claim.spec();
  if (volume.kind != "PersistentVolume") return false;
  if (!wanted["volumeName"].is_blank()) return wanted["volumeName"].text() == volume.name;
  if (const std::string kept_for = volume.whole.node()->text_at({"spec", "claimRef", "name"}); !kept_for.empty())
    return kept_for == claim.name;
  return volume.made == nullptr && wanted["storageClassName"].text() == volume.spec()["storageClassName"].text() &&
         (!wanted["selector"] || selects(wanted["selector"], volume.whole["metadata"]["labels"].text_map()));
}

void bind_to(const Given& volume, json::object& spec) {
  const Given path = volume["local"] ? volume["local"]["path"] : volume["hostPath"]["path"];
  volume["hostPath"].pass_over("type");
  if (volume["nfs"]) {
    spec["options"] = nfs_options(volume["nfs"], volume["mountOptions"].texts());
  } else if (path) {
    spec["options"] = string_map({{"type", "none"}, {"o", "bind"}, {"device", path.text()}});
  } else {
    volume.refuse("only a hostPath, local or nfs volume can be had, and leaving it out would lose sight of its data");
  }
  for (const Given& term : volume["nodeAffinity"]["required"]["nodeSelectorTerms"].items()) {
    for (const Given& rule : term["matchExpressions"].items()) {
      const Strings values = rule["values"].texts();
      const bool names_node =
          rule["key"].text() == "kubernetes.io/hostname" && rule["operator"].text() == "In" && values.size() == 1;
      if (names_node) {
        spec["node"] = values.front();
      } else {
        rule.refuse("say which one node has the data, by kubernetes.io/hostname");
      }
    }
  }
  if (volume["persistentVolumeReclaimPolicy"].text("Retain") != "Retain")
    volume["persistentVolumeReclaimPolicy"].drop("the data is kept");
  volume.pass_over("capacity accessModes volumeMode claimRef mountOptions storageClassName");
}

/// As an engine calls it. Empty for none.
std::string propagation_of(const Given& given) {
  const std::string word = given.choice("None HostToContainer Bidirectional");
  if (word == "Bidirectional") return "rshared";
  return word == "HostToContainer" ? "rslave" : "";
}

/// As one of the engine's `Binds`, which makes the folder if it is missing. `how` is the mount.
void bind_host_path(json::object& container, const std::string& path, Peek how, const std::string& propagation) {
  Strings options;
  if (how["readOnly"].is_true()) options.emplace_back("ro");
  if (!propagation.empty()) options.push_back(propagation);
  append_at(container, "docker.HostConfig.Binds",
            json::string(fmt::format("{}:{}{}{}", path, how["mountPath"].text(), options.empty() ? "" : ":",
                                     join(options, ","))));
}

}  // namespace

std::string inner_path(const Given& given) {
  const std::string path = given.text();
  return path.substr(path.starts_with("./") ? 2 : 0);
}

json::object files_volume(const char* sort, const Given& given, const Given& name, const Given& usual_mode) {
  json::object volume;
  json::object& files = object_at(volume, sort);
  files[sort == std::string_view("secret") ? "secretName" : "name"] = name.text();
  for (const Given& item : given["items"].items()) {
    json::object one{{"key", item["key"].text()}, {"path", inner_path(item["path"])}};
    if (const std::optional<std::int64_t> mode = item["mode"].mode()) one["mode"] = *mode;
    append_at(files, "items", std::move(one));
  }
  if (const std::optional<std::int64_t> mode = usual_mode.mode(); mode && mode != 0644) files["defaultMode"] = *mode;
  if (given["optional"].is_true()) files["optional"] = true;
  return volume;
}

void check_claim_spec(const Given& spec) {
  spec["resources"].drop("a volume may take all the room on its node's disk");
  spec.drop_each("storageClassName volumeAttributesClassName", "the volume is on its node's own disk");
  if (const Given modes = spec["accessModes"];
      std::ranges::any_of(modes.texts(), [](const std::string& mode) { return mode.ends_with("Many"); }))
    modes.warn("all that mount the volume run on one node");
  if (spec["volumeMode"].text() == "Block")
    spec["volumeMode"].refuse("a volume is a folder, and cannot be a block device");
  for (const char* key : {"dataSource", "dataSourceRef", "volumeName", "selector"})
    spec[key].forbid(
        "the volume would start empty; give the PersistentVolume along with it, or use drover volume import");
}

void read_claim(Bundle& bundle, Manifest& manifest) {
  Document& volume = bundle.emit(manifest, Volume::info());
  const auto bound =
      std::ranges::find_if(bundle.manifests, [&](const Manifest& other) { return is_bound_to(manifest, other); });
  if (bound == bundle.manifests.end()) return check_claim_spec(manifest.spec());
  bound->made = &volume;
  bind_to(bound->spec(), volume.spec());
  manifest.spec().pass_over("resources accessModes volumeMode storageClassName selector");
}

void check_volume_is_claimed(Bundle& /*bundle*/, Manifest& manifest) {
  if (manifest.made != nullptr) return;
  manifest.whole.refuse("no claim in these files is for it, and a later one would start empty; give the two together");
  (void)manifest.spec().members();
}

PodVolumes::Source PodVolumes::source_of(const Given& volume) {
  volume.guarded();
  if (const Given secret = volume["secret"])
    return {files_volume("secret", secret, secret["secretName"], secret["defaultMode"])};
  if (const Given map = volume["configMap"]) return {files_volume("configMap", map, map["name"], map["defaultMode"])};
  if (const Given claim = volume["persistentVolumeClaim"]) {
    const std::string name = claim["claimName"].text();
    const bool is_known =
        pod_.bundle.find("PersistentVolumeClaim", name, pod_.manifest) != nullptr ||
        sources_.contains(volume["name"].text()) ||
        pod_.bundle.conversion.environment.object(Volume::info(), pod_.bundle.namespace_of(pod_.manifest), name)
            .exists();
    if (!is_known) claim["claimName"].warn("no such claim is known, so an empty volume is made for it");
    return {.volume = only("volume.name", json::string(name)), .is_read_only = claim["readOnly"].is_true()};
  }
  if (const Given host = volume["hostPath"]) {
    const std::string path = host["path"].text();
    if (!host["type"].is_blank() &&
        host["type"].choice("DirectoryOrCreate Directory FileOrCreate File Socket CharDevice BlockDevice") ==
            "FileOrCreate")
      host["type"].warn("the file is not made, so the replica does not start on a node that lacks it");
    return {.volume = only("hostPath.path", json::string(path)),
            .made_path = host["type"].text() == "DirectoryOrCreate" ? path : ""};
  }
  if (const Given nfs = volume["nfs"]) {
    Document& shared = pod_.bundle.conversion.emit(
        Volume::info(), fmt::format("{}.{}", pod_.owner.name(), volume["name"].text()), pod_.manifest.ns, nfs);
    shared.spec()["options"] = nfs_options(nfs, {});
    nfs.warn("all the replicas that mount it run on one node");
    return {only("volume.name", json::string(shared.name()))};
  }
  if (volume["projected"]) {
    std::vector<json::object> parts = read_projected(pod_, volume);
    return parts.size() == 1 ? Source{parts.front()} : Source{.parts = std::move(parts)};
  }
  if (const Given files = volume["downwardAPI"])
    return {read_downward_files(pod_, volume["name"].text(), files, files["defaultMode"])};
  const Given scratch = volume["emptyDir"];
  scratch["sizeLimit"].drop("it may take all the room that there is");
  volume["ephemeral"].drop("it is an emptyDir");
  for (const auto& [sort, rest] : volume.members()) {
    if (rest && !is_among(sort, "name emptyDir ephemeral"))
      rest.refuse("Drover cannot mount such a volume, and an empty folder in its place would lose data");
  }
  return {scratch["medium"].text() == "Memory" ? only("emptyDir.medium", "Memory") : only("emptyDir", json::object())};
}

PodVolumes::PodVolumes(Pod& pod) : pod_(pod), mounter_(pod.owner) {
  for (const Given& claim : pod.manifest.kind == "StatefulSet" ? pod.manifest.spec()["volumeClaimTemplates"].items()
                                                               : std::vector<Given>()) {
    claim.pass_over("apiVersion kind status");
    claim["metadata"].pass_over("creationTimestamp namespace");
    claim["metadata"].drop_each("labels annotations", "a replica's own Volume has none");
    check_claim_spec(claim["spec"]);
    sources_[claim["metadata"]["name"].text()] = {only("perReplica", json::object())};
  }
  // A claim's template takes the place of a volume of its name.
  for (const Given& volume : pod.spec["volumes"].items()) sources_.emplace(volume["name"].text(), source_of(volume));
  for (const char* list : {"initContainers", "containers"}) {
    for (const Given& container : pod.spec[list].items()) {
      for (const Given& mount : container["volumeMounts"].items()) {
        Source* source = lookup(sources_, mount["name"].text());
        const std::string part = inner_path(mount["subPath"]);
        if (source != nullptr && !part.empty() && has_separate_volume(mount["name"].text(), *source, part))
          source->separate_parts.insert(part);
      }
    }
  }
}

bool PodVolumes::has_separate_volume(const std::string& name, const Source& source, const std::string& part) const {
  const Peek claim = Peek(source.volume)["volume"];
  if (!claim.exists() && !source.volume.contains("perReplica")) return false;
  const std::string of_an_identity_slot =
      fmt::format("{}-{}-", tidy_name(qualified(name, part), 40), pod_.owner.name());
  const auto is_it = [&](Peek volume) {
    const std::string known = volume["metadata"]["name"].text();
    return claim.exists() ? known == separate_volume_name(claim, part) : known.starts_with(of_an_identity_slot);
  };
  return std::ranges::any_of(
      pod_.bundle.conversion.environment.objects(Volume::info(), pod_.bundle.namespace_of(pod_.manifest)), is_it);
}

void PodVolumes::mount_data(json::object& container, const std::string& name, const Source& source,
                            const std::string& piece, json::object how) {
  const std::string target = Peek(how)["mountPath"].text();
  const auto mount_separate = [&](const std::string& part, const std::string& path) {
    json::object volume = source.volume;
    if (volume.contains("volume"))
      slot_at(volume, "volume.name") = separate_volume_name(Peek(source.volume)["volume"], part);
    how["mountPath"] = path;
    mounter_.mount(container, qualified(name, part), std::move(volume), how);
  };
  if (source.separate_parts.contains(piece)) {
    mount_separate(piece, target);
  } else {
    json::object whole = how;
    if (!piece.empty()) whole["subPath"] = piece;
    mounter_.mount(container, name, source.volume, std::move(whole));
  }
  for (const std::string& inner : source.separate_parts) {
    if (inner != piece && (piece.empty() || is_within(inner, piece)))
      mount_separate(inner, qualified(target, path_below(inner, piece)));
  }
}

void PodVolumes::mount_in(json::object& container, const Given& mounts) {
  for (const Given& mount : mounts.items()) {
    const std::string name = mount["name"].text();
    const std::string piece = (std::filesystem::path(inner_path(mount["subPath"])) / "").parent_path();
    const std::string path = mount["mountPath"].text();
    json::object how{{"mountPath", path.starts_with('/') ? path : "/" + path}};
    const Source* source = lookup(sources_, name);
    if (mount["readOnly"].is_true() || (source != nullptr && source->is_read_only)) how["readOnly"] = true;
    const std::string propagation = propagation_of(mount["mountPropagation"]);
    if (mount["recursiveReadOnly"].text() == "Enabled")
      mount["recursiveReadOnly"].refuse("an older engine leaves the mounts below it writable");
    mount["subPathExpr"].forbid("all replicas would share one folder; use a StatefulSet's volumeClaimTemplates");
    if (source == nullptr) {
      mount["name"].refuse("the pod has no such volume");
    } else if (!source->made_path.empty() || (!propagation.empty() && source->volume.contains("hostPath"))) {
      const std::string host_path = Peek(source->volume)["hostPath"]["path"].text();
      bind_host_path(container, piece.empty() ? host_path : qualified(host_path, piece), Peek(how), propagation);
    } else if (source->volume.contains("secret") || source->volume.contains("configMap") ||
               source->volume.contains("hostPath")) {
      if (!piece.empty()) how["subPath"] = piece;
      mounter_.mount(container, name, source->volume, std::move(how));
    } else if (!source->volume.empty()) {
      mount_data(container, name, *source, piece, std::move(how));
    }
    if (!propagation.empty() && source != nullptr && !source->volume.contains("hostPath"))
      mount["mountPropagation"].refuse("only the mounts below a hostPath can be shared");
    if (source != nullptr) mount_projected(mounter_, container, mount, source->parts);
  }
}

}  // namespace drover::kubernetes
