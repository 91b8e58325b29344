#pragma once

#include "agent/container_worker.hpp"

namespace drover {

/// Looks after a container from `docker run`. It makes that once and starts it once for each order, and otherwise only
/// watches: the engine keeps the restart policy, and Docker's clients do the rest.
class ManualContainerWorker {
 public:
  explicit ManualContainerWorker(const ReplicaStatus& last);

  Task<Result<>> tend(ContainerWorker::Round& round);
  ReplicaStatus status() const;
  const std::optional<ContainerFacts>& facts() const { return facts_; }

 private:
  Task<Result<>> observe(const AssignmentContext& context);
  Task<Result<>> create(ContainerWorker::Round& round);
  Task<Result<>> start(const AssignmentContext& context, const Start& order);
  /// After a reboot, the engine's restart policy fails on confined host paths until they are mounted again.
  Task<Result<>> resume_after_reboot(const AssignmentContext& context);

  ContainerStatus container_{manual_container};
  std::optional<ContainerFacts> facts_;
  std::int64_t starts_;
  /// The engine's warnings when it was made, and then why the last start failed.
  std::optional<StatusReason> remark_;
};

}  // namespace drover
