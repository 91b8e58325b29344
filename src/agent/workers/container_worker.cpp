#include "agent/workers/container_worker.hpp"

#include "agent/logs/log_keeping.hpp"
#include "agent/probes/listening.hpp"
#include "agent/runtime/volume_copier.hpp"
#include "agent/volumes/host_paths.hpp"
#include "agent/volumes/mounts.hpp"
#include "agent/volumes/sub_paths.hpp"
#include "agent/volumes/uploads.hpp"
#include "agent/volumes/user_account.hpp"
#include "agent/workers/container_specs.hpp"
#include "base/log.hpp"

namespace drover {
namespace {

/// After a run this long, a container is restarted at once.
constexpr Duration good_run = 10s;
constexpr Duration first_restart_delay = 100ms;
constexpr Duration longest_restart_delay = 1min;
constexpr std::int64_t short_runs_in_crash_loop = 4;
/// A host that shuts down may signal its containers a moment before its agent and its runtime. So an exit is taken for
/// the container's own only if both are still there this much later.
constexpr Duration exit_confirmation_delay = 1s;
/// What a container is given after SIGTERM even if its `preStop` hooks have used up its timeout, as in Kubernetes.
constexpr Duration least_time_after_hooks = 2s;

Result<> check_not_root(const Container& container, const ImageConfig& image) {
  const std::string& own = container.docker.options().user;
  const std::string& user = own.empty() ? image.user : own;
  // A name could stand for 0.
  if (parse_integer(split(user, ':').front()) > 0) return {};
  return fail(Code::invalid, "the container {} has runAsNonRoot, and its user is {}; give a number other than 0",
              container.name, user.empty() ? "root" : quote(user));
}

bool needs_preparing(const AssignmentContext& context, const Container& container) {
  return context.assignment.run &&
         (container.tty || container.stdin_open || !context.replica_template().upload_names().empty());
}

/// Gives a Job's container, which has been made and has never run, its uploaded files and its terminal.
Task<Result<>> prepare_first_start(ContainerWorker::SyncPass& pass, const Container& container, std::string id) {
  const AssignmentContext& context = pass.context;
  CO_TRY(co_await unless(pass.owner.until_terminated(), {Code::failed, "it is no longer wanted"},
                         unpack_uploads(context, container, id)));
  if ((!container.tty && !container.stdin_open) || !context.host.runtime.capabilities().runs_processes) co_return {};
  co_return co_await context.host.terminals.open(std::move(id), container.tty);
}

/// Runs `creation` once a slot is free. A restart takes no slot, so that it never queues behind a large scale-up.
Task<Result<>> create_and_start(ContainerWorker::SyncPass& pass, Task<Result<Created>> creation) {
  Host& host = pass.context.host;
  Semaphore::Turn turn(host.change_slots);
  co_await turn.wait();
  pass.made_container = true;
  CO_TRY_LET(made, co_await creation);
  co_return co_await host.runtime.start(made.id);
}

/// The slot is held only for the creation, since an Upload can take long to arrive.
Task<Result<>> create_prepare_and_start(ContainerWorker::SyncPass& pass, const Container& container,
                                        ContainerSpec spec) {
  Host& host = pass.context.host;
  std::optional<Semaphore::Turn> turn(std::in_place, host.change_slots);
  co_await turn->wait();
  pass.made_container = true;
  CO_TRY_LET(made, co_await host.runtime.create_container(std::move(spec)));
  turn.reset();
  CO_TRY(co_await prepare_first_start(pass, container, made.id));
  co_return co_await host.runtime.start(made.id);
}

Task<Result<>> launch_sandbox(ContainerWorker::SyncPass& pass) {
  const AssignmentContext& context = pass.context;
  CO_TRY_LET(mounts, co_await prepare_sandbox_mounts(context));
  SandboxSpec spec = sandbox_spec(context, std::move(mounts));
  CO_TRY(co_await pass.prepare_networks());
  CO_TRY(context.join_network(spec));
  co_return co_await create_and_start(pass, context.host.runtime.create_sandbox(std::move(spec)));
}

Task<Result<>> launch_container(ContainerWorker::SyncPass& pass, const Container& container) {
  const AssignmentContext& context = pass.context;
  CO_TRY_LET(image, co_await pass.obtain_image(container));
  CO_TRY_LET(mounts, co_await prepare_mounts(context, container, std::move(image.volumes)));
  CO_TRY_LET(spec, container_spec(context, container, std::move(mounts), pass.sandbox));
  CO_TRY(co_await confine_host_paths(context, container, spec));
  CO_TRY(co_await add_user_account(context, spec));
  CO_TRY(co_await pass.prepare_networks());
  CO_TRY(context.join_network(spec));
  if (needs_preparing(context, container))
    co_return co_await create_prepare_and_start(pass, container, std::move(spec));
  co_return co_await create_and_start(pass, context.host.runtime.create_container(std::move(spec)));
}

}  // namespace

void ContainerWorker::SyncPass::resync_in(Duration delay) {
  const Duration moment = context.host.loop.uptime() + delay;
  resync_at = std::min(resync_at.value_or(moment), moment);
}

Task<Result<ImageConfig>> ContainerWorker::SyncPass::obtain_image(const Container& container) {
  // The node may have changed its runtime since the replica was placed.
  if (const RuntimeCapabilities& runtime = context.host.runtime.capabilities();
      std::ranges::count(runtime.lacks, DockerFeature::engine_fields) > 0) {
    if (const std::string field = engine_field_in(container.docker); !field.empty())
      co_return fail(Code::invalid, "the container {} has docker.{}, which {} cannot honour", container.name, field,
                     runtime.name);
  }
  const auto show_progress = [&](const std::string& progress) {
    // The failure stays in view until a retry gets somewhere.
    if (is_retry && progress.empty()) return;
    owner.announce({ReplicaReason::pulling,
                    fmt::format("pulling {}{}{}", container.image, progress.empty() ? "" : ": ", progress)});
  };
  // To Docker's clients the cluster is one engine, so an image that any node has is there.
  const auto first = context.assignment.manual ? ImageManager::Source::other_node : ImageManager::Source::registry;
  // A pull can take long, and is the one step that is safe to leave half done.
  Result<ImageConfig> image =
      co_await context.host.images.obtain(container, *context.bundle, first, show_progress, owner.until_terminated());
  if (image && container.is_never_root && !context.replica_template().run_as) CO_TRY(check_not_root(container, *image));
  if (image) co_return image;
  failure = ReplicaReason::pull_failed;
  co_return while_doing("cannot pull " + container.image, image.error());
}

Task<Result<>> ContainerWorker::SyncPass::prepare_networks() const {
  Host& host = context.host;
  for (const wire::NetworkOrders& named : context.bundle->networks) {
    if (!context.assignment.address || !named.spec.spans_nodes())
      CO_TRY(co_await host.runtime.networks().create_network(named, host.node_labels()));
  }
  if (host.network == nullptr) co_return {};
  co_return co_await unless(owner.until_terminated(), {Code::failed, "it is no longer wanted"},
                            host.network->prepare(context));
}

const Container* ContainerWorker::spec(const AssignmentContext& context) const {
  if (role_ == Role::sandbox) return nullptr;
  return &(role_ == Role::init ? context.replica_template().init_containers : context.replica_template().containers)
              .at(index_);
}

Duration ContainerWorker::stop_timeout(const AssignmentContext& context) const {
  const Container* container = spec(context);
  const Duration usual = context.assignment.stop_timeout;
  return container == nullptr ? usual : container->docker.options().stop_timeout.value_or(usual);
}

std::optional<StatusReason> ContainerWorker::status_reason() const {
  if (status_.ready || (role_ == Role::init && has_succeeded())) return std::nullopt;
  const auto about = [this](std::string_view words) { return fmt::format("the container {} {}", status_.name, words); };
  const Troubles& troubles = troubles_.or_default();
  if (status_.has_failed())
    return StatusReason{ReplicaReason::exited, about(describe_exit() + ", and is not restarted")};
  if (short_runs_ >= short_runs_in_crash_loop)
    return StatusReason{ReplicaReason::crash_loop, about("keeps ending; last it " + troubles.last_exit)};
  if (restart_at_) return StatusReason{ReplicaReason::restarting, about(troubles.last_exit)};
  if (role_ == Role::init && status_.running) return StatusReason{ReplicaReason::initializing, about("is running")};
  if (status_.running && !troubles.unready.empty())
    return StatusReason{ReplicaReason::not_ready, about("is not ready: " + troubles.unready)};
  return std::nullopt;
}

Task<Result<>> ContainerWorker::check_exit_is_own(const AssignmentContext& context, ContainerFacts exited) {
  if (has_checked_exit_ || is_at_rest_ || role_ != Role::main || exited.exit_code != 0) co_return {};
  const Duration age = context.host.loop.now() - exited.finished;
  if (age >= 0ms && age < exit_confirmation_delay) co_await sleep(exit_confirmation_delay - age);
  CO_TRY_LET(was_stopped, co_await context.host.runtime.was_stopped(std::move(exited)));
  if (was_stopped) troubles_.ensure().kill_reason = "it got a signal from its engine or its host";
  has_checked_exit_ = true;
  co_return {};
}

Task<Result<>> ContainerWorker::observe(const AssignmentContext& context) {
  const std::string name = context.engine_name(status_.name);
  const VolumeCopier* copier = context.host.volumes.copier();
  const auto is_frozen_for_copy = [&] { return copier != nullptr && copier->has_frozen(status_.id); };
  const bool was_frozen_for_copy = is_frozen_for_copy();
  CO_TRY_LET(found, co_await context.host.runtime.inspect(name));
  // A standby's pause is too short to take the replica out of traffic for.
  if (found && found->state == RunState::busy && (was_frozen_for_copy || is_frozen_for_copy()))
    found->state = RunState::running;
  if (found && found->uid != context.assignment.uid)
    co_return fail(Code::conflict, "the name {} is taken by a container that is not this replica's", name);
  if (found && found->state == RunState::exited && !context.assignment.run_orders.or_default().stop_signal.empty())
    CO_TRY(co_await check_exit_is_own(context, *found));
  facts_ = std::move(found);
  if (!facts_ && !status_.id.empty()) {
    CO_TRY_LET(renamed, co_await context.host.runtime.inspect(status_.id));
    facts_ = std::move(renamed);
  }
  // The uid is not needed again, and a copy for each container would add up.
  if (facts_) std::string().swap(facts_->uid);
  const bool runs = facts_ && facts_->state == RunState::running;
  // What was known of one run says nothing of the next.
  if (!runs || facts_->started != status_.started) {
    status_.ready = false;
    prober_.reset();
  }
  status_.running = runs;
  if (runs) status_.has_ended = false;
  if (!facts_) co_return {};
  note_log_boundary(*facts_, context.host.loop.now());
  status_.id = facts_->id;
  status_.started = facts_->started;
  if (facts_->state == RunState::exited) status_.exit_code = facts_->exit_code;
  if (runs && restart_at_) {
    restart_at_.reset();
    ++status_.restarts;
  }
  co_return {};
}

void ContainerWorker::note_log_boundary(const ContainerFacts& facts, Time now) {
  if (facts.id != status_.id) {
    status_.log_start = status_.previous_log_start = seen_exited_ = {};
  } else if (facts.started != status_.started && status_.started != Time()) {
    // The runtime notes a start only after the first lines may have been written, and an exit before the last ones
    // are. A moment at which the container was seen to have exited lies safely between two runs.
    const Time seen = std::exchange(seen_exited_, {});
    status_.previous_log_start = std::exchange(status_.log_start, seen == Time() ? facts.started : seen + 1ms);
  }
  if (facts.state == RunState::exited) seen_exited_ = now;
}

std::string ContainerWorker::describe_exit() const {
  if (const std::string& cause = troubles_.or_default().kill_reason; !cause.empty())
    return "was stopped because " + cause;
  if (!facts_)
    return status_.has_ended ? fmt::format("exited with code {}", status_.exit_code.value_or(0)) : "was removed";
  return facts_->out_of_memory ? "ran out of memory" : fmt::format("exited with code {}", facts_->exit_code);
}

std::optional<Result<>> ContainerWorker::end_of_run() const {
  if (!has_run()) return std::nullopt;
  if (status_.exit_code == 0 && troubles_.or_default().kill_reason.empty()) return Result<>();
  return fail(Code::failed, "the container {} {}", status_.name, describe_exit());
}

bool ContainerWorker::has_run_in(const ContainerFacts& sandbox) const {
  return facts_ && facts_->sandbox_id == sandbox.id && facts_->started >= sandbox.started;
}

bool ContainerWorker::has_reached(DependencyCondition milestone) const {
  if (milestone == DependencyCondition::started) return status_.started != Time();
  return (status_.has_ended && !status_.has_failed()) || (milestone == DependencyCondition::ready && status_.ready);
}

Task<Result<bool>> ContainerWorker::decide_restart(SyncPass& pass) {
  const Container* container = spec(pass.context);
  if (container == nullptr || !facts_ || !troubles_.or_default().kill_reason.empty()) co_return true;
  const ContainerFacts exited = *facts_;
  const bool policy_restarts = container->restarts_after(exited.exit_code, status_.retries);
  if (policy_restarts && !container->max_restarts) co_return true;

  Host& host = pass.context.host;
  if (const Duration age = host.loop.now() - exited.finished; age >= 0ms && age < exit_confirmation_delay) {
    pass.resync_in(exit_confirmation_delay - age);
    co_return false;
  }
  CO_TRY_LET(was_stopped, co_await host.runtime.was_stopped(exited));
  if (was_stopped) co_return true;
  if (policy_restarts) ++status_.retries;
  status_.has_ended = !policy_restarts;
  co_return policy_restarts;
}

void ContainerWorker::note_exit(const AssignmentContext& context) {
  troubles_.ensure().last_exit = describe_exit();
  troubles_->kill_reason.clear();
  const Time ended = facts_ && facts_->finished > status_.started ? facts_->finished : context.host.loop.now();
  if (ended - status_.started >= good_run && role_ != Role::init) short_runs_ = 0;
  const Duration delay = short_runs_ == 0 ? 0ms : back_off(first_restart_delay, short_runs_ - 1, longest_restart_delay);
  restart_at_ = context.host.loop.uptime() + delay;
  ++short_runs_;
}

std::string ContainerWorker::fault(const AssignmentContext& context) const {
  if (prober_ && !prober_->fatal().empty()) return prober_->fatal();
  const bool heeds_health_check = role_ == Role::main && !context.assignment.run && !spec(context)->liveness &&
                                  spec(context)->restarts_when_unhealthy;
  return heeds_health_check && facts_ && facts_->health == Health::unhealthy ? "its health check failed" : "";
}

Task<Result<>> ContainerWorker::kill_if_unfit(SyncPass& pass) {
  const AssignmentContext& context = pass.context;
  if (!facts_ || status_.has_ended) co_return {};
  const ContainerFacts facts = *facts_;
  // A container is bound to its sandbox by id, and to one run of that.
  const bool sandbox_is_gone = pass.sandbox != nullptr && facts.sandbox_id != pass.sandbox->id;
  const bool network_is_gone = sandbox_is_gone || (pass.sandbox != nullptr && facts.started < pass.sandbox->started);
  if (status_.running) {
    const std::string cause = network_is_gone ? "its network was made anew" : fault(context);
    if (cause.empty()) co_return {};
    troubles_.ensure().kill_reason = cause;
    status_.ready = false;
    pass.owner.announce(
        {ReplicaReason::restarting, fmt::format("the container {} is being stopped because {}", status_.name, cause)});
    CO_TRY(co_await stop(context));
  } else if (!sandbox_is_gone) {
    co_return {};
  }
  if (sandbox_is_gone) CO_TRY(co_await keep_log_and_remove(context, facts.id));
  co_return co_await observe(context);
}

Task<Result<>> ContainerWorker::prepare_rerun(const AssignmentContext& context) {
  // A new container, since its program may expect the files of its image as they were.
  if (facts_) CO_TRY(co_await keep_log_and_remove(context, facts_->id));
  facts_.reset();
  status_ = {.name = status_.name, .restarts = status_.restarts};
  restart_at_.reset();
  short_runs_ = 0;
  co_return {};
}

Task<Result<>> ContainerWorker::launch(SyncPass& pass) {
  Host& host = pass.context.host;
  if (facts_) {
    // After a reboot the names may be a moment in coming. If they never do, the container is still better off running.
    if (host.network != nullptr) (void)co_await host.network->prepare(pass.context);
    const std::string id = status_.id;
    if (const Container* container = spec(pass.context)) {
      CO_TRY(co_await restore_sub_paths(pass.context, *container, id));
      CO_TRY(co_await restore_host_paths(pass.context, *container, id));
      if (!has_run() && needs_preparing(pass.context, *container))
        CO_TRY(co_await prepare_first_start(pass, *container, id));
    }
    Result<> started = co_await host.start_again(id);
    if (started || !has_run() || started.error().code != Code::expired) co_return started;
    CO_TRY(co_await keep_log_and_remove(pass.context, id));
    facts_.reset();
  }
  // A spec depends on the node's GPUs. The agent syncs again once it knows them.
  if (!host.knows_runtime) co_return fail(Code::unavailable, "the engine has not described itself yet");
  CO_TRY(co_await check_kept_volumes(pass.context));
  if (const Container* container = spec(pass.context)) co_return co_await launch_container(pass, *container);
  co_return co_await launch_sandbox(pass);
}

std::string ContainerWorker::watch_ports(SyncPass& pass, const ContainerFacts& facts, Duration age) {
  constexpr Duration longest_wait = 2min;
  constexpr Duration shortest_pause = 250ms;
  const std::optional<std::vector<std::int64_t>>& awaited = pass.context.assignment.awaited_ports;
  if (!awaited) return "";
  std::optional<std::vector<std::int64_t>> ports = listening_ports_of(facts);
  if (!ports) return "";
  status_.listening = std::move(*ports);
  // A program opens its ports early, so an older one is looked at ever more seldom.
  pass.resync_in(std::max(shortest_pause, age / 8));
  // A new release may have moved a port, so as many ports will do as well as the same ones.
  if (status_.ready || status_.listening.size() >= awaited->size() || age >= longest_wait) return "";
  std::vector<std::int64_t> missing;
  std::ranges::set_difference(*awaited, status_.listening, std::back_inserter(missing));
  return fmt::format("it does not listen on port {} yet, as the other replicas do", missing.front());
}

void ContainerWorker::update_readiness(SyncPass& pass) {
  if (!status_.running || !facts_ || role_ == Role::init) return;
  Host& host = pass.context.host;
  const Container* container = spec(pass.context);
  const bool is_awaited =
      !status_.ready && host.network != nullptr && host.network->is_awaited(pass.context.assignment.uid);
  if (container != nullptr && !prober_ &&
      (container->readiness || container->liveness || container->startup || !container->post_start.empty())) {
    const Prober::Target target{facts_->id, pass.sandbox == nullptr ? *facts_ : *pass.sandbox, facts_->started,
                                status_.ready, is_awaited};
    prober_ = std::make_unique<Prober>(host, *container, target, [&owner = pass.owner] { owner.request_sync(); });
  }
  const bool is_probed = container != nullptr && container->readiness;
  const bool is_checked =
      is_probed || container == nullptr || container->startup || facts_->health != Health::unchecked;
  const Duration age = host.loop.now() - facts_->started;
  // A newer Docker Engine dates a start from before it sets the container up, which can take longer than settling does.
  const Duration run_time = host.loop.now() - std::max(facts_->started, launched_);
  // Settling protects the replicas that one would replace. One that is awaited has none.
  const bool is_settling =
      !is_checked && !is_awaited && !status_.ready && run_time >= 0ms && run_time < host.settings.settle_time;
  if (is_settling) pass.resync_in(host.settings.settle_time - run_time);

  std::string unready = prober_ ? prober_->unready() : "";
  if (!is_probed && facts_->health != Health::unchecked && facts_->health != Health::healthy)
    unready = "its health check has not passed";
  if (!is_checked && facts_) unready = watch_ports(pass, *facts_, age);
  if (unready != troubles_.or_default().unready) troubles_.ensure().unready = unready;
  // A container that has been crashing must outlast that before it is trusted again.
  const bool is_on_trial = short_runs_ >= short_runs_in_crash_loop && age >= 0ms && age < good_run;
  if (is_on_trial) pass.resync_in(good_run - age);
  if (age >= good_run) short_runs_ = 0;
  status_.ready = unready.empty() && !is_settling && !is_on_trial;
}

Task<Result<>> ContainerWorker::stop(const AssignmentContext& context) const {
  if (status_.id.empty()) co_return {};
  Host& host = context.host;
  Duration timeout = stop_timeout(context);
  if (const Container* container = spec(context);
      container != nullptr && !container->pre_stop.empty() && timeout > 0s) {
    CO_TRY_LET(own, co_await host.runtime.inspect(status_.id));
    CO_TRY_LET(sandbox, co_await host.runtime.inspect(context.engine_name(sandbox_part)));
    if (own && own->state == RunState::running) {
      const Duration deadline = host.loop.uptime() + timeout;
      const Result<> outcome = co_await with_timeout(
          timeout, run_hooks(host.runtime, *container, container->pre_stop, own->id, sandbox.value_or(*own)));
      if (!outcome)
        log::warning("the preStop hook of {} failed: {}", context.engine_name(status_.name), outcome.error().message);
      timeout = std::max(deadline - host.loop.uptime(), least_time_after_hooks);
    }
  }
  co_return co_await host.runtime.stop(status_.id, timeout);
}

Task<Result<>> ContainerWorker::rest(const AssignmentContext& context) {
  prober_.reset();
  restart_at_.reset();
  short_runs_ = 0;
  is_at_rest_ = true;
  CO_TRY(co_await observe(context));
  if (!facts_ || facts_->state == RunState::exited || facts_->state == RunState::created) co_return {};
  CO_TRY(co_await stop(context));
  co_return co_await observe(context);
}

Task<Result<>> ContainerWorker::sync(SyncPass& pass) {
  const AssignmentContext& context = pass.context;
  CO_TRY(co_await kill_if_unfit(pass));
  if (facts_ && (facts_->state == RunState::busy || facts_->state == RunState::removing)) {
    pass.resync_in(1s);
  } else if (!status_.running) {
    if (has_run() && context.assignment.run && role_ != Role::sandbox) co_return {};
    if (status_.has_ended) co_return {};
    if (has_run() && !restart_at_ && !is_at_rest_) {
      CO_TRY_LET(restarts, co_await decide_restart(pass));
      if (!restarts) co_return {};
      note_exit(context);
    }
    if (const Duration wait = restart_at_.value_or(0ms) - context.host.loop.uptime(); restart_at_ && wait > 0ms) {
      pass.resync_in(wait);
      co_return {};
    }
    if (!facts_ && context.must_wait_for_leftovers()) {
      pass.resync_in(100ms);
      co_return {};
    }
    CO_TRY(co_await launch(pass));
    launched_ = context.host.loop.now();
    is_at_rest_ = false;
    if (std::exchange(restart_at_, std::nullopt)) ++status_.restarts;
    CO_TRY(co_await observe(context));
    // The container has exited already, which the next sync deals with.
    if (!status_.running) pass.resync_in(0ms);
  }
  update_readiness(pass);
  co_return {};
}

}  // namespace drover
