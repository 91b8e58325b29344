#pragma once

#include <memory>

#include "agent/prober.hpp"

namespace drover {

/// What a replica's status says besides its phase.
struct StatusReason {
  ReplicaReason reason = ReplicaReason::none;
  std::string message;
};

/// Keeps one container of a replica running, from what the engine says of it now: it makes it, starts it, restarts it
/// in place with back-off as its restart policy says, and judges whether it is ready.
class ContainerWorker {
 public:
  enum class Role : std::uint8_t { network, init, main };

  class Owner {
   public:
    virtual ~Owner() = default;
    /// Look at the replica again soon.
    virtual void poke() = 0;
    /// Shows a remark at once, in the middle of a long step.
    virtual void announce(StatusReason remark) = 0;
    virtual Task<> until_terminated() = 0;
  };

  /// What one look at a replica needs and learns.
  struct Round {
    const AssignmentContext& context;
    Owner& owner;
    /// The last look failed.
    bool is_retry = false;
    /// Set once the network's holder runs.
    const ContainerFacts* network = nullptr;
    /// An uptime.
    std::optional<Duration> look_again;
    bool made_container = false;
    /// What to call it if the round ends in an error.
    ReplicaReason failure = ReplicaReason::start_failed;

    void look_again_in(Duration delay);
    /// Gives the paths that it declares as VOLUME.
    Task<Result<Strings>> obtain_image(const Container& container);
    /// Makes the networks that the engine is to have for it, and waits for its place in the cluster's.
    Task<Result<>> prepare_networks() const;
  };

  /// `index` is among the template's containers of that role.
  ContainerWorker(Role role, std::size_t index, ContainerStatus last)
      : role_(role), index_(index), status_(std::move(last)) {}

  Role role() const { return role_; }
  const ContainerStatus& status() const { return status_; }
  const std::optional<ContainerFacts>& facts() const { return facts_; }
  bool has_succeeded() const { return facts_ && facts_->state == RunState::exited && facts_->exit_code == 0; }
  /// Whether it has been started since the sandbox last was, and in that sandbox.
  bool has_run_in(const ContainerFacts& sandbox) const;
  /// For one that is to run only once: nothing until it has.
  std::optional<Result<>> end_of_run() const;
  /// Whether it has come as far as another container of the replica waits for.
  bool has_reached(DependencyCondition milestone) const;
  /// Null for the network's holder.
  const Container* spec(const AssignmentContext& context) const;
  Duration stop_timeout(const AssignmentContext& context) const;
  /// Why it is not ready, if there is something to say.
  std::optional<StatusReason> remark() const;

  Task<Result<>> observe(const AssignmentContext& context);
  /// Acts on what was last observed.
  Task<Result<>> tend(Round& round);
  /// Stops it if it has failed its checks, or if its sandbox has been made anew.
  Task<Result<>> put_down_if_unfit(Round& round);
  /// For an init container that has succeeded: has `tend` run it again, and not call that a restart.
  Task<Result<>> prepare_rerun(const AssignmentContext& context);
  /// Stops it so that `tend` starts it again at once, and does not call that a restart.
  Task<Result<>> rest(const AssignmentContext& context);
  /// Runs its `preStop` hooks if it is running, and then stops it, all within its timeout.
  Task<Result<>> stop(const AssignmentContext& context) const;
  void stop_probing() { prober_.reset(); }

 private:
  struct Troubles {
    std::string last_exit;
    std::string unready;
    std::string put_down_for;
  };

  std::string fault(const AssignmentContext& context) const;
  bool has_run() const { return facts_ ? facts_->state == RunState::exited : status_.started != Time(); }
  std::string way_of_ending() const;
  void divide_log(const ContainerFacts& facts, Time now);
  /// After an exit: whether it is to be restarted. False too while it is too early to say.
  Task<Result<bool>> decide_restart(Round& round);
  void note_exit(const AssignmentContext& context);
  /// For a container with no checks. Gives why it is not ready yet, or nothing.
  std::string watch_ports(Round& round, const ContainerFacts& facts, Duration age);
  void judge(Round& round);
  Task<Result<json::object>> prepare(Round& round) const;
  Task<Result<>> launch(Round& round);

  Role role_;
  bool is_at_rest_ = false;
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
  /// When the engine last answered a start.
  Time launched_;
  Boxed<Troubles> troubles_;
};

}  // namespace drover
