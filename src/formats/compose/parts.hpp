#pragma once

#include "formats/binds.hpp"
#include "formats/compose/project.hpp"
#include "formats/mounter.hpp"

namespace drover::compose {

/// The project's volumes, networks, secrets and configs. Each becomes a document when a service first uses it.
class Shelf {
 public:
  Shelf(Conversion& conversion, const Project& project, const Given& root)
      : conversion_(conversion), project_(project), root_(root) {}

  struct Volume {
    std::string name;
    std::string engine_name;
    /// For an engine that makes it by itself.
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
    FileFacts file{.mode = 0444};
  };
  /// Nothing if the project does not declare it, which is told at `use`.
  std::optional<Volume> volume(const std::string& key, const Given& use);
  /// The Volume for what `docker compose` had in a nameless volume of the service, by the path where it is mounted.
  NameMap<std::string> nameless_volumes(const std::string& service, const Given& use);
  std::optional<Network> network(const std::string& key, const Given& use);
  /// `section` is `secrets` or `configs`.
  std::optional<Value> value(const std::string& section, const std::string& key, const Given& use);

  /// A secret for a build alone, which is not stored in the cluster. Nothing if it has no value.
  std::optional<BuildSecret> build_secret(const std::string& key, const Given& use) const;

  /// The names of what all its entries become, used or not.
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
  NameMap<Namer> namers_;
  NameMap<Volume> volumes_;
  NameMap<Network> networks_;
  NameMap<Value> values_;
};

/// One service on its way to being a container of a Workload or a Job.
struct Part {
  Conversion& conversion;
  const Project& project;
  Shelf& shelf;
  Mounter& mounter;
  /// The project's, which are mounted once all its services are read.
  std::vector<Bind>& binds;
  /// All of them.
  const Given& services;
  std::string key;
  Given service;
  Document& owner;
  /// For the Service that has its names and publishes its ports.
  std::string service_name;
  json::object container;

  bool is_job() const { return owner.kind() == "Job"; }
  /// As the file that says it means it.
  std::string path_in(const Given& value, std::string_view path) const {
    return conversion.surroundings.resolve(project.setting_of(value).folder, path);
  }
};

/// Its image, command, environment, health check and limits, and what only the engine needs to know.
void read_container(Part& part);
/// Its `build`. Call it once the container has its image.
void read_build(Part& part, const Given& given);
/// The service's `image`, or the name that Compose gives to what it builds for it.
std::string image_of_service(const Project& project, const std::string& key, const Given& service);
/// `restart` and `deploy.restart_policy`.
void read_restarts(Part& part);
void read_mounts(Part& part);
void read_networks(Part& part);
/// Call it after `read_networks`. It also adds the Service.
void read_ports(Part& part);
/// `ports` are those that every node publishes.
void add_service(Part& part, json::array ports);
/// Its count, placement and rollout.
void read_deploy(Part& part);
void read_resources(Part& part);
/// `x-drover`, which has the last word.
void read_extension(Part& part);

std::optional<Quantity> size_in(const Given& given);
/// As the engine takes them.
Strings extra_hosts_in(const Given& list);

}  // namespace drover::compose
