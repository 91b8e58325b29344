#pragma once

#include "formats/kubernetes/reader.hpp"
#include "formats/mounter.hpp"

namespace drover::kubernetes {

/// One object of the files.
struct Manifest {
  Given whole;
  std::string kind;
  std::string name;
  /// The namespace as the manifest states it, so perhaps empty.
  std::string ns;
  std::size_t source = 0;
  /// The Drover document that the manifest has become.
  Document* made = nullptr;

  Given spec() const { return whole["spec"]; }
};

/// All the objects that are read together, since they refer to each other.
struct Bundle {
  Conversion& conversion;
  std::vector<Manifest> manifests;
  /// The node ports that the bundle's Services have taken.
  std::set<std::int64_t> published;
  /// The manifests of kinds that Drover lacks, such as Roles.
  std::vector<Manifest> left_out;

  std::string namespace_of(const Manifest& manifest) const {
    return manifest.ns.empty() ? conversion.environment.ns : manifest.ns;
  }
  /// Finds a manifest in the namespace of `beside`, or returns null.
  const Manifest* find(std::string_view kind, std::string_view name, const Manifest& beside) const;
  /// Adds the manifest's document, with its metadata. A name that is too long, or has dots, is changed with a warning.
  Document& emit(Manifest& manifest, const Kind& kind, std::size_t longest_name = 0);
};

inline constexpr std::size_t longest_workload_name = 57;

/// A pod's spec on its way to being the template of a Workload or a Job.
struct Pod {
  Bundle& bundle;
  const Manifest& manifest;
  Document& owner;
  Given spec;
  Labels labels;
  NameMap<std::string> annotations;
  bool is_indexed = false;

  bool is_job() const { return owner.kind() == "Job"; }
};

/// A pod's volumes, and their mounting in its containers.
class PodVolumes {
 public:
  explicit PodVolumes(Pod& pod);
  void mount_in(json::object& container, const Given& mounts);

 private:
  struct Source {
    /// The template's volume, without its name. Empty if there is none to be had.
    json::object volume;
    /// The sources of a projected volume.
    std::vector<json::object> parts;
    /// For a host path that is made if it is missing.
    std::string made_path;
    bool is_read_only = false;
    /// The subPaths whose data is in Volumes of their own, as the last release stored it.
    std::set<std::string> separate_parts;
  };

  Source source_of(const Given& volume);
  bool has_separate_volume(const std::string& name, const Source& source, const std::string& part) const;
  void mount_data(json::object& container, const std::string& name, const Source& source, const std::string& piece,
                  json::object how);

  Pod& pod_;
  Mounter mounter_;
  NameMap<Source> sources_;
};

/// A path inside a volume, without a `./` before it.
std::string inner_path(const Given& given);
/// A template's volume for a `secret` or a `configMap`.
json::object files_volume(const char* sort, const Given& given, const Given& name, const Given& usual_mode);
/// A template's volume for a `downwardAPI`. Its files go into a ConfigMap, named by the owner and `label`.
json::object read_downward_files(Pod& pod, const std::string& label, const Given& given, const Given& usual_mode);
/// A template's volume for each source of a projected volume. If there are several, each lists its items, and no two
/// have the same path.
std::vector<json::object> read_projected(Pod& pod, const Given& volume);
/// Mounts the files of several sources one by one.
void mount_projected(Mounter& mounter, json::object& container, const Given& mount,
                     const std::vector<json::object>& parts);

/// The value of a `fieldRef`'s path. Nothing if it is known only when a replica runs.
std::optional<std::string> fixed_field(const Pod& pod, const Given& path);
/// The value of a `resourceFieldRef`, which is about `own_container` unless it names another. Nothing for a limit that
/// is not set.
std::optional<std::string> resource_field(const Pod& pod, const Given& reference, const std::string& own_container);

void read_pod(Pod& pod);
json::object read_container(Pod& pod, const Given& given, PodVolumes& volumes);
/// A container's probes and hooks.
void read_lifecycle(Pod& pod, const Given& given, json::object& made);
void read_security(const Pod& pod, const Given& given, json::object& container);
/// Refuses a pod to which these files give rights in Kubernetes' API, since it would not do its work without one.
void check_service_account(const Pod& pod);
/// Reads the pod's node selectors, affinities and priority.
void read_scheduling(Pod& pod);
/// Whether a `LabelSelector` picks these.
bool selects(const Given& selector, const Labels& labels);

/// Each reads the manifests of some kinds.
void read_controller(Bundle& bundle, Manifest& manifest);
void read_job(Bundle& bundle, Manifest& manifest);
void read_bare_pod(Bundle& bundle, Manifest& manifest);
void read_service(Bundle& bundle, Manifest& manifest);
void read_claim(Bundle& bundle, Manifest& manifest);
void read_priority_class(Bundle& bundle, Manifest& manifest);
/// The next three change the documents that the readers above have made.
void read_ingress(Bundle& bundle, Manifest& manifest);
void read_autoscaler(Bundle& bundle, Manifest& manifest);
void read_budget(Bundle& bundle, Manifest& manifest);
/// Has Helm's hooks and the workloads wait for each other, as they do in an install.
void order_helm_hooks(Bundle& bundle);
void check_volume_is_claimed(Bundle& bundle, Manifest& manifest);

/// The spec of a claim, or of a template for claims: what is not honoured is told.
void check_claim_spec(const Given& spec);
/// A number, or a percentage as its text.
json::value portion_in(const Given& given, json::value usual);

}  // namespace drover::kubernetes
