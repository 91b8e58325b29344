#include "agent/workers/container_specs.hpp"

#include "agent/images/image_manager.hpp"
#include "agent/workers/container_gpus.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

/// Resolves the variables of one container.
class Environment {
 public:
  Environment(const AssignmentContext& context, std::string_view sandbox_address)
      : context_(context), bundle_(*context.bundle), sandbox_address_(sandbox_address) {}

  Result<NameMap<std::string>> of(const Container& container) {
    if (container.expands && context_.assignment.run)
      variables_["DROVER_JOB_INDEX"] = std::to_string(context_.assignment.run->index);
    const NameMap<std::string>& of_job = context_.assignment.run_orders.or_default().variables;
    variables_.insert(of_job.begin(), of_job.end());
    variables_.insert(bundle_.service_variables.begin(), bundle_.service_variables.end());
    for (const EnvFrom& from : container.env_from) {
      if (from.secret) TRY(add_all("Secret", bundle_.secrets, *from.secret, from.prefix));
      if (from.config_map) TRY(add_all("ConfigMap", bundle_.config_maps, *from.config_map, from.prefix));
    }
    for (const EnvVar& variable : container.env) {
      if (!variable.from)
        variables_[variable.name] = container.expands ? expand_references(variable.value, variables_) : variable.value;
      if (variable.from && variable.from->field) variables_[variable.name] = own(variable.from->field->field);
      if (variable.from && variable.from->secret)
        TRY(add_one("Secret", bundle_.secrets, *variable.from->secret, variable.name));
      if (variable.from && variable.from->config_map)
        TRY(add_one("ConfigMap", bundle_.config_maps, *variable.from->config_map, variable.name));
    }

    for (const auto& [name, value] : variables_) {
      if (!is_utf8(value) || value.find('\0') != std::string::npos) {
        return fail(Code::invalid, "the value for {} is not text, so it cannot be a variable; mount it as a file",
                    name);
      }
    }
    return variables_;
  }

  Strings words_of(const Container& container, Strings words) const {
    if (!container.expands) return words;
    for (std::string& word : words) word = expand_references(word, variables_);
    return words;
  }

 private:
  using Sources = NameMap<NameMap<Bytes>>;

  std::string own_address() const {
    if (context_.assignment.address) return context_.assignment.address.text();
    return context_.replica_template().network_mode() == "host" ? context_.host.settings.address : sandbox_address_;
  }

  std::string own(OwnField field) const {
    switch (field) {
      case OwnField::name:
        return context_.assignment.name;
      case OwnField::ns:
        return context_.assignment.ns;
      case OwnField::uid:
        return context_.assignment.uid;
      case OwnField::node:
        return context_.host.settings.node;
      case OwnField::address:
        return own_address();
      case OwnField::node_address:
        return context_.host.settings.address;
    }
    return {};
  }

  Result<> add_all(std::string_view kind, const Sources& sources, const NameReference& reference,
                   const std::string& prefix) {
    const NameMap<Bytes>* values = lookup(sources, reference.name);
    if (values == nullptr)
      return reference.optional ? Result<>()
                                : fail(Code::not_found, "the {} {} does not exist", kind, quote(reference.name));
    for (const auto& [key, value] : *values) variables_[prefix + key] = value.raw;
    return {};
  }

  Result<> add_one(std::string_view kind, const Sources& sources, const KeyReference& reference,
                   const std::string& variable) {
    const NameMap<Bytes>* values = lookup(sources, reference.name);
    const Bytes* value = values == nullptr ? nullptr : lookup(*values, reference.key);
    if (value != nullptr) variables_[variable] = value->raw;
    if (value != nullptr || reference.optional) return {};
    return fail(Code::not_found, "the {} {} has no key {}", kind, quote(reference.name), quote(reference.key));
  }

  const AssignmentContext& context_;
  const wire::Bundle& bundle_;
  std::string sandbox_address_;
  NameMap<std::string> variables_;
};

ResourceLimits limits_of(const AssignmentContext& context, const Container& container) {
  ResourceLimits limits{.cpu_request_millis = requests_of(container).cpu_millis};
  if (const Quantity* cpu = lookup(container.resources.limits, "cpu")) limits.cpu_millis = cpu->millis();
  if (const Quantity* memory = lookup(container.resources.limits, "memory")) limits.memory_bytes = memory->whole();
  if (const std::int64_t cap = context.assignment.memory_cap; cap != 0) {
    limits.memory_bytes = memory_limit_under_quota(container, cap);
    limits.is_memory_charged = true;
  }
  return limits;
}

/// Shared memory takes only what is used, and that counts against the container's limit.
constexpr std::int64_t shared_memory_without_limit = std::int64_t{64} << 30;

Result<> follow_run_orders(const AssignmentContext& context, ContainerSpec& spec) {
  const wire::RunOrders& orders = context.assignment.run_orders.or_default();
  spec.stop_signal = orders.stop_signal;
  if (!orders.is_of_gang) return {};
  spec.shared_memory_bytes = spec.limits.memory_bytes.value_or(shared_memory_without_limit);
  if (spec.env.contains("MASTER_ADDR") || !context.host.runtime.capabilities().runs_processes) return {};
  return fail(
      Code::invalid,
      "rank 0 has no address in the cluster's network, so the other ranks could not reach it; use --network host");
}

}  // namespace

Result<ContainerSpec> container_spec(const AssignmentContext& context, const Container& container,
                                     std::vector<MountSpec> mounts, const ContainerFacts* sandbox) {
  Environment environment(context, sandbox == nullptr ? std::string_view() : sandbox->address);
  TRY_LET(variables, environment.of(container));
  ContainerSpec spec{.name = context.engine_name(container.name),
                     .image = image_to_run(container, *context.bundle),
                     .labels = context.container_labels(container.name),
                     .entrypoint = environment.words_of(container, container.command),
                     .args = environment.words_of(container, container.args),
                     .working_dir = container.working_dir,
                     .user = container.docker.options().user,
                     .extra_group = context.replica_template().volume_group,
                     .env = std::move(variables),
                     .stdin_open = container.stdin_open,
                     .tty = container.tty,
                     .mounts = std::move(mounts),
                     .limits = limits_of(context, container),
                     .docker = container.docker};
  if (std::ranges::count(context.replica_template().init_containers, container.name, &Container::name) > 0)
    spec.labels[labels::init] = "true";
  if (context.assignment.run)
    spec.forced_env.emplace_back("DROVER_JOB_INDEX", std::to_string(context.assignment.run->index));
  TRY(follow_run_orders(context, spec));
  add_gpus(context, container, spec);
  if (sandbox == nullptr) {
    spec.sandbox = SandboxSpec{.hostname = context.assignment.name, .ports = container.ports};
  } else {
    spec.sandbox = SandboxId{sandbox->id};
  }
  return spec;
}

ContainerSpec manual_container_spec(const AssignmentContext& context) {
  const Container& container = context.replica_template().containers.front();
  ContainerSpec spec{.name = context.assignment.manual->name,
                     .image = container.image,
                     .labels = context.container_labels(container.name),
                     .limits = limits_of(context, container),
                     .docker = container.docker,
                     .is_from_docker_client = true,
                     .platform = context.assignment.manual->platform};
  for (const EnvVar& variable : container.env) spec.forced_env.emplace_back(variable.name, variable.value);
  add_gpus(context, container, spec);
  return spec;
}

SandboxSpec sandbox_spec(const AssignmentContext& context, std::vector<MountSpec> mounts) {
  SandboxSpec spec{.name = context.engine_name(sandbox_part),
                   .labels = context.container_labels(sandbox_part),
                   .mounts = std::move(mounts),
                   .hostname = context.assignment.name};
  for (const Container* container : context.replica_template().all_containers()) {
    spec.ports.insert(spec.ports.end(), container->ports.begin(), container->ports.end());
    spec.docker.push_back(container->docker);
  }
  return spec;
}

}  // namespace drover
