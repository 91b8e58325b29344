#pragma once

#include <memory>

#include "agent/probes/prober.hpp"

namespace drover {

/// What a replica's status says besides its phase.
struct StatusReason {
  ReplicaReason reason = ReplicaReason::none;
  std::string message;
};

/// Keeps one container of a replica running, from what the runtime says of it now: it makes it, starts it, restarts it
/// in place with back-off as its restart policy says, and decides whether it is ready.
class ContainerWorker {
 public:
  enum class Role : std::uint8_t { sandbox, init, main };

  class Owner {
   public:
    virtual ~Owner() = default;
    /// Has the replica synced again soon.
    virtual void request_sync() = 0;
    /// Reports a reason at once, in the middle of a long step.
    virtual void announce(StatusReason status_reason) = 0;
    virtual Task<> until_terminated() = 0;
  };

  /// What one sync of a replica needs and learns.
  struct SyncPass {
    const AssignmentContext& context;
    Owner& owner;
    /// The last sync failed.
    bool is_retry = false;
    /// Set once the replica's sandbox runs. Null for a container that is its own.
    const ContainerFacts* sandbox = nullptr;
    /// The uptime at which the next sync is due, even without an event.
    std::optional<Duration> resync_at;
    bool made_container = false;
    /// The reason to report if the sync ends in an error.
    ReplicaReason failure = ReplicaReason::start_failed;

    void resync_in(Duration delay);
    /// Fails too if the runtime cannot run the container, or `runAsNonRoot` forbids the image's user.
    Task<Result<ImageConfig>> obtain_image(const Container& container);
    /// Creates the replica's networks in the runtime, and waits for its place in the cluster's network.
    Task<Result<>> prepare_networks() const;
  };

  /// `index` is among the template's containers of that role.
  ContainerWorker(Role role, std::size_t index, ContainerStatus last)
      : role_(role), index_(index), status_(std::move(last)) {}

  Role role() const { return role_; }
  const ContainerStatus& status() const { return status_; }
  const std::optional<ContainerFacts>& facts() const { return facts_; }
  bool has_succeeded() const { return facts_ && facts_->state == RunState::exited && facts_->exit_code == 0; }
  /// Whether the container has been started in the present run of this sandbox.
  bool has_run_in(const ContainerFacts& sandbox) const;
  /// The outcome of a container that is to run only once. Nothing until it has exited.
  std::optional<Result<>> end_of_run() const;
  /// Whether the container has come as far as another container of the replica waits for.
  bool has_reached(DependencyCondition milestone) const;
  /// Null for the sandbox.
  const Container* spec(const AssignmentContext& context) const;
  Duration stop_timeout(const AssignmentContext& context) const;
  /// Why the container is not ready, if there is something to say.
  std::optional<StatusReason> status_reason() const;

  Task<Result<>> observe(const AssignmentContext& context);
  /// Acts on what was last observed.
  Task<Result<>> sync(SyncPass& pass);
  /// Stops the container if it has failed its checks, or if its sandbox has been made anew.
  Task<Result<>> kill_if_unfit(SyncPass& pass);
  /// For an init container that has succeeded: has `sync` run it again, and not call that a restart.
  Task<Result<>> prepare_rerun(const AssignmentContext& context);
  /// Stops the container so that `sync` starts it again at once, and does not call that a restart.
  Task<Result<>> rest(const AssignmentContext& context);
  /// Runs its `preStop` hooks if it is running, and then stops it, all within its timeout.
  Task<Result<>> stop(const AssignmentContext& context) const;
  void stop_probing() { prober_.reset(); }

 private:
  struct Troubles {
    std::string last_exit;
    std::string unready;
    std::string kill_reason;
  };

  std::string fault(const AssignmentContext& context) const;
  bool has_run() const { return facts_ ? facts_->state == RunState::exited : status_.started != Time(); }
  std::string describe_exit() const;
  void note_log_boundary(const ContainerFacts& facts, Time now);
  /// After an exit: whether the container is to be restarted. False too while it is too early to say.
  Task<Result<bool>> decide_restart(SyncPass& pass);
  /// For a Job that checkpoints, whose container may answer anybody's signal by exiting 0 with its work unfinished.
  Task<Result<>> check_exit_is_own(const AssignmentContext& context, ContainerFacts exited);
  void note_exit(const AssignmentContext& context);
  /// For a container with no checks. Gives the reason that it is not ready yet, or nothing.
  std::string watch_ports(SyncPass& pass, const ContainerFacts& facts, Duration age);
  void update_readiness(SyncPass& pass);
  /// Starts the existing container again, or else creates one.
  Task<Result<>> launch(SyncPass& pass);

  Role role_;
  bool is_at_rest_ = false;
  bool has_checked_exit_ = false;
  std::size_t index_;
  ContainerStatus status_;
  std::optional<ContainerFacts> facts_;
  std::unique_ptr<Prober> prober_;
  /// How many runs in a row were short.
  std::int64_t short_runs_ = 0;
  /// Set from an exit until the restart: the uptime at which that is due.
  std::optional<Duration> restart_at_;
  /// When the container was last seen to have exited. Unset while it runs.
  Time seen_exited_;
  /// When the runtime last answered a start.
  Time launched_;
  Boxed<Troubles> troubles_;
};

}  // namespace drover
