#include "model/oam/containerized.hpp"

namespace drover::oam {
namespace {

template <class Change>
void for_each_mapping(json::object& parent, std::string_view key, Change change) {
  json::value* list = parent.if_contains(key);
  if (list == nullptr || !list->is_array()) return;
  for (json::value& item : list->get_array()) {
    if (item.is_object()) change(item.get_object());
  }
}

void rename(json::object& parent, std::string_view from, std::string_view to) {
  if (!parent.contains(from) || parent.contains(to)) return;
  const json::value value = parent[from];
  parent.stable_erase(from);
  parent[to] = value;
}

void respell(json::object& container) {
  const Peek image = Peek(container)["image"];
  if (image["name"].exists() && image.members().size() == 1 + (image["digest"].exists() ? 1U : 0U))
    container["image"] = image["name"].text() + (image["digest"].exists() ? "@" + image["digest"].text() : "");
  for_each_mapping(container, "ports", [](json::object& port) { rename(port, "value", "containerPort"); });
  for_each_mapping(container, "env", [](json::object& variable) {
    if (!Peek(variable)["valueFrom"]["secretKeyRef"].exists() || variable.contains("fromSecret")) return;
    const json::value source = object_at(variable, "valueFrom")["secretKeyRef"];
    variable.stable_erase("valueFrom");
    variable["fromSecret"] = source;
  });
  if (std::string size = Peek(container)["resources"]["memory"]["required"].text(); size.ends_with('B')) {
    size.pop_back();
    std::ranges::replace(size, 'K', size.ends_with('i') ? 'K' : 'k');
    slot_at(container, "resources.memory.required") = size;
  }
}

FieldError check_workload_type(const std::string& type) {
  if (is_among(split(type, '.').back(), "Server Worker Task Singleton SingletonServer SingletonWorker SingletonTask"))
    return std::nullopt;
  return "give Server, Worker or Task, or one of those after Singleton";
}

template <class T>
void check_one_source(const T& given, ValidationErrors& faults) {
  if (given.secret && !given.value.empty()) faults.add("give value or fromSecret, not both");
}

}  // namespace

void Need::describe(Fields<Need>& fields) {
  fields.add("required", &Need::amount, "What is set aside for it.").required();
}

void NamedNeed::describe(Fields<NamedNeed>& fields) {
  fields.add("name", &NamedNeed::name, "One that nodes count.").required();
  fields.add("required", &NamedNeed::amount, "What is set aside for it.").required();
}

void Disk::describe(Fields<Disk>& fields) {
  fields.add("required", &Disk::size, "It is not held to this.");
  fields.add("ephemeral", &Disk::is_ephemeral, "It goes with its replica.");
  fields.rule([](const Disk& disk, ValidationErrors& faults) {
    if (disk.size) faults.warn("required", "no room is set aside, and a volume may take all of its node's disk");
  });
}

void VolumeNeed::describe(Fields<VolumeNeed>& fields) {
  fields.add("name", &VolumeNeed::name, "Containers that give the same name share it.")
      .required()
      .check(check_short_name);
  fields.add("mountPath", &VolumeNeed::path, "Where it appears.").required().check(check_absolute_path);
  fields.add("accessMode", &VolumeNeed::access, "Whether it may be written to.");
  fields.add("sharingPolicy", &VolumeNeed::sharing,
             "A Volume for each replica, or one for all, which then run on one node.");
  fields.add("disk", &VolumeNeed::disk, "What it is on.");
}

void ContainerNeeds::describe(Fields<ContainerNeeds>& fields) {
  fields.add("cpu", &ContainerNeeds::cpu, "In CPUs.");
  fields.add("memory", &ContainerNeeds::memory, "Such as `100M` or `100MB`.");
  fields.add("gpu", &ContainerNeeds::gpu, "In whole GPUs.");
  fields.add("extended", &ContainerNeeds::extended, "Other counted resources.");
  fields.add("volumes", &ContainerNeeds::volumes, "Their data outlives the workload.");
}

void Variable::describe(Fields<Variable>& fields) {
  fields.add("name", &Variable::name, "The variable.").required();
  fields.add("value", &Variable::value, "Passed as it is written.");
  fields.add("fromSecret", &Variable::secret, "In place of that. It may be written as `valueFrom.secretKeyRef`.");
  fields.rule(check_one_source<Variable>);
}

void ConfigFile::describe(Fields<ConfigFile>& fields) {
  fields.add("path", &ConfigFile::path, "Where the file appears.").required().check(check_absolute_path);
  fields.add("value", &ConfigFile::value, "Its contents.");
  fields.add("fromSecret", &ConfigFile::secret, "In place of that.");
  fields.rule(check_one_source<ConfigFile>);
}

void ContainerPort::describe(Fields<ContainerPort>& fields) {
  fields.add("name", &ContainerPort::name, "For probes to refer to.").check(check_short_name);
  fields.add("containerPort", &ContainerPort::number, "It may be written as `value`.").required().range(1, 65535);
  fields.add("protocol", &ContainerPort::protocol, "The transport.");
}

void OamContainer::describe(Fields<OamContainer>& fields) {
  fields.add("name", &OamContainer::name, "Unique in the workload.").required().check(check_short_name);
  fields.add("image", &OamContainer::image, "It may be written as `{name: IMAGE}`.").required();
  fields.add("command", &OamContainer::command, "Replaces the image's entry point and its arguments.");
  fields.add("args", &OamContainer::args, "Replaces the image's arguments.");
  fields.add("env", &OamContainer::env, "Environment variables.");
  fields.add("config", &OamContainer::config, "Files.");
  fields.add("ports", &OamContainer::ports, "A Server's Service has them all.");
  fields.add("resources", &OamContainer::needs, "What it needs of its node.");
  fields.add("livenessProbe", &OamContainer::liveness, "The container is restarted when this fails.");
  fields.add("readinessProbe", &OamContainer::readiness, "The replica is ready only while this passes.");
  fields.add("imagePullSecret", &OamContainer::pull_secret, "A Secret with a registry login.").check(check_name);
}

bool ContainerizedSpec::serves() const {
  return !is_task() && !type.ends_with("Worker") &&
         std::ranges::any_of(containers, [](const OamContainer& one) { return !one.ports.empty(); });
}

Kind ContainerizedSpec::kind(Maker make) {
  return core_kind("ContainerizedWorkload", "workload",
                   "Containers, which run as a Workload or a Job of the same name.", make);
}

void ContainerizedSpec::describe(Fields<ContainerizedSpec>& fields) {
  fields
      .add("workloadType", &ContainerizedSpec::type,
           "`Server` has a Service, `Worker` has none, and `Task` runs to its end. A `Singleton` has one replica at "
           "most. Default: `Server`.")
      .check(check_workload_type);
  fields.add("osType", &ContainerizedSpec::system, "Only `linux`.").check([](const std::string& system) {
    return system == "linux" ? std::nullopt : FieldError("every node runs linux");
  });
  fields.add("arch", &ContainerizedSpec::architecture, "It runs only on such nodes.")
      .check([](const std::string& name) {
        return is_among(name, "i386 amd64 arm arm64") ? std::nullopt
                                                      : FieldError("give one of i386, amd64, arm and arm64");
      });
  fields.add("containers", &ContainerizedSpec::containers, "Those of each replica.").required();
}

void ContainerizedStatus::describe(Fields<ContainerizedStatus>& fields) {
  fields.embed(&ContainerizedStatus::readiness);
  fields.add("resources", &ContainerizedStatus::resources, "What it has made.");
}

void respell_containers(json::object& document) {
  if (Peek(document)["spec"]["containers"].exists())
    for_each_mapping(object_at(document, "spec"), "containers", respell);
}

}  // namespace drover::oam
