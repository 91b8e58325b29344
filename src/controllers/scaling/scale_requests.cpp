#include "controllers/scaling/scale_requests.hpp"

#include <algorithm>

#include "cluster/access/tenant_terms.hpp"
#include "cluster/deletion.hpp"
#include "cluster/fixed_parts.hpp"
#include "controllers/scaling/count_change.hpp"
#include "controllers/scaling/filters.hpp"
#include "controllers/workloads/foresight.hpp"
#include "controllers/workloads/reconcile.hpp"
#include "lifecycle/state.hpp"
#include "lifecycle/what_if.hpp"
#include "model/selector.hpp"
#include "plan/shares.hpp"

namespace drover {
namespace {

constexpr Duration finished_lifetime = 1h;
/// A container from `docker run` is ready as soon as it runs, so one that dies at once would seem to have worked.
constexpr Duration time_to_fail = 1s;

Result<> check_fit(const State& state, const ScaleItem& item, const Directives& directives, const Workload& workload) {
  const WorkloadSpec& spec = workload.spec;
  if (!new_app(item, workload).empty()) return {};
  if (spec.is_auto())
    return fail(Code::conflict, "{} has replicas: auto, so its count follows the nodes", workload.title());
  if (spec.is_elastic)
    return fail(Code::conflict, "{} is elastic, so its count follows the free room; change its atLeast and atMost",
                workload.title());
  const bool is_batch = item.number > 0
                            ? !item.labels.empty() || !directives.variables.empty() || !directives.amendments.empty()
                            : !directives.amendments.constraints.empty() && spec.has_many_shares();
  // Beside an Autoscaler's count, batches alone can come and go.
  if (item.number > 0 ? !is_batch || directives.task_type == TaskType::start : state.batches_of(workload).empty())
    TRY(check_count_is_free(state, workload));
  if (spec.per != Per::cluster &&
      (is_batch || directives.task_type == TaskType::start || directives.task_type == TaskType::stop))
    return fail(Code::conflict, "{} counts per {}, so all its replicas are alike, and these -e and -l cannot apply",
                workload.title(), name_of(spec.per));
  if (spec.is_ordinal() &&
      (is_batch || directives.task_type == TaskType::start || directives.task_type == TaskType::stop))
    return fail(Code::conflict, "the replicas of {} are numbered and all alike, so these -e and -l cannot apply",
                workload.title());
  if (const std::int64_t floor = directives.amendments.floor.value_or(0);
      item.number > 0 && floor > spec.at_most.value_or(floor))
    return fail(Code::invalid, "MIN_NUMBER={} is above the atMost of {}", floor, workload.title());
  if (!could_overlap(spec.selector, item.labels))
    return fail(Code::conflict, "with these labels the new replicas would not match the selector of {}",
                workload.title());
  return {};
}

Result<> check_access(const State& state, const Caller& caller, const Directives& directives,
                      const Workload& workload) {
  // An admin's may keep a priority that a Quota has since ruled out, which then holds it down.
  const auto check_copies_of = [&](const SchedulingTerms& terms, const Template& pod) {
    return check_terms(state, caller, workload.meta.ns,
                       directives.amendments.applied_to(caller.is_project() ? terms : SchedulingTerms()), pod);
  };
  if (!workload.spec.is_manual()) {
    TRY(check_copies_of(workload.spec, workload.spec.replica_template));
    return check_reach(state, caller, workload);
  }
  for (const Object* dependent : state.dependents_of(workload)) {
    if (const auto* revision = dependent->as<Revision>())
      TRY(check_copies_of(revision->spec.terms.value_or(SchedulingTerms()), revision->spec.replica_template));
    TRY(check_reach(state, caller, *dependent));
  }
  return {};
}

/// Of what `-e` says, only how to stop counts for replicas that are removed.
Result<> check_stop_terms(const State& state, const Caller& caller, const Directives& directives,
                          const Workload& workload) {
  return check_terms(state, caller, workload.meta.ns,
                     {.stop = directives.amendments.applied_to(SchedulingTerms()).stop}, {});
}

Result<> add_steps(const State& state, const ScaleRequest& request, const Caller& caller, std::int64_t index,
                   std::vector<ScaleStep>& steps) {
  const ScaleItem& item = request.spec.items[index];
  TRY_LET(directives, Directives::parse(item.env));
  TRY_LET(entries, find_matches(state, request.meta.ns, item.filters));
  for (const Strings& names : entries) {
    for (const std::string& name : names) {
      const Workload& workload = *state.get<Workload>(request.meta.ns, name);
      TRY(check_may_change(state, caller, workload));
      TRY(check_fit(state, item, directives, workload));
      if (item.number > 0) TRY(check_access(state, caller, directives, workload));
      if (item.number < 0) TRY(check_stop_terms(state, caller, directives, workload));
      const std::string app = new_app(item, workload);
      if (app.empty()) continue;
      if (entries.size() > 1)
        return fail(Code::invalid, "-l app={} starts one new workload, and {} match; narrow the filter", app,
                    entries.size());
      if (const auto* taken = state.get<Workload>(request.meta.ns, short_name_from(app));
          taken != nullptr && !(taken->spec.is_manual() && workload.spec.is_manual()))
        return fail(Code::conflict, "{} exists already; scale it with -f app=={}", taken->title(), app);
    }
    steps.push_back({index, names, std::abs(item.number)});
  }
  return {};
}

/// A workload is a project's from when that adds to it, or tells its replicas how to stop.
void note_author(const CountChangeStep& turn) {
  for (const Workload* workload : turn.workloads()) {
    if (turn.item.number > 0 ? new_app(turn.item, *workload).empty() : !turn.directives.amendments.empty())
      note_change_by(turn.transaction, turn.author, *workload);
  }
}

class Progress {
 public:
  Progress(Transaction& transaction, const ScaleRequest& request, VictimsHooks hooks = VictimsHooks::asked)
      : transaction_(transaction), request_(request), hooks_(hooks), status_(request.status) {}

  ScaleStatus& status() { return status_; }

  std::optional<Time> advance() {
    const std::size_t budget = transaction_.mark() + largest_step;
    while (status_.phase == ScalePhase::running) {
      if (const std::optional<Time> later = waits() ? check_last_turn() : std::nullopt) return later;
      status_.arriving.clear();
      status_.leaving.clear();
      status_.steady = {};
      if (!status_.steps.empty() && (transaction_.mark() >= budget || is_catching_up(status_.steps.front())))
        return transaction_.now();
      if (status_.steps.empty()) {
        finish();
      } else if (const std::optional<Time> later = take_turn_unless_hooks_are_due()) {
        return later;
      }
    }
    return status_.finished + finished_lifetime;
  }

  void save() {
    if (!same(status_, request_.status))
      transaction_.edit(request_, [&](ScaleRequest& next) { next.status = status_; });
  }

  const Replica* replica(const std::string& name) const {
    return transaction_.state().get<Replica>(request_.meta.ns, name);
  }

 private:
  bool alternates() const { return request_.spec.items.size() > 1; }
  bool waits() const { return alternates() || request_.spec.wait; }

  void finish() {
    status_.phase = status_.shortfalls.empty() ? ScalePhase::done
                    : status_.actions.empty()  ? ScalePhase::failed
                                               : ScalePhase::partial;
    status_.finished = transaction_.now();
    status_.deadline = {};
  }

  void halt(std::string why) {
    if (!why.empty()) status_.shortfalls.push_back(std::move(why));
    for (const ScaleStep& step : std::exchange(status_.steps, {}))
      status_.shortfalls.push_back(fmt::format("{}: halted with {} still to {}.", step.workloads.front(), step.left,
                                               request_.spec.items[step.item].number > 0 ? "add" : "remove"));
  }

  /// Empty unless the replica, which was just added, has failed.
  std::string failure_of(const std::string& name) const {
    const Replica* added = replica(name);
    if (added == nullptr || added->is_stopping()) return name + " went before it was ready.";
    const ReplicaStatus& status = added->status;
    const bool has_crashed = added->is_idle() || (!status.ready && status.reason == ReplicaReason::restarting);
    if (!has_crashed && !status.is_troubled() && !added->is_lost()) return "";
    return fmt::format("{} on {} has failed: {}", name, added->spec.node,
                       status.message.empty() ? name_of(status.phase) : status.message);
  }

  /// When to look again, if it is not over.
  std::optional<Time> check_last_turn() {
    const Time now = transaction_.now();
    std::string late;
    bool has_containers = false;
    for (const std::string& name : status_.arriving) {
      if (std::string failure = failure_of(name); !failure.empty()) {
        halt(std::move(failure));
        return std::nullopt;
      }
      if (!replica(name)->is_ready()) late = name + " was not ready";
      has_containers |= static_cast<bool>(replica(name)->spec.manual);
    }
    for (const std::string& name : status_.leaving) {
      if (const Replica* old = replica(name); old != nullptr && is_exiting(*old) && !old->is_lost())
        late = name + " had not exited";
    }
    if (late.empty() && has_containers && status_.steady == Time()) status_.steady = now + time_to_fail;
    if (late.empty()) return status_.steady > now ? std::optional(status_.steady) : std::nullopt;
    if (status_.deadline > now) return status_.deadline;
    halt(fmt::format("{} after {}.", late, format_duration(request_.spec.timeout)));
    return std::nullopt;
  }

  /// A step first brings its workload to the count that it has. If that is far off, this does one slice of it.
  bool is_catching_up(const ScaleStep& step) {
    const State& state = transaction_.state();
    const auto* workload = state.get<Workload>(request_.meta.ns, step.workloads.front());
    if (workload == nullptr || workload->spec.is_manual() ||
        std::abs(Shares(state, *workload).wanted() - state.replicas_of(*workload).active()) <= largest_step)
      return false;
    return reconcile(transaction_, request_.meta.ns, step.workloads.front(), largest_step, Seizing::put_off).unfinished;
  }

  /// How many of the step's replicas its next turn is about.
  std::int64_t due_in(const CountChangeStep& turn) const {
    if (alternates()) return 1;
    const bool goes_together = !turn.workloads().empty() && turn.workloads().front()->spec.all_or_nothing;
    return goes_together ? turn.step.left : std::min(turn.step.left, largest_step);
  }

  /// Whether it did all that was due.
  bool take_step(ScaleStep& step) {
    const ScaleItem& item = request_.spec.items[step.item];
    CountChangeStep turn{transaction_,
                         request_.meta.ns,
                         item,
                         Directives::parse(item.env).value_or(Directives()),
                         request_.spec.queue,
                         step,
                         status_,
                         author_of(request_)};
    if (hooks_ == VictimsHooks::asked) turn.consultation = &consultation_;
    const std::int64_t due = due_in(turn);
    std::int64_t done = 0;
    if (turn.workloads().empty()) {
      turn.shortfall = "It has been deleted.";
    } else if (const Result<> fits = check_fit(turn.state(), item, turn.directives, *turn.workloads().front());
               !fits && !step.is_new) {
      turn.shortfall = fits.error().message;
    } else {
      note_author(turn);
      done = item.number > 0 ? scale_up(turn, due) : scale_down(turn, due);
    }
    step.left -= done;
    if (done == due) return true;
    status_.shortfalls.push_back(fmt::format("{}: {} of {} {}. {}", step.workloads.front(),
                                             std::abs(item.number) - step.left, std::abs(item.number),
                                             item.number > 0 ? "added" : "removed", turn.shortfall));
    step.left = 0;
    return false;
  }

  /// All the steps of the next item, which then goes to the back.
  void take_turn() {
    std::vector<ScaleStep>& steps = status_.steps;
    const std::int64_t item = steps.front().item;
    const auto others = std::ranges::find_if(steps, [item](const ScaleStep& step) { return step.item != item; });
    bool is_whole = true;
    for (ScaleStep& step : std::span(steps.begin(), others)) is_whole &= take_step(step);
    std::rotate(steps.begin(), others, steps.end());
    std::erase_if(steps, [](const ScaleStep& step) { return step.left == 0; });
    status_.deadline = transaction_.now() + request_.spec.timeout;
    // What was to go in exchange for it stays.
    if (!is_whole && request_.spec.items[item].number > 0) halt("");
  }

  /// A turn whose victims a hook has yet to choose is undone. Gives when to try again without the answer.
  std::optional<Time> take_turn_unless_hooks_are_due() {
    const State& state = transaction_.state();
    const std::size_t mark = transaction_.mark();
    const ScaleStatus before = status_;
    consultation_ = {};
    take_turn();

    std::vector<Summary::Seized> seizures;
    for (const ScaleAction& action : std::span(status_.actions).subspan(before.actions.size())) {
      if (action.type == ScaleActionType::seized)
        seizures.push_back({action.ns.empty() ? request_.meta.ns : action.ns, action.workload, action.replica});
    }
    if (hooks_ != VictimsHooks::asked || (!consultation_.until && !has_hooked_victim(state, seizures)))
      return std::nullopt;
    transaction_.roll_back_to(mark);
    status_ = before;
    if (const auto* claimant = state.get<Workload>(request_.meta.ns, before.steps.front().workloads.front());
        claimant != nullptr && !consultation_.until)
      consultation_ = consult_about(state, *claimant, seizures, transaction_.now());
    consultation_.ask(transaction_);
    if (consultation_.until) return consultation_.until;
    take_turn();
    return std::nullopt;
  }

  Transaction& transaction_;
  const ScaleRequest& request_;
  VictimsHooks hooks_;
  ScaleStatus status_;
  Consultation consultation_;
};

/// Adds to a dry run's actions the replicas that its victims would seize in turn.
void list_later_seizures(Transaction& transaction, const std::string& ns, ScaleStatus& status) {
  Summary all{.ns = ns};
  for (const ScaleAction& action : status.actions) {
    if (action.type == ScaleActionType::seized)
      all.seizures.push_back({action.ns.empty() ? ns : action.ns, action.workload, action.replica});
  }
  const std::size_t known = all.seizures.size();
  add_later_seizures(transaction, {&all, 1});
  for (const Summary::Seized& one : std::span(all.seizures).subspan(known)) {
    if (status.actions.size() == ScaleStatus::most_listed) {
      ++status.unlisted;
      continue;
    }
    status.actions.push_back(
        {ScaleActionType::seized, one.ns == ns ? "" : one.ns, one.workload, one.name, one.container, one.node});
  }
}

}  // namespace

Result<> begin_scale(Transaction& transaction, const ScaleRequest& request, const Caller& caller) {
  Progress progress(transaction, request);
  for (std::int64_t i = 0; i < std::ssize(request.spec.items); ++i) {
    const Result<> added = add_steps(transaction.state(), request, caller, i, progress.status().steps);
    if (!added)
      return request.spec.items.size() == 1 ? Failure(added.error())
                                            : while_doing(fmt::format("item {}", i + 1), added.error());
  }
  progress.advance();
  progress.save();
  return {};
}

std::optional<Time> advance_scale(Transaction& transaction, const ScaleRequest& request) {
  if (request.status.phase != ScalePhase::running && request.status.finished + finished_lifetime <= transaction.now()) {
    finish_deletion(transaction, request);
    return std::nullopt;
  }
  Progress progress(transaction, request);
  const std::optional<Time> later = progress.advance();
  progress.save();
  return later;
}

void rehearse_scale(Transaction& transaction, const ScaleRequest& request) {
  const State& state = transaction.state();
  Progress progress(transaction, *state.get<ScaleRequest>(request.meta.ns, request.meta.name),
                    VictimsHooks::passed_over);
  for (ScaleStatus& status = progress.status(); status.phase == ScalePhase::running; progress.advance()) {
    for (const std::string& name : std::exchange(status.leaving, {})) {
      if (const Replica* old = progress.replica(name)) finish_deletion(transaction, *old);
    }
    for (const std::string& name : std::exchange(status.arriving, {})) {
      if (const Replica* added = progress.replica(name); added != nullptr && added->is_placed())
        transaction.edit(*added, lifecycle::suppose_ready);
    }
  }
  list_later_seizures(transaction, request.meta.ns, progress.status());
  progress.save();
}

}  // namespace drover
