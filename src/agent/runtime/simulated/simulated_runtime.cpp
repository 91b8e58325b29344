#include "agent/runtime/simulated/simulated_runtime.hpp"

#include "model/selector.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

const Resources simulated_capacity{64'000, std::int64_t{256} << 30};

/// Nothing happens to these containers but what the agent does itself.
class SilentFeed final : public EventFeed {
 public:
  Task<Result<std::string>> next() override {
    while (true) co_await forever();
  }
};

}  // namespace

/// Drops the files that a replica is given, and has none to send.
class SimulatedRuntime::EmptyVolume final : public OpenVolume {
 public:
  Task<Result<StreamPtr>> read_tar(std::string /*path*/) override { co_return runs_nothing(); }
  Task<Result<>> write_tar(Stream& /*tar*/) override { co_return runs_nothing(); }
  Task<Result<>> write_files(std::vector<ArchivedFile> /*files*/) override { co_return {}; }
  Task<Result<>> close() override { co_return {}; }
};

Failure SimulatedRuntime::runs_nothing() { return fail(Code::conflict, "its node is simulated, and runs nothing"); }

const RuntimeCapabilities& SimulatedRuntime::capabilities() const {
  // The same fields and as many changes at once as Docker takes, so that a simulated cluster rehearses a real one.
  static const RuntimeCapabilities all{.name = "the simulated runtime", .runs_processes = false, .parallel_changes = 4};
  return all;
}

ContainerFacts SimulatedRuntime::facts_of(std::string_view name, const SimulatedContainer& container) {
  return {.id = fmt::format("{}.{}", name, container.number),
          .uid = container.uid,
          .state = container.state,
          .exit_code = container.exit_code,
          .started = container.started,
          .finished = container.finished,
          .sandbox_id = container.sandbox_id.or_default()};
}

SimulatedRuntime::SimulatedContainer* SimulatedRuntime::find_by_id(std::string_view id) {
  SimulatedContainer* container = lookup(containers_, id.substr(0, id.rfind('.')));
  return container != nullptr && parse_integer(id.substr(id.rfind('.') + 1)) == container->number ? container : nullptr;
}

void SimulatedRuntime::finish(SimulatedContainer& container, std::int16_t code) {
  container.state = RunState::exited;
  container.exit_code = code;
  container.finished = loop_.now();
}

Task<Result<RuntimeFacts>> SimulatedRuntime::describe() {
  co_return RuntimeFacts{"simulated", simulated_capacity, {}, gpus_};
}

Task<Result<std::unique_ptr<EventFeed>>> SimulatedRuntime::subscribe() { co_return std::make_unique<SilentFeed>(); }

Task<Result<std::vector<ContainerFacts>>> SimulatedRuntime::list(Labels having) {
  const std::string* uid = lookup(having, labels::uid);
  std::vector<ContainerFacts> found;
  for (const auto& [name, container] : containers_) {
    if (!container.uid.empty() && (uid == nullptr || container.uid == *uid)) found.push_back(facts_of(name, container));
  }
  co_return found;
}

Task<Result<std::optional<ContainerFacts>>> SimulatedRuntime::inspect(std::string name) {
  const SimulatedContainer* container = lookup(containers_, name);
  if (container == nullptr) {
    container = find_by_id(name);
    name = name.substr(0, name.rfind('.'));
  }
  if (container == nullptr) co_return std::nullopt;
  co_return facts_of(name, *container);
}

Task<Result<Created>> SimulatedRuntime::create_sandbox(SandboxSpec spec) {
  return create_container(
      {.name = std::move(spec.name), .labels = std::move(spec.labels), .mounts = std::move(spec.mounts)});
}

Task<Result<Created>> SimulatedRuntime::create_container(ContainerSpec spec) {
  const auto [entry, fresh] = containers_.try_emplace(spec.name);
  if (!fresh) co_return fail(Code::conflict, "the name {} is in use", spec.name);
  SimulatedContainer& container = entry->second;
  container = {.uid = spec.labels[labels::uid], .number = ++made_, .is_init = spec.labels.contains(labels::init)};
  if (const auto* sandbox = std::get_if<SandboxId>(&spec.sandbox)) container.sandbox_id.emplace(sandbox->id);
  co_return Created{facts_of(spec.name, container).id};
}

Task<Result<>> SimulatedRuntime::start(std::string id) {
  SimulatedContainer* container = find_by_id(id);
  if (container == nullptr) co_return fail(Code::not_found, "no such container");
  if (container->state == RunState::running) co_return {};
  container->state = RunState::running;
  container->started = loop_.now();
  if (container->is_init) finish(*container, 0);
  co_return {};
}

Task<Result<>> SimulatedRuntime::stop(std::string id, Duration /*timeout*/) {
  if (SimulatedContainer* container = find_by_id(id); container != nullptr && container->state == RunState::running)
    finish(*container, 0);
  co_return {};
}

Task<Result<>> SimulatedRuntime::remove(std::string id) {
  if (find_by_id(id) != nullptr) containers_.erase(id.substr(0, id.rfind('.')));
  co_return {};
}

Task<Result<Inventory>> SimulatedRuntime::take_inventory(bool /*with_gpu_claims*/) {
  CO_TRY_LET(volumes, co_await list_volumes({}));
  co_return Inventory{std::move(volumes)};
}

Task<Result<std::string>> SimulatedRuntime::create_volume(VolumeSpec spec, Labels labels) {
  volumes_.emplace(spec.engine_name, std::move(labels));
  co_return "/" + spec.engine_name;
}

Task<Result<std::vector<VolumeFacts>>> SimulatedRuntime::list_volumes(Labels having) {
  std::vector<VolumeFacts> found;
  for (const auto& [name, its_labels] : volumes_) {
    if (has_labels(its_labels, having)) found.push_back({name, its_labels});
  }
  co_return found;
}

Task<Result<>> SimulatedRuntime::remove_volume(std::string name) {
  volumes_.erase(name);
  co_return {};
}

Task<Result<Strings>> SimulatedRuntime::confine_host_paths(ConfinedPaths paths) {
  Strings sources;
  std::ranges::transform(paths.binds, std::back_inserter(sources), &HostBind::path);
  co_return sources;
}

Task<Result<std::unique_ptr<OpenVolume>>> SimulatedRuntime::open_volume(VolumeLease /*lease*/) {
  co_return std::make_unique<EmptyVolume>();
}

Task<Result<MountSpec>> SimulatedRuntime::mount_sub_path(SubPath part) {
  co_return MountSpec{.source = part.volume.engine_name, .sub_path = part.path};
}

}  // namespace drover
