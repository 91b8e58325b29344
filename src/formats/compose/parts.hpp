#pragma once

#include "formats/binds/binds.hpp"
#include "formats/compose/project.hpp"
#include "formats/mounter.hpp"

namespace drover::compose {

/// The project's volumes, networks, secrets and configs. Each becomes a document when a service first uses it.
class ProjectResources {
 public:
  ProjectResources(Conversion& conversion, const Project& project, const Given& root)
      : conversion_(conversion), project_(project), root_(root) {}

  struct Volume {
    std::string name;
    std::string engine_name;
    /// The driver settings, for an engine that creates the volume itself.
    json::object driver;
    bool is_external = false;
  };
  struct Network {
    std::string engine_name;
    bool spans_nodes = true;
    bool is_internal = false;
  };
  /// A key of a Secret or a ConfigMap.
  struct Value {
    std::string holder;
    std::string key;
    /// The mode and the owner that its file has, unless a service asks for others.
    FileInfo file{.mode = 0444};
  };
  /// Returns nothing, and reports an error at `use`, if the project does not declare the volume.
  std::optional<Volume> volume(const std::string& key, const Given& use);
  /// The Volume for what `docker compose` had in a nameless volume of the service, by the path where it is mounted.
  NameMap<std::string> nameless_volumes(const std::string& service, const Given& use);
  std::optional<Network> network(const std::string& key, const Given& use);
  /// `section` is `secrets` or `configs`.
  std::optional<Value> value(const std::string& section, const std::string& key, const Given& use);

  /// A secret for a build alone, which is not stored in the cluster. Nothing if it has no value.
  std::optional<BuildSecret> build_secret(const std::string& key, const Given& use) const;

  /// The names of the objects that the project's declarations become, used or not.
  Strings all_names();

 private:
  std::optional<Given> entry(std::string_view section, const std::string& key, const Given& use) const;
  std::string engine_name_of(const std::string& key, const Given& entry) const;
  std::string object_name(std::string_view section, const std::string& key);
  std::string known_as(const Kind& kind, const std::string& engine_name);
  bool has_fixed_addresses(const std::string& network) const;
  void keep_fixed_parts(const std::string& name, json::object& spec);
  std::string contents_of(const Given& entry);

  Conversion& conversion_;
  const Project& project_;
  Given root_;
  NameMap<UniqueNames> namers_;
  NameMap<Volume> volumes_;
  NameMap<Network> networks_;
  NameMap<Value> values_;
};

/// One service on its way to being a container of a Workload or a Job.
struct Part {
  Conversion& conversion;
  const Project& project;
  ProjectResources& project_resources;
  Mounter& mounter;
  /// All the project's binds, which are mounted once every service has been read.
  std::vector<Bind>& binds;
  /// All the project's services.
  const Given& services;
  std::string key;
  Given service;
  Document& owner;
  /// The name of the Service that has this service's DNS names and publishes its ports.
  std::string service_name;
  json::object container;

  bool is_job() const { return owner.kind() == "Job"; }
  /// Resolves `path` against the folder of the file that `value` came from.
  std::string path_in(const Given& value, std::string_view path) const {
    return conversion.environment.resolve(project.context_of(value).folder, path);
  }
};

/// Reads the service's image, command, environment, health check and limits, and the settings that only the engine
/// needs.
void read_container(Part& part);
/// Reads the service's `build`. Call this once the container has its image.
void read_build(Part& part, const Given& given);
/// The service's `image`, or the name that Compose gives to what it builds for it.
std::string image_of_service(const Project& project, const std::string& key, const Given& service);
/// `restart` and `deploy.restart_policy`.
void read_restarts(Part& part);
void read_mounts(Part& part);
void read_networks(Part& part);
/// Reads `ports`, and adds the Service. Call this after `read_networks`.
void read_ports(Part& part);
/// `ports` are those that every node publishes.
void add_service(Part& part, json::array ports);
/// Reads the service's count, placement and rollout from `deploy`.
void read_deploy(Part& part);
void read_resources(Part& part);
/// `x-drover`, which has the last word.
void read_extension(Part& part);

std::optional<Quantity> size_in(const Given& given);
/// `extra_hosts` in the form that the engine takes.
Strings extra_hosts_in(const Given& list);

}  // namespace drover::compose
