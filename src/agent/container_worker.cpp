#include "agent/container_worker.hpp"

#include "agent/container_limits.hpp"
#include "agent/create_body.hpp"
#include "agent/host_paths.hpp"
#include "agent/interface_sysctls.hpp"
#include "agent/listening.hpp"
#include "agent/log_keeping.hpp"
#include "agent/mounts.hpp"
#include "agent/sub_paths.hpp"
#include "base/log.hpp"

namespace drover {
namespace {

/// After a run this long, a container is restarted at once.
constexpr Duration good_run = 10s;
constexpr Duration first_restart_delay = 100ms;
constexpr Duration longest_restart_delay = 1min;
constexpr std::int64_t short_runs_in_crash_loop = 4;
/// A host that shuts down may signal its containers a moment before its agent and its engine. So an exit is taken for
/// the container's own only if both are still there this much later.
constexpr Duration exit_confirmation_delay = 1s;
/// What a container is given after SIGTERM even if its `preStop` hooks have used up its timeout, as in Kubernetes.
constexpr Duration least_time_after_hooks = 2s;

Task<Result<>> check_not_root(Engine& engine, const Container& container, const std::string& image) {
  std::string user = Peek(container.docker.fields())["User"].text();
  if (user.empty()) {
    CO_TRY_LET(of_image, co_await engine.image_user(image));
    user = std::move(of_image);
  }
  // A name could stand for 0.
  if (parse_integer(split(user, ':').front()) > 0) co_return {};
  co_return fail(Code::invalid, "the container {} has runAsNonRoot, and its user is {}; give a number other than 0",
                 container.name, user.empty() ? "root" : quote(user));
}

}  // namespace

void ContainerWorker::Round::look_again_in(Duration delay) {
  const Duration moment = context.host.loop.uptime() + delay;
  look_again = std::min(look_again.value_or(moment), moment);
}

Task<Result<Strings>> ContainerWorker::Round::obtain_image(const Container& container) {
  const auto show_progress = [&](const std::string& progress) {
    // The failure stays in view until a retry gets somewhere.
    if (is_retry && progress.empty()) return;
    owner.announce({ReplicaReason::pulling,
                    fmt::format("pulling {}{}{}", container.image, progress.empty() ? "" : ": ", progress)});
  };
  // To Docker's clients the cluster is one engine, so an image that any node has is there.
  const auto first = context.assignment.manual ? Images::Source::other_node : Images::Source::registry;
  // A pull can take long, and is the one step that is safe to leave half done.
  Result<Strings> paths =
      co_await context.host.images.obtain(container, *context.bundle, first, show_progress, owner.until_terminated());
  if (paths && container.is_never_root)
    CO_TRY(co_await check_not_root(context.host.engine, container, image_to_run(container, *context.bundle)));
  if (paths) co_return paths;
  failure = ReplicaReason::pull_failed;
  co_return while_doing("cannot pull " + container.image, paths.error());
}

Task<Result<>> ContainerWorker::Round::prepare_networks() const {
  Host& host = context.host;
  for (const wire::NetworkOrders& named : context.bundle->networks) {
    if (!context.assignment.address || !named.spec.spans_nodes())
      CO_TRY(co_await host.engine.create_network(named, host.marks()));
  }
  if (host.network == nullptr) co_return {};
  co_return co_await unless(owner.until_terminated(), {Code::failed, "it is no longer wanted"},
                            host.network->prepare(context));
}

const Container* ContainerWorker::spec(const AssignmentContext& context) const {
  if (role_ == Role::network) return nullptr;
  return &(role_ == Role::init ? context.recipe().init_containers : context.recipe().containers).at(index_);
}

Duration ContainerWorker::stop_timeout(const AssignmentContext& context) const {
  const Peek own = role_ == Role::network ? Peek() : Peek(spec(context)->docker.fields())["StopTimeout"];
  if (!own.exists()) return context.assignment.stop_timeout;
  // To the engine a negative one means for ever.
  constexpr std::int64_t seconds_a_year = 365 * 86400;
  return std::chrono::seconds(own.integer() < 0 ? seconds_a_year : std::min(own.integer(), seconds_a_year));
}

std::optional<StatusReason> ContainerWorker::remark() const {
  if (status_.ready || (role_ == Role::init && has_succeeded())) return std::nullopt;
  const auto about = [this](std::string_view words) { return fmt::format("the container {} {}", status_.name, words); };
  const Troubles& troubles = troubles_.or_default();
  if (status_.has_failed())
    return StatusReason{ReplicaReason::exited, about(way_of_ending() + ", and is not restarted")};
  if (short_runs_ >= short_runs_in_crash_loop)
    return StatusReason{ReplicaReason::crash_loop, about("keeps ending; last it " + troubles.last_exit)};
  if (restart_at_) return StatusReason{ReplicaReason::restarting, about(troubles.last_exit)};
  if (role_ == Role::init && status_.running) return StatusReason{ReplicaReason::initializing, about("is running")};
  if (status_.running && !troubles.unready.empty())
    return StatusReason{ReplicaReason::not_ready, about("is not ready: " + troubles.unready)};
  return std::nullopt;
}

Task<Result<>> ContainerWorker::observe(const AssignmentContext& context) {
  const std::string name = context.engine_name(status_.name);
  CO_TRY_LET(found, co_await context.host.engine.inspect(name));
  if (found && found->uid != context.assignment.uid)
    co_return fail(Code::conflict, "the name {} is taken by a container that is not this replica's", name);
  facts_ = std::move(found);
  if (!facts_ && !status_.id.empty()) {
    CO_TRY_LET(renamed, co_await context.host.engine.inspect(status_.id));
    facts_ = std::move(renamed);
  }
  // It has served, and there is one for each container.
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
  divide_log(*facts_, context.host.loop.now());
  status_.id = facts_->id;
  status_.started = facts_->started;
  if (facts_->state == RunState::exited) status_.exit_code = facts_->exit_code;
  if (runs && restart_at_) {
    restart_at_.reset();
    ++status_.restarts;
  }
  co_return {};
}

void ContainerWorker::divide_log(const ContainerFacts& facts, Time now) {
  if (facts.id != status_.id) {
    status_.log_start = status_.previous_log_start = seen_exited_ = {};
  } else if (facts.started != status_.started && status_.started != Time()) {
    // The engine notes a start only after the first lines may have been written, and an exit before the last ones
    // are. A moment at which the container was seen to have exited lies safely between two runs.
    const Time seen = std::exchange(seen_exited_, {});
    status_.previous_log_start = std::exchange(status_.log_start, seen == Time() ? facts.started : seen + 1ms);
  }
  if (facts.state == RunState::exited) seen_exited_ = now;
}

std::string ContainerWorker::way_of_ending() const {
  if (const std::string& cause = troubles_.or_default().put_down_for; !cause.empty())
    return "was stopped because " + cause;
  if (!facts_)
    return status_.has_ended ? fmt::format("exited with code {}", status_.exit_code.value_or(0)) : "was removed";
  return facts_->out_of_memory ? "ran out of memory" : fmt::format("exited with code {}", facts_->exit_code);
}

std::optional<Result<>> ContainerWorker::end_of_run() const {
  if (!has_run()) return std::nullopt;
  if (status_.exit_code == 0 && troubles_.or_default().put_down_for.empty()) return Result<>();
  return fail(Code::failed, "the container {} {}", status_.name, way_of_ending());
}

bool ContainerWorker::has_run_in(const ContainerFacts& sandbox) const {
  return facts_ && facts_->network_mode == "container:" + sandbox.id && facts_->started >= sandbox.started;
}

bool ContainerWorker::has_reached(DependencyCondition milestone) const {
  if (milestone == DependencyCondition::started) return status_.started != Time();
  return (status_.has_ended && !status_.has_failed()) || (milestone == DependencyCondition::ready && status_.ready);
}

Task<Result<bool>> ContainerWorker::decide_restart(Round& round) {
  const Container* container = spec(round.context);
  if (container == nullptr || !facts_ || !troubles_.or_default().put_down_for.empty()) co_return true;
  const ContainerFacts exited = *facts_;
  const bool policy_restarts = container->restarts_after(exited.exit_code, status_.retries);
  if (policy_restarts && !container->max_restarts) co_return true;

  Host& host = round.context.host;
  if (const Duration age = host.loop.now() - exited.finished; age >= 0ms && age < exit_confirmation_delay) {
    round.look_again_in(exit_confirmation_delay - age);
    co_return false;
  }
  CO_TRY_LET(was_stopped, co_await host.engine.was_stopped(exited));
  if (was_stopped) co_return true;
  if (policy_restarts) ++status_.retries;
  status_.has_ended = !policy_restarts;
  co_return policy_restarts;
}

void ContainerWorker::note_exit(const AssignmentContext& context) {
  troubles_.ensure().last_exit = way_of_ending();
  troubles_->put_down_for.clear();
  const Time ended = facts_ && facts_->finished > status_.started ? facts_->finished : context.host.loop.now();
  if (ended - status_.started >= good_run && role_ != Role::init) short_runs_ = 0;
  const Duration delay = short_runs_ == 0 ? 0ms : back_off(first_restart_delay, short_runs_ - 1, longest_restart_delay);
  restart_at_ = context.host.loop.uptime() + delay;
  ++short_runs_;
}

std::string ContainerWorker::fault(const AssignmentContext& context) const {
  if (prober_ && !prober_->fatal().empty()) return prober_->fatal();
  const bool heeds_engine = role_ == Role::main && !context.assignment.run && !spec(context)->liveness &&
                            spec(context)->restarts_when_unhealthy;
  return heeds_engine && facts_ && facts_->health == Health::unhealthy ? "its health check failed" : "";
}

Task<Result<>> ContainerWorker::put_down_if_unfit(Round& round) {
  const AssignmentContext& context = round.context;
  if (!facts_ || status_.has_ended) co_return {};
  const ContainerFacts facts = *facts_;
  // The engine ties a container to its network's holder by id, and to one run of that.
  const bool holder_is_gone = round.network != nullptr && facts.network_mode != "container:" + round.network->id;
  const bool network_is_gone = holder_is_gone || (round.network != nullptr && facts.started < round.network->started);
  if (status_.running) {
    const std::string cause = network_is_gone ? "its network was made anew" : fault(context);
    if (cause.empty()) co_return {};
    troubles_.ensure().put_down_for = cause;
    status_.ready = false;
    round.owner.announce(
        {ReplicaReason::restarting, fmt::format("the container {} is being stopped because {}", status_.name, cause)});
    CO_TRY(co_await stop(context));
  } else if (!holder_is_gone) {
    co_return {};
  }
  if (holder_is_gone) CO_TRY(co_await keep_log_and_remove(context, facts.id));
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

Task<Result<json::object>> ContainerWorker::prepare(Round& round) const {
  const AssignmentContext& context = round.context;
  const Container* container = spec(context);
  if (container == nullptr) {
    CO_TRY_LET(image, co_await context.host.images.obtain_pause());
    CO_TRY_LET(mounts, co_await prepare_holder_mounts(context));
    co_return network_holder_body(context, image, std::move(mounts));
  }
  CO_TRY_LET(image_paths, co_await round.obtain_image(*container));
  CO_TRY_LET(mounts, co_await prepare_mounts(context, *container, std::move(image_paths)));
  const ContainerFacts holder = round.network == nullptr ? ContainerFacts() : *round.network;
  CO_TRY_LET(body, container_body(context, *container, std::move(mounts), holder.id, holder.address));
  CO_TRY(co_await confine_host_paths(context, *container, body));
  co_return std::move(body);
}

Task<Result<>> ContainerWorker::launch(Round& round) {
  Host& host = round.context.host;
  if (facts_) {
    // After a reboot its names may be a moment in coming. If they never do, it is still better off running.
    if (host.network != nullptr) (void)co_await host.network->prepare(round.context);
    const std::string id = status_.id;
    if (const Container* container = spec(round.context)) {
      CO_TRY(co_await restore_sub_paths(round.context, *container, id));
      CO_TRY(co_await restore_host_paths(round.context, *container, id));
    }
    Result<> started = co_await host.start_again(id);
    if (started || !has_run() || !is_refusal_of_interface_sysctl(started.error().message)) co_return started;
    CO_TRY(co_await keep_log_and_remove(round.context, id));
    facts_.reset();
  }
  // What a container is given depends on that. The agent looks again once it knows.
  if (!host.knows_engine) co_return fail(Code::unavailable, "the engine has not described itself yet");
  CO_TRY(co_await check_kept_volumes(round.context));
  CO_TRY_LET(body, co_await prepare(round));
  CO_TRY(co_await add_default_limits(host, body));
  CO_TRY(co_await round.prepare_networks());
  CO_TRY(round.context.join_network(body));
  // Only here: a restart should not queue behind a large scale-up.
  Semaphore::Turn turn(host.heavy_calls);
  co_await turn.wait();
  round.made_container = true;
  CO_TRY_LET(made, co_await host.engine.create_as_given(round.context.engine_name(status_.name), "", std::move(body)));
  co_return co_await host.engine.start(made.id);
}

std::string ContainerWorker::watch_ports(Round& round, const ContainerFacts& facts, Duration age) {
  constexpr Duration longest_wait = 2min;
  constexpr Duration shortest_pause = 250ms;
  const std::optional<std::vector<std::int64_t>>& awaited = round.context.assignment.awaited_ports;
  if (!awaited) return "";
  std::optional<std::vector<std::int64_t>> ports = listening_ports_of(facts);
  if (!ports) return "";
  status_.listening = std::move(*ports);
  // A program opens its ports early, so an older one is looked at ever more seldom.
  round.look_again_in(std::max(shortest_pause, age / 8));
  // A new release may have moved a port, so as many ports will do as well as the same ones.
  if (status_.ready || status_.listening.size() >= awaited->size() || age >= longest_wait) return "";
  std::vector<std::int64_t> missing;
  std::ranges::set_difference(*awaited, status_.listening, std::back_inserter(missing));
  return fmt::format("it does not listen on port {} yet, as the other replicas do", missing.front());
}

void ContainerWorker::judge(Round& round) {
  if (!status_.running || !facts_ || role_ == Role::init) return;
  Host& host = round.context.host;
  const Container* container = spec(round.context);
  if (container != nullptr && !prober_ &&
      (container->readiness || container->liveness || container->startup || !container->post_start.empty())) {
    const Prober::Target target{facts_->id, round.network == nullptr ? *facts_ : *round.network, facts_->started,
                                status_.ready};
    prober_ = std::make_unique<Prober>(host, *container, target, [&owner = round.owner] { owner.poke(); });
  }
  const bool is_probed = container != nullptr && container->readiness;
  const bool is_checked =
      is_probed || container == nullptr || container->startup || facts_->health != Health::unchecked;
  const Duration age = host.loop.now() - facts_->started;
  // A newer engine dates a start from before it sets the container up, which can take longer than settling does.
  const Duration run_time = host.loop.now() - std::max(facts_->started, launched_);
  const bool is_settling = !is_checked && !status_.ready && run_time >= 0ms && run_time < host.settings.settle_time;
  if (is_settling) round.look_again_in(host.settings.settle_time - run_time);

  std::string unready = prober_ ? prober_->unready() : "";
  if (!is_probed && facts_->health != Health::unchecked && facts_->health != Health::healthy)
    unready = "its health check has not passed";
  if (!is_checked && facts_) unready = watch_ports(round, *facts_, age);
  if (unready != troubles_.or_default().unready) troubles_.ensure().unready = unready;
  // One that has been crashing must outlast that before it is trusted again.
  const bool is_on_trial = short_runs_ >= short_runs_in_crash_loop && age >= 0ms && age < good_run;
  if (is_on_trial) round.look_again_in(good_run - age);
  if (age >= good_run) short_runs_ = 0;
  status_.ready = unready.empty() && !is_settling && !is_on_trial;
}

Task<Result<>> ContainerWorker::stop(const AssignmentContext& context) const {
  if (status_.id.empty()) co_return {};
  Host& host = context.host;
  Duration timeout = stop_timeout(context);
  if (const Container* container = spec(context);
      container != nullptr && !container->pre_stop.empty() && timeout > 0s) {
    CO_TRY_LET(own, co_await host.engine.inspect(status_.id));
    CO_TRY_LET(holder, co_await host.engine.inspect(context.engine_name(network_part)));
    if (own && own->state == RunState::running) {
      const Duration deadline = host.loop.uptime() + timeout;
      const Result<> outcome = co_await with_timeout(
          timeout, run_hooks(host.engine, *container, container->pre_stop, own->id, holder.value_or(*own)));
      if (!outcome)
        log::warning("the preStop hook of {} failed: {}", context.engine_name(status_.name), outcome.error().message);
      timeout = std::max(deadline - host.loop.uptime(), least_time_after_hooks);
    }
  }
  co_return co_await host.engine.stop(status_.id, timeout);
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

Task<Result<>> ContainerWorker::tend(Round& round) {
  const AssignmentContext& context = round.context;
  CO_TRY(co_await put_down_if_unfit(round));
  if (facts_ && (facts_->state == RunState::busy || facts_->state == RunState::removing)) {
    round.look_again_in(1s);
  } else if (!status_.running) {
    if (has_run() && context.assignment.run && role_ != Role::network) co_return {};
    if (status_.has_ended) co_return {};
    if (has_run() && !restart_at_ && !is_at_rest_) {
      CO_TRY_LET(restarts, co_await decide_restart(round));
      if (!restarts) co_return {};
      note_exit(context);
    }
    if (const Duration wait = restart_at_.value_or(0ms) - context.host.loop.uptime(); restart_at_ && wait > 0ms) {
      round.look_again_in(wait);
      co_return {};
    }
    if (!facts_ && context.must_wait_for_leftovers()) {
      round.look_again_in(100ms);
      co_return {};
    }
    CO_TRY(co_await launch(round));
    launched_ = context.host.loop.now();
    is_at_rest_ = false;
    if (std::exchange(restart_at_, std::nullopt)) ++status_.restarts;
    CO_TRY(co_await observe(context));
    // It has ended already, which the next look takes from here.
    if (!status_.running) round.look_again_in(0ms);
  }
  judge(round);
  co_return {};
}

}  // namespace drover
