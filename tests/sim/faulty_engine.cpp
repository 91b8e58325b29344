#include "sim/faulty_engine.hpp"

#include "wire/labels.hpp"

namespace drover::sim {
namespace {

constexpr const char* stranger = "stranger";

Failure no_answer() { return fail(Code::unavailable, "the engine is down"); }

/// Every node has every image but the missing one, and no registry answers. `path` is VERSION, WHAT, IMAGE, ACTION.
HttpResponse answer_about_image(const Strings& path) {
  const std::string& image = path.at(2);
  if (path.at(1) != "images" || image == missing_image) return {404, {}, R"({"message":"no such image"})"};
  if (path.back() != "json") return {201};
  json::object facts{{"Id", image}, {"RepoTags", string_list({listed_image_name(image)})}};
  slot_at(facts, "RootFS.Layers") = string_list({image});
  return {200, {}, to_json(facts)};
}

}  // namespace

class FaultyEngine::Feed final : public EventFeed {
 public:
  explicit Feed(FaultyEngine& engine) : engine_(engine) { engine_.events_.clear(); }

  Task<Result<std::string>> next() override {
    while (engine_.events_.empty() && !engine_.is_down_) co_await engine_.news_.wait();
    co_await engine_.until_thawed();
    if (engine_.is_down_) co_return no_answer();
    std::string uid = std::move(engine_.events_.front());
    engine_.events_.pop_front();
    co_return uid;
  }

 private:
  FaultyEngine& engine_;
};

FaultyEngine::FaultyEngine(Loop& loop, Random& random, Witness& witness)
    : SimulatedRuntime(loop), random_(random), witness_(witness), calls_(loop) {
  containers_[stranger] = {.state = RunState::running};
}

template <class T>
Task<Result<T>> FaultyEngine::slowly(Duration delay, std::function<Task<Result<T>>()> effect) {
  const auto outcome = std::make_shared<Result<T>>(no_answer());
  const auto call = [](FaultyEngine& engine, Duration wait, auto act, auto result, Waker wake) -> Task<> {
    co_await sleep(wait);
    co_await engine.until_thawed();
    if (!engine.is_down_) *result = co_await act();
    co_await sleep(Duration(engine.random_.below(5)));
    wake();
  };
  const Duration wait(random_.below(2 * delay.count() + 1));
  co_await Suspend([&](const Waker& wake) { calls_.spawn(call(*this, wait, std::move(effect), outcome, wake)); });
  co_return std::move(*outcome);
}

void FaultyEngine::announce(const std::string& uid) {
  ++happenings_;
  if (loses_events) return;
  events_.push_back(uid);
  news_.notify();
}

Task<> FaultyEngine::until_thawed() {
  while (frozen_since_) co_await thawed_.wait();
}

Task<Result<>> FaultyEngine::ping() {
  co_await until_thawed();
  if (is_down_) co_return no_answer();
  co_return {};
}

Task<Result<RuntimeFacts>> FaultyEngine::describe() {
  return slowly<RuntimeFacts>(5ms, [this] { return SimulatedRuntime::describe(); });
}

Task<Result<std::unique_ptr<EventFeed>>> FaultyEngine::subscribe() {
  CO_TRY(co_await ping());
  co_return std::make_unique<Feed>(*this);
}

Task<Result<std::vector<ContainerFacts>>> FaultyEngine::list(Labels having) {
  return slowly<std::vector<ContainerFacts>>(5ms, [this, having] { return SimulatedRuntime::list(having); });
}

Task<Result<std::optional<ContainerFacts>>> FaultyEngine::inspect(std::string name) {
  return slowly<std::optional<ContainerFacts>>(3ms, [this, name] { return SimulatedRuntime::inspect(name); });
}

Task<Result<Created>> FaultyEngine::create_container(ContainerSpec spec) {
  return slowly<Created>(100ms, [this, spec]() -> Task<Result<Created>> {
    witness_.creating(string_map(spec.labels));
    CO_TRY_LET(made, co_await SimulatedRuntime::create_container(spec));
    specs_[made.id] = spec;
    co_return made;
  });
}

Task<> FaultyEngine::exit_later(std::string id, Duration delay, std::int16_t code) {
  co_await sleep(delay);
  SimulatedContainer* container = find_by_id(id);
  if (container == nullptr || container->state != RunState::running) co_return;
  finish(*container, code);
  own_exits_.insert(id);
  announce(container->uid);
}

Task<Result<>> FaultyEngine::start(std::string id) {
  return slowly<void>(200ms, [this, id]() -> Task<Result<>> {
    if (fails_starts) co_return fail(Code::failed, "this node starts nothing");
    CO_TRY(co_await SimulatedRuntime::start(id));
    own_exits_.erase(id);
    announce(find_by_id(id)->uid);
    const std::string image = repository_of(specs_.at(id).image);
    if (image == crashing_image) calls_.spawn(exit_later(id, 100ms, 1));
    if (image == short_lived_image && ends_short_lives) calls_.spawn(exit_later(id, 15s, 1));
    if (image == finishing_image) calls_.spawn(exit_later(id, Duration(random_.below(30'000)), 0));
    co_return {};
  });
}

Task<Result<>> FaultyEngine::stop(std::string id, Duration timeout) {
  if (const SimulatedContainer* container = find_by_id(id);
      container != nullptr && container->state == RunState::running)
    witness_.stopping(string_map(specs_.at(id).labels));
  return slowly<void>(random_.below(4) == 0 ? timeout / 2 : 50ms, [this, id, timeout] {
    if (const SimulatedContainer* container = find_by_id(id)) announce(container->uid);
    return SimulatedRuntime::stop(id, timeout);
  });
}

Task<Result<bool>> FaultyEngine::was_stopped(ContainerFacts exited) {
  return slowly<bool>(5ms, [this, id = exited.id]() -> Task<Result<bool>> { co_return !own_exits_.contains(id); });
}

Task<Result<>> FaultyEngine::remove(std::string id) {
  return slowly<void>(50ms, [this, id] {
    if (const SimulatedContainer* container = find_by_id(id)) announce(container->uid);
    return SimulatedRuntime::remove(id);
  });
}

Task<Result<std::optional<ImageConfig>>> FaultyEngine::config_of(std::string image) {
  CO_TRY(co_await ping());
  if (image == missing_image) co_return std::nullopt;
  co_return ImageConfig{image.starts_with(image_with_volume) ? Strings{"/data"} : Strings(), "1000"};
}

Task<Result<>> FaultyEngine::pull(std::string /*image*/, std::optional<RegistryLogin> /*login*/,
                                  Progress /*progress*/) {
  return slowly<void>(1s, []() -> Task<Result<>> { co_return fail(Code::not_found, "no such image"); });
}

Task<Result<Inventory>> FaultyEngine::take_inventory(bool with_gpu_claims) {
  co_await until_thawed();
  CO_TRY_LET(inventory, co_await SimulatedRuntime::take_inventory(with_gpu_claims));
  inventory.images = {"app:latest"};
  co_return inventory;
}

Task<HttpResponse> FaultyEngine::answer(Result<HttpRequest> request) {
  if (!request) co_return HttpResponse{400};
  co_await until_thawed();
  const Strings path = path_segments(request->path);
  if (std::ranges::count(path, "containers") == 0) co_return is_down_ ? HttpResponse{500} : answer_about_image(path);
  const std::string id = *(std::ranges::find(path, "containers") + 1);
  co_await sleep(Duration(random_.below(100)));
  SimulatedContainer* container = find_by_id(id);
  if (is_down_ || container == nullptr) co_return HttpResponse{is_down_ ? 500 : 404, {}, R"({"message":"no"})"};
  if (request->method == "GET") co_return HttpResponse{200, {}, to_json(json::object{{"Image", specs_.at(id).image}})};
  if (path.back() == "start") co_return HttpResponse{304};
  announce(container->uid);
  if (container->state == RunState::running) finish(*container, 137);
  if (request->method == "DELETE") (void)co_await SimulatedRuntime::remove(id);
  co_return HttpResponse{204};
}

Task<Result<StreamPtr>> FaultyEngine::connect_to_docker_api() {
  if (is_down_) co_return no_answer();
  auto [near, far] = make_pipe();
  calls_.spawn(
      serve_connection(std::move(far), [this](Result<HttpRequest> request) { return answer(std::move(request)); }));
  co_return std::move(near);
}

FaultyEngine::SimulatedContainer* FaultyEngine::pick_ours() {
  SimulatedContainer& picked =
      std::next(containers_.begin(), static_cast<std::ptrdiff_t>(random_.below(containers_.size())))->second;
  return picked.uid.empty() ? nullptr : &picked;
}

void FaultyEngine::kill_one() {
  SimulatedContainer* victim = pick_ours();
  if (victim == nullptr || victim->state != RunState::running) return;
  finish(*victim, 137);
  announce(victim->uid);
}

void FaultyEngine::remove_one() {
  const SimulatedContainer* victim = pick_ours();
  if (victim == nullptr) return;
  announce(victim->uid);
  std::erase_if(containers_, [&](const auto& entry) { return &entry.second == victim; });
}

void FaultyEngine::freeze(Duration length) {
  if (is_down_ || frozen_since_) return;
  frozen_since_ = loop_.uptime();
  thaw_.emplace(loop_, length, [this] { thaw(); });
}

void FaultyEngine::thaw() {
  frozen_since_.reset();
  thawed_.notify();
}

void FaultyEngine::set_down(bool down) {
  is_down_ = down;
  if (down) thaw();
  if (down) own_exits_.clear();
  news_.notify();
  for (auto& [name, container] : containers_) {
    if (down && name != stranger && container.state == RunState::running) finish(container, 255);
  }
}

const std::vector<FaultyEngine::Sighting>& FaultyEngine::containers() const {
  // Both are in order of name.
  auto at = sightings_.begin();
  for (const auto& [name, container] : containers_) {
    if (container.uid.empty()) continue;
    while (at != sightings_.end() && at->number != container.number && at->name <= name) at = sightings_.erase(at);
    if (at == sightings_.end() || at->number != container.number) {
      const ContainerSpec& spec = specs_.at(facts_of(name, container).id);
      at = sightings_.insert(at, {.uid = container.uid,
                                  .replica = spec.labels.at(labels::replica),
                                  .labels = spec.labels,
                                  .name = name,
                                  .number = container.number});
      for (const MountSpec& mount : spec.mounts) at->sources.push_back(mount.source);
    }
    (at++)->is_running = container.state == RunState::running;
  }
  sightings_.erase(at, sightings_.end());
  return sightings_;
}

bool FaultyEngine::stranger_is_untouched() const {
  const SimulatedContainer* container = lookup(containers_, stranger);
  return container != nullptr && container->state == RunState::running && container->started == Time();
}

}  // namespace drover::sim
