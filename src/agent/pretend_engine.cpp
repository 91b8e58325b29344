#include "agent/pretend_engine.hpp"

#include "model/selector.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

const Resources pretend_capacity{64'000, std::int64_t{256} << 30};

/// Nothing happens to these containers but what the agent does itself.
class SilentFeed final : public EventFeed {
 public:
  Task<Result<std::string>> next() override {
    while (true) co_await forever();
  }
};

Failure runs_nothing() { return fail(Code::conflict, "its node is simulated, and runs nothing"); }

}  // namespace

ContainerFacts PretendEngine::facts_of(std::string_view name, const Pretended& container) {
  return {.id = fmt::format("{}.{}", name, container.number),
          .uid = container.uid,
          .state = container.state,
          .exit_code = container.exit_code,
          .started = container.started,
          .finished = container.finished,
          .network_mode = container.network_mode.or_default()};
}

PretendEngine::Pretended* PretendEngine::find_by_id(std::string_view id) {
  Pretended* container = lookup(containers_, id.substr(0, id.rfind('.')));
  return container != nullptr && parse_integer(id.substr(id.rfind('.') + 1)) == container->number ? container : nullptr;
}

void PretendEngine::finish(Pretended& container, std::int16_t code) {
  container.state = RunState::exited;
  container.exit_code = code;
  container.finished = loop_.now();
}

Task<Result<EngineFacts>> PretendEngine::describe() { co_return EngineFacts{"simulated", pretend_capacity}; }

Task<Result<std::unique_ptr<EventFeed>>> PretendEngine::subscribe() { co_return std::make_unique<SilentFeed>(); }

Task<Result<std::vector<ContainerFacts>>> PretendEngine::list(Labels having) {
  const std::string* uid = lookup(having, labels::uid);
  std::vector<ContainerFacts> found;
  for (const auto& [name, container] : containers_) {
    if (!container.uid.empty() && (uid == nullptr || container.uid == *uid)) found.push_back(facts_of(name, container));
  }
  co_return found;
}

Task<Result<std::optional<ContainerFacts>>> PretendEngine::inspect(std::string name) {
  const Pretended* container = lookup(containers_, name);
  if (container == nullptr) {
    container = find_by_id(name);
    name = name.substr(0, name.rfind('.'));
  }
  if (container == nullptr) co_return std::nullopt;
  co_return facts_of(name, *container);
}

Task<Result<std::string>> PretendEngine::create(std::string name, json::object body) {
  const auto [entry, fresh] = containers_.try_emplace(name);
  if (!fresh) co_return fail(Code::conflict, "the name {} is in use", name);
  const Peek given(body);
  entry->second = {
      .uid = given["Labels"][labels::uid].text(), .number = ++made_, .is_init = given["Labels"][labels::init].exists()};
  if (const Peek mode = given["HostConfig"]["NetworkMode"]; mode.exists())
    entry->second.network_mode.emplace(mode.text());
  co_return facts_of(name, entry->second).id;
}

Task<Result<>> PretendEngine::start(std::string id) {
  Pretended* container = find_by_id(id);
  if (container == nullptr) co_return fail(Code::not_found, "no such container");
  if (container->state == RunState::running) co_return {};
  container->state = RunState::running;
  container->started = loop_.now();
  if (container->is_init) finish(*container, 0);
  co_return {};
}

Task<Result<>> PretendEngine::stop(std::string id, Duration /*timeout*/) {
  if (Pretended* container = find_by_id(id); container != nullptr && container->state == RunState::running)
    finish(*container, 0);
  co_return {};
}

Task<Result<bool>> PretendEngine::was_stopped(ContainerFacts /*exited*/) { co_return true; }

Task<Result<>> PretendEngine::remove(std::string id) {
  if (find_by_id(id) != nullptr) containers_.erase(id.substr(0, id.rfind('.')));
  co_return {};
}

Task<Result<>> PretendEngine::put_files(std::string /*id*/, std::string /*folder*/, std::string /*tar*/) {
  co_return {};
}

Task<Result<>> PretendEngine::put_files(std::string /*id*/, std::string /*folder*/, Stream& /*tar*/) {
  co_return runs_nothing();
}
Task<Result<StreamPtr>> PretendEngine::get_files(std::string /*id*/, std::string /*path*/) { co_return runs_nothing(); }
Task<Result<StreamPtr>> PretendEngine::save_image(std::string /*image*/) { co_return runs_nothing(); }
Task<Result<>> PretendEngine::load_image(Stream& /*saved*/) { co_return runs_nothing(); }

Task<Result<Inventory>> PretendEngine::take_inventory(bool /*with_gpu_claims*/) {
  CO_TRY_LET(volumes, co_await list_volumes({}));
  co_return Inventory{std::move(volumes)};
}

Task<Result<std::optional<Strings>>> PretendEngine::image_volumes(std::string /*image*/) { co_return Strings(); }

Task<Result<std::string>> PretendEngine::image_user(std::string /*image*/) { co_return "1000"; }

Task<Result<std::optional<ImageFacts>>> PretendEngine::inspect_image(std::string /*image*/) { co_return std::nullopt; }

Task<Result<>> PretendEngine::tag_image(std::string /*image*/, std::string /*tag*/) { co_return {}; }

Task<Result<>> PretendEngine::pull(std::string /*image*/, std::string /*login*/, Progress /*progress*/) {
  co_return {};
}

Task<Result<>> PretendEngine::import(std::string /*image*/, std::string /*tar*/) { co_return {}; }

Task<Result<std::string>> PretendEngine::create_volume(VolumeSpec spec, Labels labels) {
  volumes_.emplace(spec.engine_name, std::move(labels));
  co_return "/" + spec.engine_name;
}

Task<Result<std::vector<VolumeFacts>>> PretendEngine::list_volumes(Labels having) {
  std::vector<VolumeFacts> found;
  for (const auto& [name, its_labels] : volumes_) {
    if (has_labels(its_labels, having)) found.push_back({name, its_labels});
  }
  co_return found;
}

Task<Result<>> PretendEngine::remove_volume(std::string name) {
  volumes_.erase(name);
  co_return {};
}

Task<Result<Strings>> PretendEngine::confine_host_paths(ConfinedPaths paths) {
  Strings sources;
  std::ranges::transform(paths.binds, std::back_inserter(sources), &HostBind::path);
  co_return sources;
}

Task<Result<>> PretendEngine::probe(std::string /*id*/, ContainerFacts /*network*/, Probe /*probe*/,
                                    std::uint16_t /*port*/) {
  co_return {};
}

Task<Result<Consumption>> PretendEngine::consumption(std::string /*id*/) { co_return runs_nothing(); }

Task<Result<std::string>> PretendEngine::scrape(ContainerFacts /*network*/, std::uint16_t /*port*/,
                                                std::string /*path*/) {
  co_return runs_nothing();
}

Task<Result<StreamPtr>> PretendEngine::connect_inside(ContainerFacts /*network*/, std::uint16_t /*port*/) {
  co_return runs_nothing();
}

Task<Result<Labels>> PretendEngine::labels_of(std::string /*id*/) { co_return runs_nothing(); }

Task<Result<StreamPtr>> PretendEngine::logs(std::string /*id*/, wire::LogOptions /*options*/) {
  co_return runs_nothing();
}

Task<Result<Execution>> PretendEngine::exec(std::string /*id*/, wire::ExecOptions /*options*/) {
  co_return runs_nothing();
}

Task<Result<>> PretendEngine::resize(std::string /*execution*/, std::int64_t /*rows*/, std::int64_t /*columns*/) {
  co_return runs_nothing();
}

Task<Result<std::int64_t>> PretendEngine::exit_code(std::string /*execution*/) { co_return runs_nothing(); }

Task<Result<Created>> PretendEngine::create_as_given(std::string name, std::string /*platform*/, json::object body) {
  CO_TRY_LET(id, co_await create(std::move(name), std::move(body)));
  co_return Created{id};
}

Task<Result<>> PretendEngine::create_network(wire::NetworkOrders /*network*/, Labels /*labels*/) { co_return {}; }

Task<Result<>> PretendEngine::remove_network(std::string /*name*/, std::string /*uid*/) { co_return {}; }

Task<Result<StreamPtr>> PretendEngine::connect() { co_return runs_nothing(); }

}  // namespace drover
