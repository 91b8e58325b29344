#include "agent/workers/manual_container_worker.hpp"

#include "agent/volumes/host_paths.hpp"
#include "agent/volumes/mounts.hpp"
#include "agent/volumes/user_account.hpp"
#include "agent/workers/container_specs.hpp"

namespace drover {

ManualContainerWorker::ManualContainerWorker(const ReplicaStatus& last) : starts_(last.starts) {
  if (!last.containers.empty()) container_ = last.containers.front();
}

ReplicaStatus ManualContainerWorker::status() const {
  ReplicaStatus status{.phase = Phase::starting, .starts = starts_};
  if (container_.id.empty()) return status;
  status.phase = container_.running ? Phase::running : Phase::stopped;
  status.ready = container_.ready;
  status.containers = {container_};
  if (status_reason_)
    std::tie(status.reason, status.message) = std::tie(status_reason_->reason, status_reason_->message);
  if (!facts_) {
    status.reason = ReplicaReason::removed;
  } else if (container_.running && !container_.ready) {
    status.reason = facts_->state == RunState::busy ? ReplicaReason::restarting : ReplicaReason::not_ready;
    status.message = facts_->state == RunState::busy ? "it is paused, or its engine is restarting it"
                                                     : "its health check has not passed";
  } else if (!container_.running && container_.exit_code && status.message.empty()) {
    status.message = fmt::format("it exited with code {}", *container_.exit_code);
  }
  if (facts_) status.address = facts_->address;
  return status;
}

Task<Result<>> ManualContainerWorker::observe(const AssignmentContext& context) {
  Runtime& runtime = context.host.runtime;
  if (container_.id.empty()) container_.id = context.assignment.manual->id;
  if (container_.id.empty()) {
    // The container may have been made just before the agent restarted.
    CO_TRY_LET(listed, co_await runtime.list(context.replica_labels()));
    if (listed.empty()) co_return {};
    container_.id = listed.front().id;
  }
  CO_TRY_LET(found, co_await runtime.inspect(container_.id));
  facts_ = std::move(found);
  container_.running = facts_ && (facts_->state == RunState::running || facts_->state == RunState::busy);
  container_.ready = facts_ && facts_->state == RunState::running &&
                     (facts_->health == Health::unchecked || facts_->health == Health::healthy);
  if (!facts_) co_return {};
  if (std::exchange(container_.started, facts_->started) != facts_->started) status_reason_.reset();
  container_.restarts = facts_->restarts;
  if (facts_->state != RunState::running && facts_->started != Time()) container_.exit_code = facts_->exit_code;
  co_return {};
}

Task<Result<>> ManualContainerWorker::create(ContainerWorker::SyncPass& pass) {
  const AssignmentContext& context = pass.context;
  Host& host = context.host;
  if (!host.knows_runtime) co_return fail(Code::unavailable, "the engine has not described itself yet");
  CO_TRY(co_await check_kept_volumes(context));
  CO_TRY(co_await pass.obtain_image(context.replica_template().containers.front()));
  CO_TRY(co_await pass.prepare_networks());
  ContainerSpec spec = manual_container_spec(context);
  CO_TRY(co_await confine_host_paths(context, context.replica_template().containers.front(), spec));
  CO_TRY(co_await add_user_account(context, spec));
  CO_TRY(context.join_network(spec));
  for (const auto& [name, volume] : context.bundle->volumes)
    CO_TRY(co_await host.volumes.create_volume(volume, host.node_labels()));

  Semaphore::Turn turn(host.change_slots);
  co_await turn.wait();
  auto created = co_await host.runtime.create_container(std::move(spec));
  if (!created && created.error().code == Code::conflict) pass.failure = ReplicaReason::name_in_use;
  CO_TRY_LET(made, std::move(created));
  container_.id = made.id;
  if (!made.warnings.empty()) status_reason_ = StatusReason{ReplicaReason::none, join(made.warnings, "\n")};
  co_return co_await observe(context);
}

Task<Result<>> ManualContainerWorker::start(const AssignmentContext& context, const Start& order) {
  // If the container has started since the order was given, an earlier run of the agent has carried that out.
  if (facts_ && !container_.running && facts_->started == order.after) {
    const Result<bool> restored =
        co_await restore_host_paths(context, context.replica_template().containers.front(), container_.id);
    Result<> started = restored ? Result<>() : Failure(restored.error());
    if (started) started = co_await context.host.start_again(container_.id);
    if (!started && started.error().code == Code::unavailable) co_return started;
    status_reason_ =
        started ? std::nullopt : std::optional(StatusReason{ReplicaReason::start_failed, started.error().message});
  }
  starts_ = order.number;
  co_return co_await observe(context);
}

Task<Result<>> ManualContainerWorker::resume_after_reboot(const AssignmentContext& context) {
  const Result<bool> is_due =
      co_await restore_host_paths(context, context.replica_template().containers.front(), container_.id);
  Result<> outcome = is_due ? Result<>() : Failure(is_due.error());
  if (is_due.value_or(false)) outcome = co_await context.host.start_again(container_.id);
  if (!outcome && outcome.error().code == Code::unavailable) co_return outcome;
  if (!outcome) status_reason_ = StatusReason{ReplicaReason::start_failed, outcome.error().message};
  co_return is_due.value_or(false) ? co_await observe(context) : Result<>();
}

Task<Result<>> ManualContainerWorker::sync(ContainerWorker::SyncPass& pass) {
  const AssignmentContext& context = pass.context;
  CO_TRY(co_await observe(context));
  if (container_.id.empty()) CO_TRY(co_await create(pass));

  if (const std::optional<Start>& order = context.assignment.manual->start; order && order->number > starts_) {
    if (!context.must_wait_for_leftovers()) co_return co_await start(context, *order);
    pass.resync_in(100ms);
  } else if (context.assignment.rest && container_.running) {
    CO_TRY(co_await context.host.runtime.stop(container_.id, context.assignment.stop_timeout));
    co_return co_await observe(context);
  } else if (!context.assignment.rest && facts_ && facts_->state == RunState::exited) {
    CO_TRY(co_await resume_after_reboot(context));
  }
  // Docker has no event for the end of a pause between restarts that was cut short by a stop.
  if (facts_ && facts_->state == RunState::busy) pass.resync_in(1s);
  co_return {};
}

}  // namespace drover
