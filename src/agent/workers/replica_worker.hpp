#pragma once

#include "agent/metrics/usage.hpp"
#include "agent/workers/container_worker.hpp"
#include "agent/workers/manual_container_worker.hpp"

namespace drover {

/// Makes one replica's containers match its assignment. Each sync starts from what the runtime says, so a lost event or
/// a restart of the agent costs time and nothing else. Between syncs it runs no task.
class ReplicaWorker final : public ContainerWorker::Owner {
 public:
  ReplicaWorker(AssignmentContext context, const ReplicaStatus& last);

  const std::string& uid() const { return context_.assignment.uid; }
  bool is_ending() const { return context_.assignment.terminate; }

  void reassign(wire::Assignment assignment, std::shared_ptr<const wire::Bundle> bundle);
  /// The server no longer knows this replica, so all that it has here goes.
  void disown();
  void request_sync() override;
  /// The runtime does not answer. The containers may well run on, but nobody can say that they are ready.
  void note_runtime_away(std::string_view cause);
  /// The runtime is back, so whatever failed is worth trying at once.
  void retry_now();
  /// Syncs again unless this many running containers is what the worker expects. Nothing if the runtime has none at
  /// all.
  void compare(std::optional<std::int64_t> running);
  /// Asks for a sync and a report, whatever is found. Gives the value that `sync_count` will then have.
  std::uint32_t refresh();
  std::uint32_t sync_count() const { return sync_count_; }

  wire::ReplicaReport report() const;
  bool has_report() const { return status_.phase != Phase::pending && !is_disowned_; }
  bool is_left_over() const { return is_disowned_ && !is_torn_down_; }
  bool can_be_forgotten() const { return is_disowned_ && is_torn_down_ && !is_sync_loop_running_; }
  /// What the runtime last said of a container, or an error for a person if it has not been made.
  Result<ContainerFacts> container(std::string_view name) const;
  /// Also of a container that was made before the agent started. Empty if there is none.
  std::string last_id_of(std::string_view name) const;
  /// The sandbox comes first.
  std::vector<ContainerFacts> running_containers() const;
  MeasuredReplica to_measure() const;

 private:
  Task<> sync_loop();
  Task<> sync();
  Task<Result<>> bring_up(ContainerWorker::SyncPass& pass);
  /// Runs the init containers, one after another, in each run of the sandbox. Gives whether all have succeeded.
  Task<Result<bool>> initialize(ContainerWorker::SyncPass& pass, const ContainerFacts& sandbox);
  /// Syncs each of the main containers, but for those that have yet to be made and wait for another.
  Task<Result<>> sync_main_containers(ContainerWorker::SyncPass& pass);
  /// The first of its `dependsOn` that keeps a container from being made, or null.
  const Dependency* unmet_dependency_of(const ContainerWorker& worker, const AssignmentContext& context) const;
  /// Applies `stop` to each container but the sandbox, after those that depend on it.
  Task<Result<>> stop_in_order(const AssignmentContext& context,
                               std::function<Task<Result<>>(ContainerWorker&, const AssignmentContext&)> stop);
  Task<Result<>> tear_down();
  /// Notes which of its Volumes the runtime has, once nothing of the replica can make one any more.
  Task<Result<>> find_traces();
  Task<Result<>> rest(const AssignmentContext& context);
  Task<Result<>> refresh_image_volumes();
  Task<> until_terminated() override;
  void announce(StatusReason status_reason) override;
  void note_failure(ReplicaReason reason, const Error& error);
  ReplicaStatus present_status() const;
  /// For a replica of a Job: nothing until one container has failed, or all have exited 0.
  std::optional<Result<>> end_of_run() const;
  /// Whether the restart policies have left all of its main containers stopped.
  bool has_ended() const;
  void publish(ReplicaStatus status);

  AssignmentContext context_;

  std::vector<ContainerWorker> workers_;
  std::unique_ptr<ManualContainerWorker> manual_;
  ReplicaStatus status_;
  Boxed<NameMap<std::string>> image_volumes_;
  /// Set from the start of its removal, or once a Job's replica rests.
  Boxed<wire::Traces> traces_;
  bool knows_image_volumes_ = false;
  bool is_disowned_ = false;
  bool is_sync_requested_ = false;
  bool is_sync_loop_running_ = false;
  bool is_torn_down_ = false;
  bool owes_report_ = false;
  bool is_syncing_ = false;
  std::int32_t failures_ = 0;
  std::uint32_t sync_count_ = 0;
  /// After a failure, the uptime before which syncs are put off.
  Duration retry_at_{};
  Signal terminated_;
  std::unique_ptr<Loop::Timer> timer_;
  Scope scope_;
};

}  // namespace drover
