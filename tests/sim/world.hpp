#pragma once

#include <deque>

#include "agent/agent.hpp"
#include "server/server.hpp"
#include "sim/faulty_engine.hpp"
#include "support/memory_store.hpp"
#include "support/simulated_loop.hpp"

namespace drover::sim {

/// The real server and agents on a simulated clock, store and engines. All that happens in it follows from the seed.
class World {
 public:
  class Witness : public FaultyEngine::Witness {
   public:
    /// The hook is sent this about a replica, and later may take it.
    virtual void hook_tried(std::string_view action, const std::string& replica) = 0;
    virtual void hook_took(std::string_view action, const std::string& replica) = 0;
  };

  /// How every stop hook behaves. None is ever dialled.
  struct Hook {
    Duration delay = 10ms;
    bool refuses = false;
    bool is_steady = false;
  };

  static constexpr std::int64_t cpu_millis_each = 8000;
  /// The namespace of the one project token. The names of its workloads start with this too.
  static constexpr const char* tenant = "tenant";
  /// The namespaces of the floods of Jobs. The names of their Jobs start with these too.
  static constexpr const char* borrower = "borrower";
  static constexpr const char* owner = "owner";

  class MemoryCheckpoint final : public Checkpoint {
   public:
    Result<std::string> read() override { return text_; }
    Task<Result<>> write(std::string text) override;

   private:
    std::string text_;
  };

  struct Machine {
    Machine(std::string its_name, World& world, FaultyEngine::Witness& witness)
        : name(std::move(its_name)), engine(world.loop, world.random, witness) {}

    std::string name;
    FaultyEngine engine;
    MemoryCheckpoint checkpoint;
    /// As its agent has been told it.
    wire::Directory directory;
    /// While it is set, nothing gets through, and nobody is told.
    bool is_cut_off = false;
    std::optional<Agent> agent;
  };

  /// `observer` is given to each run of the server.
  World(std::uint64_t seed, Observer& observer, Witness& witness, std::uint64_t fewest_machines = 1);

  /// Each ends the process as kill -9 would, if it runs, and starts it again after `downtime`.
  void restart_server(Duration downtime);
  void restart_agent(Machine& machine, Duration downtime);
  /// Adds a server that keeps a warm copy of the state, as on etcd.
  void add_follower();
  /// The longest follower leads, and a new one takes its place. The old leader does not notice for `unaware_for`, in
  /// which it keeps its agents and can write nothing.
  void fail_over(Duration unaware_for);
  /// Kills the agent, the engine and every container.
  void power_cycle(Machine& machine, Duration downtime);

  /// Sends a request. `on_answer` gets the status, unless the server dies first.
  void request(HttpRequest request, std::function<void(int)> on_answer = nullptr);
  void request_as_tenant(HttpRequest request);
  /// Null while the server is down.
  const State* state() const { return process_ && process_->server ? &process_->cluster.state() : nullptr; }
  const Kinds& kinds() const { return process_->cluster.kinds(); }
  std::int64_t revision() const { return process_ ? process_->cluster.revision() : 0; }

  SimulatedLoop loop;
  Random random;
  MemoryStore store;
  std::deque<Machine> machines;
  Hook hook;
  /// Given the body of each Notifier's message that the hook takes.
  std::function<void(const std::string&)> on_notice;
  /// For the servers that start from now on.
  CommitSource* commits = nullptr;
  /// A hook of the tenant's was called with a guard that would have let it reach the server's loopback.
  bool tenant_could_reach_loopback = false;
  /// Why the server last failed to start.
  std::string boot_error;

 private:
  /// One server's view of the store, which takes its writes only in its own term.
  class FencedStore final : public Store {
   public:
    explicit FencedStore(World& world) : world_(world) {}

    Task<Result<Snapshot>> load() override { return world_.store.load(); }
    Task<Result<Snapshot>> load_changes() override;
    Task<Result<>> commit(std::int64_t revision, std::vector<Write> writes) override;
    Task<Result<>> confirm() override;
    void take_lead() { term_ = ++world_.term_; }

   private:
    World& world_;
    std::int64_t term_ = 0;
    /// As of the last `load_changes`.
    std::optional<NameMap<std::string>> seen_;
    std::int64_t seen_commits_ = 0;
  };

  struct ServerProcess {
    explicit ServerProcess(World& world);

    FencedStore store;
    Cluster cluster;
    std::optional<Server> server;
    Scope tasks;
  };

  Task<> boot(ServerProcess& process, Duration delay);
  Task<> boot(Machine& machine, Duration delay);
  static Task<> linger(std::unique_ptr<ServerProcess> deposed, Duration length);
  Task<Result<StreamPtr>> dial(Machine& machine);
  Task<Result<std::string>> answer_as_hook(std::string body);
  Task<Result<std::string>> answer_question(std::string body) const;
  Task<Result<std::string>> take_notice(std::string body) const;

  Observer& observer_;
  Witness& witness_;
  std::unique_ptr<ServerProcess> process_;
  std::deque<std::unique_ptr<ServerProcess>> followers_;
  std::int64_t term_ = 0;
  Scope boots_;
};

}  // namespace drover::sim
