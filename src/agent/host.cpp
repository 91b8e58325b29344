#include "agent/host.hpp"

#include "agent/logs/log_keeping.hpp"
#include "model/needs.hpp"
#include "wire/labels.hpp"

namespace drover {

Labels Host::node_labels() const { return {{labels::cluster, cluster}, {labels::node, settings.node}}; }

Task<Result<>> Host::start_again(std::string id) {
  const Result<> started = co_await runtime.start(id);
  const bool may_lack_network = !started && started.error().code == Code::not_found && network != nullptr;
  if (!may_lack_network || !co_await network->mend(id)) co_return started;
  co_return co_await runtime.start(id);
}

std::string AssignmentContext::engine_name(std::string_view part) const {
  return engine_name_of(assignment.ns, assignment.name, part);
}

Labels AssignmentContext::replica_labels() const {
  Labels all = host.node_labels();
  all[labels::uid] = assignment.uid;
  return all;
}

Labels AssignmentContext::container_labels(std::string_view part) const {
  Labels all = assignment.labels.empty() ? replica_template().labels : assignment.labels;
  for (const auto& [key, value] : replica_labels()) all[key] = value;
  for (const auto& [key, value] : log_owner_labels(*this)) all[key] = value;
  all[labels::ns] = assignment.ns;
  all[labels::workload] = assignment.workload;
  all[labels::replica] = assignment.name;
  all[labels::container] = part;
  if (assignment.run) all[labels::index] = std::to_string(assignment.run->index);
  all[labels::name] = assignment.manual ? assignment.manual->name : engine_name(part);
  return all;
}

Result<> AssignmentContext::join_network(SandboxSpec& sandbox) const {
  if (host.network == nullptr) return {};
  TRY(host.network->join(*this, sandbox));
  TRY_LET(file, host.network->cluster_resolv_conf(*this));
  if (file) sandbox.mounts.push_back({MountSpec::Type::bind, *file, resolv_conf_path});
  return {};
}

Result<> AssignmentContext::join_network(ContainerSpec& container) const {
  if (host.network == nullptr) return {};
  auto* own_sandbox = std::get_if<SandboxSpec>(&container.sandbox);
  if (own_sandbox != nullptr) TRY(host.network->join(*this, *own_sandbox));
  if (container.has_mount_at(resolv_conf_path)) return {};

  TRY_LET(file, host.network->cluster_resolv_conf(*this));
  if (file) container.mounts.push_back({MountSpec::Type::bind, *file, resolv_conf_path});
  // `--volumes-from` would give it the file that another container was given.
  const DockerOptions& docker = container.docker.options();
  if (file || !docker.has_volumes_from) return {};
  TRY_LET(plain, host.network->default_resolv_conf(own_sandbox != nullptr && docker.network_mode == "host"));
  if (plain) container.mounts.push_back({MountSpec::Type::bind, *plain, resolv_conf_path, true});
  return {};
}

bool AssignmentContext::must_wait_for_leftovers() const {
  const bool could_clash = !bundle->volumes.empty() || !assignment.kept_volumes.empty() || !assignment.gpus.empty() ||
                           !needs_of(replica_template()).ports.empty();
  return could_clash && host.has_leftovers();
}

}  // namespace drover
