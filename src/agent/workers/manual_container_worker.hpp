#pragma once

#include "agent/workers/container_worker.hpp"

namespace drover {

/// Looks after a container from `docker run`. It makes that once and starts it once for each order, and otherwise only
/// watches: the runtime keeps the restart policy, and Docker's clients do the rest.
class ManualContainerWorker {
 public:
  explicit ManualContainerWorker(const ReplicaStatus& last);

  Task<Result<>> sync(ContainerWorker::SyncPass& pass);
  ReplicaStatus status() const;
  const std::optional<ContainerFacts>& facts() const { return facts_; }

 private:
  Task<Result<>> observe(const AssignmentContext& context);
  Task<Result<>> create(ContainerWorker::SyncPass& pass);
  Task<Result<>> start(const AssignmentContext& context, const Start& order);
  /// After a reboot, the runtime's restart policy fails on confined host paths until they are mounted again.
  Task<Result<>> resume_after_reboot(const AssignmentContext& context);

  ContainerStatus container_{manual_container};
  std::optional<ContainerFacts> facts_;
  std::int64_t starts_;
  /// The runtime's warnings when the container was made, and then why the last start failed.
  std::optional<StatusReason> status_reason_;
};

}  // namespace drover
