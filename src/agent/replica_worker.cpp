#include "agent/replica_worker.hpp"

#include "agent/create_body.hpp"
#include "agent/identity_volumes.hpp"
#include "agent/log_keeping.hpp"

namespace drover {
namespace {

constexpr Duration first_retry_delay = 500ms;
constexpr Duration longest_retry_delay = 1min;

bool asks_own_address(const Container& container) {
  return std::ranges::any_of(container.env, [](const EnvVar& variable) {
    return variable.from && variable.from->field && variable.from->field->field == OwnField::address;
  });
}

std::vector<ContainerWorker> keepers_for(const AssignmentContext& context, const ReplicaStatus& last) {
  const Template& recipe = context.recipe();
  std::vector<ContainerWorker> keepers;
  const auto add = [&](ContainerWorker::Role role, std::size_t index, std::string_view name) {
    ContainerStatus status{std::string(name)};
    for (const ContainerStatus& known : last.containers) {
      if (known.name == name) status = known;
    }
    if (const std::int64_t* exit_code = lookup(context.assignment.ended, name)) {
      status.has_ended = true;
      status.exit_code = *exit_code;
    }
    keepers.emplace_back(role, index, std::move(status));
  };
  // A lone container is its own network's holder, which halves the cost of the usual replica. But the engine empties
  // a volume in memory whenever nothing running has it mounted, and without routing it chooses an address only at a
  // start.
  if (recipe.all_containers().size() > 1 || std::ranges::any_of(recipe.volumes, &TemplateVolume::is_in_memory) ||
      (!context.assignment.address && asks_own_address(recipe.containers.front()))) {
    add(ContainerWorker::Role::network, 0, network_part);
  }
  for (std::size_t i = 0; i < recipe.init_containers.size(); ++i)
    add(ContainerWorker::Role::init, i, recipe.init_containers[i].name);
  for (std::size_t i = 0; i < recipe.containers.size(); ++i)
    add(ContainerWorker::Role::main, i, recipe.containers[i].name);
  return keepers;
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
    keepers_ = keepers_for(context_, last);
  }
  poke();
}

void ReplicaWorker::reassign(wire::Assignment assignment, std::shared_ptr<const wire::Bundle> bundle) {
  context_.assignment.terminate = context_.assignment.terminate || assignment.terminate;
  context_.assignment.stop_timeout = assignment.stop_timeout;
  context_.assignment.kept_volumes = std::move(assignment.kept_volumes);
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
  // What it lacked may have come.
  retry_now();
}

void ReplicaWorker::lose_sight(std::string_view cause) {
  if (has_report() && status_.phase != Phase::stopped) publish(status_.out_of_sight(cause));
}

void ReplicaWorker::retry_now() {
  failures_ = 0;
  retry_at_ = {};
  poke();
}

void ReplicaWorker::disown() {
  is_disowned_ = true;
  if (is_torn_down_) return context_.host.has_news_of(uid());
  context_.assignment.terminate = true;
  terminated_.notify();
  retry_now();
}

void ReplicaWorker::poke() {
  is_poked_ = true;
  if (!std::exchange(is_looking_, true)) scope_.spawn(keep_looking());
}

std::uint32_t ReplicaWorker::refresh() {
  owes_report_ = true;
  retry_now();
  return looks_ + (is_in_look_ ? 2 : 1);
}

void ReplicaWorker::compare(std::optional<std::int64_t> running) {
  if (manual_) {
    const std::optional<ContainerFacts>& known = manual_->facts();
    const bool is_as_known =
        known ? running == (known->state == RunState::running ? 1 : 0) && known->health == Health::unchecked : !running;
    return is_as_known && !is_ending() ? void() : poke();
  }
  const auto is_running = [](const ContainerWorker& keeper) { return keeper.status().running; };
  const auto has_health = [](const ContainerWorker& keeper) {
    return keeper.facts() && keeper.facts()->health != Health::unchecked;
  };
  if (context_.assignment.terminate || std::ranges::count_if(keepers_, is_running) != running.value_or(0) ||
      std::ranges::any_of(keepers_, has_health))
    poke();
}

wire::ReplicaReport ReplicaWorker::report() const {
  wire::ReplicaReport report{context_.assignment.uid, context_.assignment.ns, context_.assignment.name, status_,
                             image_volumes_.or_default()};
  if (is_torn_down_ || (context_.assignment.run && !is_ending())) report.traces = traces_;
  return report;
}

Result<ContainerFacts> ReplicaWorker::container(std::string_view name) const {
  if (const std::optional<ContainerFacts> facts = manual_ ? manual_->facts() : std::nullopt) return *facts;
  for (const ContainerWorker& keeper : keepers_) {
    if (const std::optional<ContainerFacts>& facts = keeper.facts(); facts && keeper.status().name == name)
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
  for (const ContainerWorker& keeper : keepers_) add(keeper.facts());
  return running;
}

std::optional<Result<>> ReplicaWorker::end_of_run() const {
  bool has_all_ended = static_cast<bool>(context_.assignment.run);
  for (const ContainerWorker& keeper : keepers_) {
    if (!context_.assignment.run || keeper.role() == ContainerWorker::Role::network) continue;
    std::optional<Result<>> end = keeper.end_of_run();
    if (end && !*end) return end;
    has_all_ended &= end.has_value();
  }
  return has_all_ended ? std::optional(Result<>()) : std::nullopt;
}

bool ReplicaWorker::has_ended() const {
  return !keepers_.empty() && std::ranges::all_of(keepers_, [](const ContainerWorker& keeper) {
    return keeper.role() != ContainerWorker::Role::main || keeper.status().has_ended;
  });
}

const Dependency* ReplicaWorker::unmet_dependency_of(const ContainerWorker& keeper,
                                                     const AssignmentContext& context) const {
  if (keeper.role() != ContainerWorker::Role::main || keeper.facts() || keeper.status().has_ended) return nullptr;
  for (const Dependency& dependency : keeper.spec(context)->dependencies) {
    const auto is_met = [&](const ContainerWorker& other) {
      return other.status().name == dependency.name &&
             (other.has_reached(dependency.condition) || (context.assignment.run && other.has_succeeded()));
    };
    if (std::ranges::none_of(keepers_, is_met)) return &dependency;
  }
  return nullptr;
}

ReplicaStatus ReplicaWorker::present_status() const {
  if (manual_) return manual_->status();
  ReplicaStatus status{.phase = Phase::running, .ready = true, .starts = context_.assignment.starts};
  for (const ContainerWorker& keeper : keepers_) {
    const ContainerStatus& container = keeper.status();
    if (const std::optional<ContainerFacts>& facts = keeper.facts(); facts && status.address.empty())
      status.address = facts->address;
    if (keeper.role() != ContainerWorker::Role::network) status.containers.push_back(container);
    if (context_.assignment.run && keeper.role() == ContainerWorker::Role::main && keeper.end_of_run()) continue;
    if (container.has_ended && !container.has_failed()) continue;
    if (keeper.role() != ContainerWorker::Role::init && !container.running && !container.has_ended)
      status.phase = Phase::starting;
    if (keeper.role() != ContainerWorker::Role::init && !container.ready) status.ready = false;
    if (std::optional<StatusReason> remark = keeper.remark();
        remark && (status.reason == ReplicaReason::none || remark->reason == ReplicaReason::crash_loop ||
                   remark->reason == ReplicaReason::exited)) {
      status.reason = remark->reason;
      status.message = std::move(remark->message);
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
  // It may have others, in networks that only its engine has.
  if (context_.assignment.address && !status.address.empty()) status.address = context_.assignment.address.text();
  if (same(status, status_)) return;
  status_ = std::move(status);
  context_.host.has_news_of(uid());
}

Task<Result<>> ReplicaWorker::stop_in_order(
    const AssignmentContext& context, std::function<Task<Result<>>(ContainerWorker&, const AssignmentContext&)> stop) {
  std::vector<ContainerWorker*> left;
  for (ContainerWorker& keeper : keepers_) {
    if (keeper.role() != ContainerWorker::Role::network) left.push_back(&keeper);
  }
  Result<> outcome;
  // A template's dependencies never form a circle, so each pass stops at least one.
  while (!left.empty() && outcome) {
    std::set<std::string_view> needed;
    for (const ContainerWorker* keeper : left) {
      for (const Dependency& dependency : keeper->spec(context)->dependencies) needed.insert(dependency.name);
    }
    const auto is_free = [&](const ContainerWorker* keeper) { return !needed.contains(keeper->status().name); };
    std::vector<Task<>> stops;
    for (ContainerWorker* keeper : left) {
      if (is_free(keeper)) stops.push_back(keep_failure(stop(*keeper, context), outcome));
    }
    std::erase_if(left, is_free);
    co_await all_of(std::move(stops));
  }
  co_return outcome;
}

Task<Result<>> ReplicaWorker::rest(const AssignmentContext& context) {
  CO_TRY(co_await stop_in_order(context, &ContainerWorker::rest));
  if (keepers_.front().role() == ContainerWorker::Role::network) co_return co_await keepers_.front().rest(context);
  co_return {};
}

Task<Result<>> ReplicaWorker::tend_main_containers(ContainerWorker::Round& round) {
  std::set<const ContainerWorker*> tended;
  // Tending one may be all that another waits for.
  for (bool has_progressed = true; std::exchange(has_progressed, false);) {
    for (ContainerWorker& keeper : keepers_) {
      if (keeper.role() != ContainerWorker::Role::main || unmet_dependency_of(keeper, round.context) != nullptr ||
          !tended.insert(&keeper).second)
        continue;
      CO_TRY(co_await keeper.tend(round));
      has_progressed = true;
    }
  }
  co_return {};
}

Task<Result<bool>> ReplicaWorker::initialize(ContainerWorker::Round& round, const ContainerFacts& sandbox) {
  const auto has_begun = [&](const ContainerWorker& keeper) {
    return keeper.role() == ContainerWorker::Role::main && keeper.has_run_in(sandbox);
  };
  if (round.context.recipe().init_containers.empty() || std::ranges::any_of(keepers_, has_begun)) co_return true;
  // What is left of the last sandbox must not run beside them.
  for (ContainerWorker& keeper : keepers_) {
    if (keeper.role() != ContainerWorker::Role::network && keeper.status().running)
      CO_TRY(co_await keeper.put_down_if_unfit(round));
  }
  // That has ended the run of a Job's replica, which is not started twice.
  if (end_of_run()) co_return false;
  for (ContainerWorker& keeper : keepers_) {
    if (keeper.role() != ContainerWorker::Role::init) continue;
    if (keeper.has_succeeded() && !keeper.has_run_in(sandbox)) CO_TRY(co_await keeper.prepare_rerun(round.context));
    if (!keeper.has_succeeded()) CO_TRY(co_await keeper.tend(round));
    if (!keeper.has_succeeded()) co_return false;
  }
  co_return true;
}

Task<Result<>> ReplicaWorker::bring_up(ContainerWorker::Round& round) {
  if (manual_) co_return co_await manual_->tend(round);
  if (round.context.assignment.rest) {
    CO_TRY(co_await rest(round.context));
    // A Job's replica rests for good.
    co_return round.context.assignment.run ? co_await find_traces() : Result<>();
  }
  for (ContainerWorker& keeper : keepers_) CO_TRY(co_await keeper.observe(round.context));
  if (end_of_run()) co_return {};
  if (has_ended()) co_return co_await rest(round.context);
  if (ContainerWorker& holder = keepers_.front(); holder.role() == ContainerWorker::Role::network) {
    CO_TRY(co_await holder.tend(round));
    const std::optional<ContainerFacts>& sandbox = holder.facts();
    if (!sandbox || !holder.status().running) co_return {};
    round.network = &*sandbox;
    CO_TRY_LET(is_initialized, co_await initialize(round, *round.network));
    if (!is_initialized) co_return {};
  }
  CO_TRY(co_await tend_main_containers(round));
  // The network's holder must let go of the host ports before the server hears that they are free.
  if (has_ended()) co_return co_await rest(round.context);
  co_return {};
}

Task<Result<>> ReplicaWorker::tear_down() {
  Engine& engine = context_.host.engine;
  for (ContainerWorker& keeper : keepers_) keeper.stop_probing();
  CO_TRY_LET(listed, co_await engine.list(context_.marks()));
  traces_.ensure().had_containers |= !listed.empty();
  NameMap<Duration> timeouts;
  for (const ContainerFacts& container : listed) timeouts[container.id] = context_.assignment.stop_timeout;

  for (const ContainerWorker& keeper : keepers_) {
    if (!keeper.status().id.empty()) timeouts[keeper.status().id] = keeper.stop_timeout(context_);
  }
  const auto has_own_way_to_stop = [](const Container& container) {
    return !container.pre_stop.empty() || !container.dependencies.empty();
  };
  // A copy, since a new bundle may come while the hooks run.
  if (const AssignmentContext context = context_;
      !keepers_.empty() && std::ranges::any_of(context.recipe().containers, has_own_way_to_stop))
    CO_TRY(co_await stop_in_order(context, &ContainerWorker::stop));
  // The network stays up for as long as anything may be finishing its work over it.
  CO_TRY_LET(holder, co_await engine.inspect(context_.engine_name(network_part)));
  Result<> stopped;
  std::vector<Task<>> stops;
  for (const auto& [id, timeout] : timeouts) {
    if (!holder || id != holder->id) stops.push_back(keep_failure(engine.stop(id, timeout), stopped));
  }
  co_await all_of(std::move(stops));
  CO_TRY(stopped);

  Semaphore::Turn turn(context_.host.heavy_calls);
  co_await turn.wait();
  for (const auto& [id, timeout] : timeouts) CO_TRY(co_await keep_log_and_remove(context_, id));
  CO_TRY(engine.release_sub_paths(uid()));
  CO_TRY_LET(scratch, co_await engine.list_volumes(context_.marks()));
  for (const VolumeFacts& volume : scratch) CO_TRY(co_await engine.remove_volume(volume.name));
  co_return co_await find_traces();
}

Task<Result<>> ReplicaWorker::find_traces() {
  const std::shared_ptr<const wire::Bundle> bundle = context_.bundle;
  if (!bundle || bundle->volumes.empty()) {
    traces_.ensure();
    co_return {};
  }
  CO_TRY_LET(present, co_await context_.host.engine.list_volumes({}));
  Strings& found = traces_.ensure().volumes = {};
  for (const auto& [name, spec] : bundle->volumes) {
    if (std::ranges::count(present, spec.engine_name, &VolumeFacts::name) > 0) found.push_back(spec.engine_name);
  }
  co_return {};
}

Task<> ReplicaWorker::until_terminated() {
  while (!context_.assignment.terminate) co_await terminated_.wait();
}

void ReplicaWorker::announce(StatusReason remark) {
  ReplicaStatus status = present_status();
  status.reason = remark.reason;
  status.message = std::move(remark.message);
  publish(std::move(status));
}

Task<Result<>> ReplicaWorker::refresh_image_volumes() {
  CO_TRY_LET(found, co_await find_identity_volumes(context_));
  knows_image_volumes_ = true;
  if (found == image_volumes_.or_default()) co_return {};
  image_volumes_.emplace(std::move(found));
  context_.host.has_news_of(uid());
  co_return {};
}

void ReplicaWorker::note_failure(ReplicaReason reason, const Error& error) {
  retry_at_ = context_.host.loop.uptime() + back_off(first_retry_delay, failures_++, longest_retry_delay);
  // An engine that cannot be asked says nothing of its containers.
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

Task<> ReplicaWorker::look() {
  // A copy, so that a new bundle does not change what this look is in the middle of.
  const AssignmentContext context = context_;
  const bool ends = context.assignment.terminate;
  ContainerWorker::Round round{context, *this, status_.phase == Phase::failed};
  Result<> outcome = co_await (ends ? tear_down() : bring_up(round));
  // No report may say Running or Stopped without them, or the server could move the replica away from its data.
  if (round.made_container || ends) knows_image_volumes_ = false;
  if (context.bundle && !manual_ && !knows_image_volumes_) {
    if (Result<> refreshed = co_await refresh_image_volumes(); !refreshed) outcome = std::move(refreshed);
  }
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
    note_failure(ends ? ReplicaReason::stop_failed : round.failure, outcome.error());
    round.look_again = retry_at_;
  }
  timer_.reset();
  if (round.look_again)
    timer_ = std::make_unique<Loop::Timer>(context.host.loop, *round.look_again - context.host.loop.uptime(),
                                           [this] { poke(); });
}

Task<> ReplicaWorker::keep_looking() {
  while (std::exchange(is_poked_, false) && context_.host.loop.uptime() >= retry_at_) {
    const bool reports = std::exchange(owes_report_, false);
    is_in_look_ = true;
    co_await look();
    is_in_look_ = false;
    ++looks_;
    if (reports) context_.host.has_news_of(uid());
    context_.host.looked.notify();
  }
  is_looking_ = false;
  if (can_be_forgotten()) context_.host.has_news_of(uid());
}

}  // namespace drover
