#pragma once

#include "agent/keeper.hpp"

namespace drover {

/// Makes one replica's containers match its assignment. Each look starts from what the engine says, so a lost event or
/// a restart of the agent costs time and nothing else. Between looks it runs no task.
class Runner final : public Keeper::Owner {
 public:
  Runner(Errand errand, const ReplicaStatus& last);

  const std::string& uid() const { return errand_.assignment.uid; }
  bool is_ending() const { return errand_.assignment.terminate; }

  void reassign(wire::Assignment assignment, std::shared_ptr<const wire::Bundle> bundle);
  /// The server no longer knows this replica, so all that it has here goes.
  void disown();
  void poke() override;
  /// The engine does not answer. The containers may well run on, but nobody can say that they are ready.
  void lose_sight(std::string_view cause);
  /// The engine is back, so whatever failed is worth trying at once.
  void retry_now();
  /// Look again unless this many running containers is what it expects.
  void compare(std::int64_t running);

  wire::ReplicaReport report() const;
  bool has_report() const { return status_.phase != Phase::pending && !is_disowned_; }
  bool is_left_over() const { return is_disowned_ && status_.phase != Phase::stopped; }
  bool can_be_forgotten() const { return is_disowned_ && status_.phase == Phase::stopped && !is_looking_; }
  /// What the engine last said of a container, or an error for a person if it has not been made.
  Result<ContainerFacts> container(std::string_view name) const;

 private:
  Task<> keep_looking();
  Task<> look();
  Task<Result<>> bring_up(Keeper::Round& round);
  Task<Result<>> tear_down();
  Task<Result<>> refresh_image_volumes();
  Task<> until_terminated() override;
  void announce(Remark remark) override;
  void note_failure(std::string_view reason, const Error& error);
  ReplicaStatus present_status() const;
  void publish(ReplicaStatus status);

  Errand errand_;

  std::vector<Keeper> keepers_;
  ReplicaStatus status_;
  Boxed<NameMap<std::string>> image_volumes_;
  bool knows_image_volumes_ = false;
  bool is_disowned_ = false;
  bool is_poked_ = false;
  bool is_looking_ = false;
  std::int64_t failures_ = 0;
  /// After a failure, the uptime before which pokes are put off.
  Duration retry_at_{};
  Signal terminated_;
  std::unique_ptr<Loop::Timer> timer_;
  Scope scope_;
};

}  // namespace drover
