#include "controllers/workloads/foresight.hpp"

#include "base/encoding.hpp"
#include "controllers/workloads/reconcile.hpp"
#include "lifecycle/what_if.hpp"

namespace drover {
namespace {

/// In each round, the victims so far exit, and a workload that starts its replicas in order starts one more.
constexpr int most_rounds = 1000;

/// Runs the control loop ahead, for the workloads that some plans disturb.
class Foresight {
 public:
  explicit Foresight(Transaction& transaction) : transaction_(transaction), state_(transaction.state()) {}

  void follow(Summary& plan) {
    for (const Summary::Seized& victim : plan.seizures) note(victim);
    const Key own{plan.ns, plan.name};
    involved_.insert(own);
    // Most workloads replace a victim at once. Those with data, names or an `atMost` to keep wait for its exit.
    for (int round = 0; round < most_rounds; ++round) {
      take_turns(plan);
      if (!let_time_pass()) return involved_.clear();
      for (const Key& key : involved_) enqueue(key);
    }
    involved_.clear();
    due_.clear();
    plan.is_partial = true;
  }

 private:
  using Key = std::pair<std::string, std::string>;

  void enqueue(const Key& key) {
    if (const auto* workload = state_.get<Workload>(key.first, key.second))
      due_.emplace(state_.priority_of(*workload), key);
  }

  void note(const Summary::Seized& victim) {
    exiting_.emplace_back(victim.ns, victim.name);
    involved_.emplace(victim.ns, victim.workload);
    enqueue({victim.ns, victim.workload});
  }

  /// The best priority first, as in the control loop.
  void take_turns(Summary& plan) {
    while (!due_.empty()) {
      const auto [ns, name] = due_.extract(due_.begin()).value().second;
      Summary step = reconcile(transaction_, ns, name).summary;
      for (Summary::Seized& victim : step.seizures) {
        note(victim);
        if (ns != plan.ns || name != plan.name) victim.by = qualified(ns, name);
        plan.seizures.push_back(std::move(victim));
      }
    }
  }

  /// Whether there was anything to wait for.
  bool let_time_pass() {
    bool has_changed = !exiting_.empty();
    for (const auto& [ns, name] : std::exchange(exiting_, {})) {
      const auto* victim = state_.get<Replica>(ns, name);
      if (victim == nullptr || !victim->is_stopping()) continue;
      transaction_.edit(*victim, lifecycle::suppose_exited);
    }
    for (const auto& [ns, name] : involved_) {
      const auto* workload = state_.get<Workload>(ns, name);
      if (workload != nullptr && workload->spec.starts_in_order) has_changed |= let_next_start(*workload);
    }
    return has_changed;
  }

  bool let_next_start(const Workload& workload) {
    const ReplicaGroup& group = state_.replicas_of(workload);
    if (group.active() >= workload.status.desired || state_.priority_of(workload) >= state_.worst_priority_in_use())
      return false;
    const auto starting = std::ranges::find_if(group.all, [](const Replica* replica) {
      return replica->is_placed() && !replica->is_stopping() && !replica->is_lost() && !replica->status.ready;
    });
    if (starting == group.all.end()) return false;
    transaction_.edit(**starting, lifecycle::suppose_ready);
    return true;
  }

  Transaction& transaction_;
  const State& state_;
  std::set<Key> involved_;
  std::set<std::pair<std::int64_t, Key>> due_;
  std::vector<Key> exiting_;
};

}  // namespace

void add_later_seizures(Transaction& transaction, std::span<Summary> plans) {
  const std::size_t mark = transaction.mark();
  Foresight foresight(transaction);
  std::vector<std::ptrdiff_t> known;
  for (Summary& plan : plans) {
    known.push_back(std::ssize(plan.seizures));
    foresight.follow(plan);
  }
  transaction.roll_back_to(mark);
  // A replica that only this trial has made is nobody's loss, and its name is drawn anew each time.
  const auto is_made_up = [&](const Summary::Seized& victim) {
    const auto* replica = transaction.state().get<Replica>(victim.ns, victim.name);
    return replica == nullptr || replica->meta.resource_version.empty();
  };
  for (std::size_t i = 0; i < plans.size(); ++i) {
    std::vector<Summary::Seized>& all = plans[i].seizures;
    all.erase(std::remove_if(all.begin() + known[i], all.end(), is_made_up), all.end());
  }
}

Summary foresee(Transaction& transaction, const std::string& ns, const std::string& name) {
  const auto* workload = transaction.state().get<Workload>(ns, name);
  const std::string uid = workload == nullptr ? "" : workload->meta.uid;
  Summary plan = reconcile(transaction, ns, name).summary;
  add_later_seizures(transaction, {&plan, 1});
  // Not the other counts, nor the blocked reasons: those change as replicas get ready, and the actions stay the same.
  const Summary actions{.desired = plan.desired,
                        .starts = plan.starts,
                        .stops = plan.stops,
                        .moves = plan.moves,
                        .seizures = plan.seizures};
  plan.digest = short_hash(uid + encode(actions), 16);
  return plan;
}

Result<> check_plan_holds(Transaction& transaction, const Workload& workload, std::string_view digest) {
  const std::size_t mark = transaction.mark();
  const Summary plan = foresee(transaction, workload.meta.ns, workload.meta.name);
  transaction.roll_back_to(mark);
  if (plan.digest == digest) return {};
  Strings actions;
  for (const auto& [reason, words] : plan.actions()) actions.push_back(words);
  return fail(Code::conflict, "the plan for {} has changed since it was shown, so nothing was done; now it would {}",
              workload.title(), actions.empty() ? "start and stop nothing" : join(actions, "; "));
}

}  // namespace drover
