#pragma once

#include "agent/keeper.hpp"

namespace drover {

/// Looks after a container from `docker run`. It makes that once and starts it once for each order, and otherwise only
/// watches: the engine keeps the restart policy, and Docker's clients do the rest.
class ManualKeeper {
 public:
  explicit ManualKeeper(const ReplicaStatus& last);

  Task<Result<>> tend(Keeper::Round& round);
  ReplicaStatus status() const;
  const std::optional<ContainerFacts>& facts() const { return facts_; }

 private:
  Task<Result<>> observe(const Errand& errand);
  Task<Result<>> create(Keeper::Round& round);
  Task<Result<>> start(const Errand& errand, const Start& order);
  /// After a reboot, the engine's restart policy fails on confined host paths until they are mounted again.
  Task<Result<>> resume_after_reboot(const Errand& errand);

  ContainerStatus container_{manual_container};
  std::optional<ContainerFacts> facts_;
  std::int64_t starts_;
  /// The engine's warnings when it was made, and then why the last start failed.
  std::optional<Remark> remark_;
};

}  // namespace drover
