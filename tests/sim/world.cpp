#include "sim/world.hpp"

#include "cluster/transaction.hpp"
#include "support/workbench.hpp"
#include "wire/labels.hpp"

namespace drover::sim {

namespace {

class RecordingNetwork final : public HostNetwork {
 public:
  RecordingNetwork(wire::Directory& record, OnChange on_change) : record_(record), on_change_(std::move(on_change)) {}

  NodeNetwork status() const override { return {NetworkMode::routed}; }

 private:
  void act_on(wire::Directory news) override {
    const std::int64_t receipt = news.receipt;
    record_.take(std::move(news));
    on_change_(receipt);
  }

  wire::Directory& record_;
  OnChange on_change_;
};

class Cable final : public Stream {
 public:
  Cable(StreamPtr inner, const bool& is_cut) : inner_(std::move(inner)), is_cut_(is_cut) {}

  Task<Result<std::string>> read() override {
    Result<std::string> bytes = co_await inner_->read();
    while (is_cut_) co_await sleep(1s);
    co_return bytes;
  }
  Task<Result<>> write(std::string_view bytes) override {
    while (is_cut_) co_await sleep(1s);
    co_return co_await inner_->write(bytes);
  }
  void finish_writing() override { inner_->finish_writing(); }

 private:
  StreamPtr inner_;
  const bool& is_cut_;
};

}  // namespace

Task<Result<>> World::MemoryCheckpoint::write(std::string text) {
  co_await sleep(1ms);
  text_ = std::move(text);
  co_await sleep(1ms);
  co_return {};
}

World::ServerProcess::ServerProcess(World& world)
    : store(world), cluster(world.loop, store, test_key, Random(world.random.below(1ULL << 62U))), tasks(world.loop) {}

World::World(std::uint64_t seed, Observer& observer, Witness& witness, std::uint64_t fewest_machines)
    : random(seed), observer_(observer), witness_(witness), boots_(loop) {
  store.latency = Duration(2 + random.below(200));
  restart_server(0s);
  for (std::uint64_t count = fewest_machines + random.below(5 - fewest_machines); count > 0; --count)
    restart_agent(machines.emplace_back(fmt::format("n{}", count), *this, witness), 0s);
}

void World::restart_server(Duration downtime) {
  process_ = std::make_unique<ServerProcess>(*this);
  process_->store.take_lead();
  process_->tasks.spawn(boot(*process_, downtime));
}

Task<Result<Snapshot>> World::FencedStore::load_changes() {
  const MemoryStore& shared = world_.store;
  co_await sleep(shared.latency);
  Snapshot changes{.revision = shared.revision, .is_whole = !seen_};
  if (std::exchange(seen_commits_, shared.commits) == shared.commits && seen_) co_return changes;
  NameMap<std::string>& seen = seen_ ? *seen_ : seen_.emplace();
  for (const auto& [key, value] : shared.records) {
    if (std::string& known = seen[key]; known != value) changes.records.push_back({key, known = value});
  }
  std::erase_if(seen, [&](const auto& record) {
    const bool is_gone = !shared.records.contains(record.first);
    if (is_gone) changes.erased.push_back(record.first);
    return is_gone;
  });
  co_return changes;
}

Task<Result<>> World::FencedStore::commit(std::int64_t revision, std::vector<Write> writes) {
  return world_.store.commit_if([this] { return term_ == world_.term_; }, revision, std::move(writes));
}

Task<Result<>> World::FencedStore::confirm() {
  co_return term_ == world_.term_ ? Result<>() : fail(Code::unavailable, "another server leads");
}

void World::add_follower() {
  const auto follow = [](Cluster& cluster) -> Task<> {
    for (;; co_await sleep(2s)) must(co_await cluster.catch_up());
  };
  ServerProcess& follower = *followers_.emplace_back(std::make_unique<ServerProcess>(*this));
  follower.tasks.spawn(follow(follower.cluster));
}

Task<> World::linger(std::unique_ptr<ServerProcess> deposed, Duration length) {
  co_await sleep(length);
  deposed.reset();
}

void World::fail_over(Duration unaware_for) {
  add_follower();
  process_->cluster.stop_observing(observer_);
  // One that has yet to open the store is no leader.
  if (process_->server && unaware_for > 0s) boots_.spawn(linger(std::move(process_), unaware_for));
  process_ = std::move(followers_.front());
  followers_.pop_front();
  process_->tasks.cancel();
  process_->store.take_lead();
  process_->tasks.spawn(boot(*process_, 0s));
}

Task<> World::boot(ServerProcess& process, Duration delay) {
  co_await sleep(delay);
  for (Result<> opened; !(opened = co_await process.cluster.open()); co_await sleep(1s))
    boot_error = opened.error().message;
  process.cluster.observe(observer_);
  const auto send = [this](const Destination& url, std::string body, HookReply /*reply*/) {
    if (url.host.starts_with(tenant) && url.guard.check("127.0.0.1", url.port)) tenant_could_reach_loopback = true;
    if (url.target == "/notices") return take_notice(std::move(body));
    return url.target == "/stop" ? answer_as_hook(std::move(body)) : answer_question(std::move(body));
  };
  process.server.emplace(process.cluster, ServerSettings{.send_to_hook = send, .commits = commits});
}

Task<Result<std::string>> World::answer_question(std::string body) const {
  co_await sleep(hook.delay);
  if (hook.refuses) co_return fail(Code::unavailable, "the hook is dead");
  const json::value question = must(parse_json(body));
  Strings victims;
  for (const Peek candidate : Peek(question)["candidates"].items())
    victims.push_back(candidate["metadata"]["name"].text());
  std::ranges::reverse(victims);
  victims.resize(Peek(question)["count"].integer());
  // It serves as an Autoscaler's webhook too, which follows the clock so that it comes to rest only when told.
  const auto replicas = hook.is_steady ? 2 : loop.uptime() / 40s % 7;
  co_return to_json(json::object{{"victims", string_list(victims)}, {"replicas", replicas}});
}

Task<Result<std::string>> World::take_notice(std::string body) const {
  co_await sleep(hook.delay);
  if (hook.refuses) co_return fail(Code::unavailable, "the hook is dead");
  on_notice(body);
  co_return "";
}

Task<Result<std::string>> World::answer_as_hook(std::string body) {
  const json::value notice = must(parse_json(body));
  const std::string action = Peek(notice)["Action"].text();
  Strings replicas;
  for (const Peek container : Peek(notice)["Containers"].items())
    replicas.push_back(container["Labels"][labels::replica].text());
  for (const std::string& replica : replicas) witness_.hook_tried(action, replica);
  co_await sleep(hook.delay);
  if (hook.refuses) co_return fail(Code::unavailable, "the hook is dead");
  for (const std::string& replica : replicas) witness_.hook_took(action, replica);
  co_return "";
}

void World::restart_agent(Machine& machine, Duration downtime) {
  machine.agent.reset();
  boots_.spawn(boot(machine, downtime));
}

void World::power_cycle(Machine& machine, Duration downtime) {
  const auto power_on = [](FaultyEngine& engine, Duration delay) -> Task<> {
    co_await sleep(delay);
    engine.set_down(false);
  };
  machine.engine.set_down(true);
  restart_agent(machine, downtime);
  boots_.spawn(power_on(machine.engine, downtime));
}

Task<> World::boot(Machine& machine, Duration delay) {
  co_await sleep(delay);
  const AgentSettings settings{
      .node = machine.name,
      .groups = {"a"},
      .capacity = {{"cpu", Quantity::of_millis(cpu_millis_each)}, {"gpu", Quantity::of_millis(3000)}},
      .sends_heartbeats = true,
      .checkpoint = &machine.checkpoint,
      .make_network = [&machine](Host& /*host*/, HostNetwork::OnChange on_change) {
        return std::make_unique<RecordingNetwork>(machine.directory, std::move(on_change));
      }};
  if (!machine.agent) machine.agent.emplace(loop, machine.engine, settings, [this, &machine] { return dial(machine); });
}

Task<Result<StreamPtr>> World::dial(Machine& machine) {
  std::optional<Server>& server = process_->server;
  if (!server || machine.is_cut_off) co_return fail(Code::unavailable, "the server is down");
  auto [near, far] = make_pipe();
  server->accept_agent(std::move(far));
  co_return std::make_unique<Cable>(std::move(near), machine.is_cut_off);
}

void World::request(HttpRequest request, std::function<void(int)> on_answer) {
  const auto send = [](Server& server, HttpRequest sent, std::function<void(int)> tell) -> Task<> {
    const HttpResponse response = co_await server.answer(std::move(sent));
    if (tell) tell(response.status);
  };
  if (std::optional<Server>& server = process_->server)
    process_->tasks.spawn(send(*server, std::move(request), std::move(on_answer)));
}

void World::request_as_tenant(HttpRequest request) {
  std::optional<Server>& server = process_->server;
  if (!server) return;
  const State& objects = process_->cluster.state();
  // It is made here, since the API would give it a secret that differs from run to run.
  if (objects.get<Token>("", tenant) == nullptr) {
    Transaction transaction(process_->cluster);
    Token token;
    token.meta.name = tenant;
    token.spec = {Role::project, tenant};
    transaction.create(std::move(token));
    if (!transaction.commit()) return;
  }
  const auto send = [](Server& to, HttpRequest sent, Peer peer) -> Task<> {
    co_await to.answer(std::move(sent), std::move(peer));
  };
  process_->tasks.spawn(
      send(*server, std::move(request), {Peer::Is::user, "", objects.get<Token>("", tenant)->meta.uid}));
}

}  // namespace drover::sim
