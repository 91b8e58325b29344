#include "agent/workers/replica_worker.hpp"

#include "agent/logs/log_keeping.hpp"
#include "agent/volumes/identity_volumes.hpp"
#include "model/needs.hpp"

namespace drover {
namespace {

constexpr Duration first_retry_delay = 500ms;
constexpr Duration longest_retry_delay = 1min;

bool asks_own_address(const Container& container) {
  return std::ranges::any_of(container.env, [](const EnvVar& variable) {
    return variable.from && variable.from->field && variable.from->field->field == OwnField::address;
  });
}

std::vector<ContainerWorker> container_workers_for(const AssignmentContext& context, const ReplicaStatus& last) {
  const Template& replica_template = context.replica_template();
  std::vector<ContainerWorker> workers;
  const auto add = [&](ContainerWorker::Role role, std::size_t index, std::string_view name) {
    ContainerStatus status{std::string(name)};
    for (const ContainerStatus& known : last.containers) {
      if (known.name == name) status = known;
    }
    if (const std::int64_t* exit_code = lookup(context.assignment.ended, name)) {
      status.has_ended = true;
      status.exit_code = *exit_code;
    }
    workers.emplace_back(role, index, std::move(status));
  };
  // A lone container is its own sandbox, which halves the cost of the usual replica. But the runtime empties
  // a volume in memory whenever nothing running has it mounted, and without routing it chooses an address only at a
  // start.
  if (replica_template.all_containers().size() > 1 ||
      std::ranges::any_of(replica_template.volumes, &TemplateVolume::is_in_memory) ||
      (!context.assignment.address && asks_own_address(replica_template.containers.front()))) {
    add(ContainerWorker::Role::sandbox, 0, sandbox_part);
  }
  for (std::size_t i = 0; i < replica_template.init_containers.size(); ++i)
    add(ContainerWorker::Role::init, i, replica_template.init_containers[i].name);
  for (std::size_t i = 0; i < replica_template.containers.size(); ++i)
    add(ContainerWorker::Role::main, i, replica_template.containers[i].name);
  return workers;
}

Task<> keep_failure(Task<Result<>> task, Result<>& outcome) {
  if (Result<> done = co_await task; !done) outcome = std::move(done);
}

}  // namespace

ReplicaWorker::ReplicaWorker(AssignmentContext context, const ReplicaStatus& last)
    : context_(std::move(context)), scope_(context_.host.loop) {
  if (context_.assignment.manual) {
    manual_ = std::make_unique<ManualContainerWorker>(last);
  } else if (context_.bundle) {
    workers_ = container_workers_for(context_, last);
  }
  request_sync();
}

void ReplicaWorker::reassign(wire::Assignment assignment, std::shared_ptr<const wire::Bundle> bundle) {
  context_.assignment.terminate = context_.assignment.terminate || assignment.terminate;
  context_.assignment.stop_timeout = assignment.stop_timeout;
  context_.assignment.kept_volumes = std::move(assignment.kept_volumes);
  context_.assignment.gpus = std::move(assignment.gpus);
  context_.assignment.rest = assignment.rest;
  context_.assignment.address = assignment.address;
  context_.assignment.starts = assignment.starts;
  context_.assignment.memory_cap = assignment.memory_cap;
  context_.assignment.host_paths = std::move(assignment.host_paths);
  context_.assignment.manual = std::move(assignment.manual);
  // The server may have changed the status that it shows, and waits to hear ours.
  owes_report_ = true;
  context_.bundle = std::move(bundle);
  terminated_.notify();
  // What the replica lacked may have come.
  retry_now();
}

void ReplicaWorker::note_runtime_away(std::string_view cause) {
  if (has_report() && status_.phase != Phase::stopped) publish(status_.out_of_sight(cause));
}

void ReplicaWorker::retry_now() {
  failures_ = 0;
  retry_at_ = {};
  request_sync();
}

void ReplicaWorker::disown() {
  is_disowned_ = true;
  if (is_torn_down_) return context_.host.on_report_changed(uid());
  context_.assignment.terminate = true;
  terminated_.notify();
  retry_now();
}

void ReplicaWorker::request_sync() {
  is_sync_requested_ = true;
  if (!std::exchange(is_sync_loop_running_, true)) scope_.spawn(sync_loop());
}

std::uint32_t ReplicaWorker::refresh() {
  owes_report_ = true;
  retry_now();
  return sync_count_ + (is_syncing_ ? 2 : 1);
}

void ReplicaWorker::compare(std::optional<std::int64_t> running) {
  if (manual_) {
    const std::optional<ContainerFacts>& known = manual_->facts();
    const bool is_as_known =
        known ? running == (known->state == RunState::running ? 1 : 0) && known->health == Health::unchecked : !running;
    if (!is_as_known || is_ending()) request_sync();
    return;
  }
  const auto is_running = [](const ContainerWorker& worker) { return worker.status().running; };
  const auto has_health = [](const ContainerWorker& worker) {
    return worker.facts() && worker.facts()->health != Health::unchecked;
  };
  if (context_.assignment.terminate || std::ranges::count_if(workers_, is_running) != running.value_or(0) ||
      std::ranges::any_of(workers_, has_health))
    request_sync();
}

wire::ReplicaReport ReplicaWorker::report() const {
  wire::ReplicaReport report{context_.assignment.uid, context_.assignment.ns, context_.assignment.name, status_,
                             image_volumes_.or_default()};
  if (is_torn_down_ || (context_.assignment.run && !is_ending())) report.traces = traces_;
  return report;
}

Result<ContainerFacts> ReplicaWorker::container(std::string_view name) const {
  if (const std::optional<ContainerFacts> facts = manual_ ? manual_->facts() : std::nullopt) return *facts;
  for (const ContainerWorker& worker : workers_) {
    if (const std::optional<ContainerFacts>& facts = worker.facts(); facts && worker.status().name == name)
      return *facts;
  }
  return fail(Code::conflict, "the container {} has not been made{}{}", name, status_.message.empty() ? " yet" : ": ",
              status_.message);
}

std::string ReplicaWorker::last_id_of(std::string_view name) const {
  for (const ContainerStatus& container : present_status().containers) {
    if (manual_ || container.name == name) return container.id;
  }
  return "";
}

std::vector<ContainerFacts> ReplicaWorker::running_containers() const {
  std::vector<ContainerFacts> running;
  const auto add = [&](const std::optional<ContainerFacts>& facts) {
    if (facts && facts->state == RunState::running) running.push_back(*facts);
  };
  if (manual_) add(manual_->facts());
  for (const ContainerWorker& worker : workers_) add(worker.facts());
  return running;
}

MeasuredReplica ReplicaWorker::to_measure() const {
  if (context_.assignment.gpus.empty() || !context_.bundle) return {running_containers()};
  return {running_containers(), context_.assignment.gpus,
          gpu_share_of(needs_of(context_.replica_template()).resources[gpu_resource])};
}

std::optional<Result<>> ReplicaWorker::end_of_run() const {
  bool has_all_ended = static_cast<bool>(context_.assignment.run);
  for (const ContainerWorker& worker : workers_) {
    if (!context_.assignment.run || worker.role() == ContainerWorker::Role::sandbox) continue;
    std::optional<Result<>> end = worker.end_of_run();
    if (end && !*end) return end;
    has_all_ended &= end.has_value();
  }
  return has_all_ended ? std::optional(Result<>()) : std::nullopt;
}

bool ReplicaWorker::has_ended() const {
  return !workers_.empty() && std::ranges::all_of(workers_, [](const ContainerWorker& worker) {
    return worker.role() != ContainerWorker::Role::main || worker.status().has_ended;
  });
}

const Dependency* ReplicaWorker::unmet_dependency_of(const ContainerWorker& worker,
                                                     const AssignmentContext& context) const {
  if (worker.role() != ContainerWorker::Role::main || worker.facts() || worker.status().has_ended) return nullptr;
  for (const Dependency& dependency : worker.spec(context)->dependencies) {
    const auto is_met = [&](const ContainerWorker& other) {
      return other.status().name == dependency.name &&
             (other.has_reached(dependency.condition) || (context.assignment.run && other.has_succeeded()));
    };
    if (std::ranges::none_of(workers_, is_met)) return &dependency;
  }
  return nullptr;
}

ReplicaStatus ReplicaWorker::present_status() const {
  if (manual_) return manual_->status();
  ReplicaStatus status{.phase = Phase::running, .ready = true, .starts = context_.assignment.starts};
  for (const ContainerWorker& worker : workers_) {
    const ContainerStatus& container = worker.status();
    if (const std::optional<ContainerFacts>& facts = worker.facts(); facts && status.address.empty())
      status.address = facts->address;
    if (worker.role() != ContainerWorker::Role::sandbox) status.containers.push_back(container);
    if (context_.assignment.run && worker.role() == ContainerWorker::Role::main && worker.end_of_run()) continue;
    if (container.has_ended && !container.has_failed()) continue;
    if (worker.role() != ContainerWorker::Role::init && !container.running && !container.has_ended)
      status.phase = Phase::starting;
    if (worker.role() != ContainerWorker::Role::init && !container.ready) status.ready = false;
    if (std::optional<StatusReason> status_reason = worker.status_reason();
        status_reason && (status.reason == ReplicaReason::none || status_reason->reason == ReplicaReason::crash_loop ||
                          status_reason->reason == ReplicaReason::exited)) {
      status.reason = status_reason->reason;
      status.message = std::move(status_reason->message);
    }
  }
  if (has_ended()) {
    status.phase = status.has_failed_container() ? Phase::failed : Phase::succeeded;
    status.ready = false;
  }
  if (const std::optional<Result<>> end = end_of_run()) {
    status.phase = *end ? Phase::succeeded : Phase::failed;
    status.ready = false;
    status.reason = *end ? ReplicaReason::none : ReplicaReason::exited;
    status.message = *end ? "" : end->error().message;
  }
  return status;
}

void ReplicaWorker::publish(ReplicaStatus status) {
  // The replica may have other addresses, in networks that only its runtime has.
  if (context_.assignment.address && !status.address.empty()) status.address = context_.assignment.address.text();
  if (same(status, status_)) return;
  status_ = std::move(status);
  context_.host.on_report_changed(uid());
}

Task<Result<>> ReplicaWorker::stop_in_order(
    const AssignmentContext& context, std::function<Task<Result<>>(ContainerWorker&, const AssignmentContext&)> stop) {
  std::vector<ContainerWorker*> left;
  for (ContainerWorker& worker : workers_) {
    if (worker.role() != ContainerWorker::Role::sandbox) left.push_back(&worker);
  }
  Result<> outcome;
  // A template's dependencies never form a circle, so each pass stops at least one.
  while (!left.empty() && outcome) {
    std::set<std::string_view> needed;
    for (const ContainerWorker* worker : left) {
      for (const Dependency& dependency : worker->spec(context)->dependencies) needed.insert(dependency.name);
    }
    const auto is_free = [&](const ContainerWorker* worker) { return !needed.contains(worker->status().name); };
    std::vector<Task<>> stops;
    for (ContainerWorker* worker : left) {
      if (is_free(worker)) stops.push_back(keep_failure(stop(*worker, context), outcome));
    }
    std::erase_if(left, is_free);
    co_await all_of(std::move(stops));
  }
  co_return outcome;
}

Task<Result<>> ReplicaWorker::rest(const AssignmentContext& context) {
  CO_TRY(co_await stop_in_order(context, &ContainerWorker::rest));
  if (workers_.front().role() == ContainerWorker::Role::sandbox) co_return co_await workers_.front().rest(context);
  co_return {};
}

Task<Result<>> ReplicaWorker::sync_main_containers(ContainerWorker::SyncPass& pass) {
  std::set<const ContainerWorker*> synced;
  // Syncing one container may be all that another waits for.
  for (bool has_progressed = true; std::exchange(has_progressed, false);) {
    for (ContainerWorker& worker : workers_) {
      if (worker.role() != ContainerWorker::Role::main || unmet_dependency_of(worker, pass.context) != nullptr ||
          !synced.insert(&worker).second)
        continue;
      CO_TRY(co_await worker.sync(pass));
      has_progressed = true;
    }
  }
  co_return {};
}

Task<Result<bool>> ReplicaWorker::initialize(ContainerWorker::SyncPass& pass, const ContainerFacts& sandbox) {
  const auto has_begun = [&](const ContainerWorker& worker) {
    return worker.role() == ContainerWorker::Role::main && worker.has_run_in(sandbox);
  };
  if (pass.context.replica_template().init_containers.empty() || std::ranges::any_of(workers_, has_begun))
    co_return true;
  // What is left of the last sandbox must not run beside the init containers.
  for (ContainerWorker& worker : workers_) {
    if (worker.role() != ContainerWorker::Role::sandbox && worker.status().running)
      CO_TRY(co_await worker.kill_if_unfit(pass));
  }
  // Stopping a container has ended the run of a Job's replica, which is not started twice.
  if (end_of_run()) co_return false;
  for (ContainerWorker& worker : workers_) {
    if (worker.role() != ContainerWorker::Role::init) continue;
    if (worker.has_succeeded() && !worker.has_run_in(sandbox)) CO_TRY(co_await worker.prepare_rerun(pass.context));
    if (!worker.has_succeeded()) CO_TRY(co_await worker.sync(pass));
    if (!worker.has_succeeded()) co_return false;
  }
  co_return true;
}

Task<Result<>> ReplicaWorker::bring_up(ContainerWorker::SyncPass& pass) {
  if (manual_) co_return co_await manual_->sync(pass);
  if (pass.context.assignment.rest) {
    CO_TRY(co_await rest(pass.context));
    // A Job's replica rests for good.
    co_return pass.context.assignment.run ? co_await find_traces() : Result<>();
  }
  for (ContainerWorker& worker : workers_) CO_TRY(co_await worker.observe(pass.context));
  if (end_of_run()) co_return {};
  if (has_ended()) co_return co_await rest(pass.context);
  if (ContainerWorker& sandbox_worker = workers_.front(); sandbox_worker.role() == ContainerWorker::Role::sandbox) {
    CO_TRY(co_await sandbox_worker.sync(pass));
    const std::optional<ContainerFacts>& sandbox = sandbox_worker.facts();
    if (!sandbox || !sandbox_worker.status().running) co_return {};
    pass.sandbox = &*sandbox;
    CO_TRY_LET(is_initialized, co_await initialize(pass, *pass.sandbox));
    if (!is_initialized) co_return {};
  }
  CO_TRY(co_await sync_main_containers(pass));
  // The sandbox must let go of the host ports before the server hears that they are free.
  if (has_ended()) co_return co_await rest(pass.context);
  co_return {};
}

Task<Result<>> ReplicaWorker::tear_down() {
  Runtime& runtime = context_.host.runtime;
  for (ContainerWorker& worker : workers_) worker.stop_probing();
  CO_TRY_LET(listed, co_await runtime.list(context_.replica_labels()));
  traces_.ensure().had_containers |= !listed.empty();
  NameMap<Duration> timeouts;
  for (const ContainerFacts& container : listed) timeouts[container.id] = context_.assignment.stop_timeout;

  for (const ContainerWorker& worker : workers_) {
    if (!worker.status().id.empty()) timeouts[worker.status().id] = worker.stop_timeout(context_);
  }
  const auto has_own_way_to_stop = [](const Container& container) {
    return !container.pre_stop.empty() || !container.dependencies.empty();
  };
  // A copy, since a new bundle may come while the hooks run.
  if (const AssignmentContext context = context_;
      !workers_.empty() && std::ranges::any_of(context.replica_template().containers, has_own_way_to_stop))
    CO_TRY(co_await stop_in_order(context, &ContainerWorker::stop));
  // The network stays up for as long as anything may be finishing its work over it.
  CO_TRY_LET(sandbox, co_await runtime.inspect(context_.engine_name(sandbox_part)));
  Result<> stopped;
  std::vector<Task<>> stops;
  for (const auto& [id, timeout] : timeouts) {
    if (!sandbox || id != sandbox->id) stops.push_back(keep_failure(runtime.stop(id, timeout), stopped));
  }
  co_await all_of(std::move(stops));
  CO_TRY(stopped);

  Semaphore::Turn turn(context_.host.change_slots);
  co_await turn.wait();
  for (const auto& [id, timeout] : timeouts) CO_TRY(co_await keep_log_and_remove(context_, id));
  CO_TRY(context_.host.volumes.release_mounts(uid()));
  CO_TRY_LET(scratch, co_await context_.host.volumes.list_volumes(context_.replica_labels()));
  for (const VolumeFacts& volume : scratch) CO_TRY(co_await context_.host.volumes.remove_volume(volume.name));
  co_return co_await find_traces();
}

Task<Result<>> ReplicaWorker::find_traces() {
  const std::shared_ptr<const wire::Bundle> bundle = context_.bundle;
  if (!bundle || bundle->volumes.empty()) {
    traces_.ensure();
    co_return {};
  }
  CO_TRY_LET(present, co_await context_.host.volumes.list_volumes({}));
  Strings& found = traces_.ensure().volumes = {};
  for (const auto& [name, spec] : bundle->volumes) {
    if (std::ranges::count(present, spec.engine_name, &VolumeFacts::name) > 0) found.push_back(spec.engine_name);
  }
  co_return {};
}

Task<> ReplicaWorker::until_terminated() {
  while (!context_.assignment.terminate) co_await terminated_.wait();
}

void ReplicaWorker::announce(StatusReason status_reason) {
  ReplicaStatus status = present_status();
  status.reason = status_reason.reason;
  status.message = std::move(status_reason.message);
  publish(std::move(status));
}

Task<Result<>> ReplicaWorker::refresh_image_volumes() {
  CO_TRY_LET(found, co_await find_identity_volumes(context_));
  knows_image_volumes_ = true;
  if (found == image_volumes_.or_default()) co_return {};
  image_volumes_.emplace(std::move(found));
  context_.host.on_report_changed(uid());
  co_return {};
}

void ReplicaWorker::note_failure(ReplicaReason reason, const Error& error) {
  retry_at_ = context_.host.loop.uptime() + back_off(first_retry_delay, failures_++, longest_retry_delay);
  // A runtime that cannot be asked says nothing of its containers.
  if (error.code == Code::unavailable) return;
  // The first conflict is most likely with a call of our own, from before a restart, that is still under way.
  if (error.code == Code::conflict && failures_ == 1) return;
  ReplicaStatus status = present_status();
  status.phase = context_.assignment.terminate ? Phase::stopping : Phase::failed;
  status.ready = false;
  status.reason = reason;
  status.message = error.message;
  publish(std::move(status));
}

Task<> ReplicaWorker::sync() {
  // A copy, so that a new bundle does not change what this sync is in the middle of.
  const AssignmentContext context = context_;
  const bool ends = context.assignment.terminate;
  ContainerWorker::SyncPass pass{context, *this, status_.phase == Phase::failed};
  Result<> outcome = co_await (ends ? tear_down() : bring_up(pass));
  // No report may say Running or Stopped without its volumes, or the server could move the replica away from its data.
  if (pass.made_container || ends) knows_image_volumes_ = false;
  if (context.bundle && !manual_ && !knows_image_volumes_) {
    if (Result<> refreshed = co_await refresh_image_volumes(); !refreshed) outcome = std::move(refreshed);
  }
  // A program most often dies of a GPU's fault before the agent has heard of that. The server must hear of the fault
  // first, or it would hold the failure against the Job.
  if (!ends && !context.assignment.gpus.empty() && context.host.check_gpus && status_.phase != Phase::failed &&
      (!outcome || present_status().phase == Phase::failed))
    co_await context.host.check_gpus();
  if (ends != context_.assignment.terminate || context.assignment.rest != context_.assignment.rest ||
      context.assignment.starts != context_.assignment.starts)
    co_return;

  if (outcome) {
    failures_ = 0;
    is_torn_down_ = ends;
    ReplicaStatus status = ends ? ReplicaStatus{Phase::stopped} : present_status();
    if (context.assignment.rest) status.phase = Phase::stopped;
    publish(std::move(status));
  } else {
    note_failure(ends ? ReplicaReason::stop_failed : pass.failure, outcome.error());
    pass.resync_at = retry_at_;
  }
  timer_.reset();
  if (pass.resync_at)
    timer_ = std::make_unique<Loop::Timer>(context.host.loop, *pass.resync_at - context.host.loop.uptime(),
                                           [this] { request_sync(); });
}

Task<> ReplicaWorker::sync_loop() {
  while (std::exchange(is_sync_requested_, false) && context_.host.loop.uptime() >= retry_at_) {
    const bool reports = std::exchange(owes_report_, false);
    is_syncing_ = true;
    co_await sync();
    is_syncing_ = false;
    ++sync_count_;
    if (reports) context_.host.on_report_changed(uid());
    context_.host.synced.notify();
  }
  is_sync_loop_running_ = false;
  if (can_be_forgotten()) context_.host.on_report_changed(uid());
}

}  // namespace drover
