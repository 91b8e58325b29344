#include "controllers/hooks/victim_hooks.hpp"

#include "cluster/events.hpp"
#include "plan/shares.hpp"
#include "plan/victims.hpp"

namespace drover {
namespace {

/// The replicas that a hook chooses among.
struct Ballot {
  /// By name, the share of each.
  NameMap<std::string> candidates;
  /// How many may go from each share.
  NameMap<std::int64_t> most;
  Strings documents;

  void add(const Replica& replica, std::string_view share) {
    candidates[replica.meta.name] = share;
    documents.push_back(object_text(replica));
  }
};

Ballot ballot_for(const State& state, const Workload& workload, const VictimChoice& question) {
  Ballot ballot;
  if (question.occasion != VictimOccasion::scale_down) {
    ballot.most[""] = question.count;
    for (const std::string& name : question.candidates) {
      if (const auto* replica = state.get<Replica>(workload.meta.ns, name)) ballot.add(*replica, "");
    }
    return ballot;
  }
  const Shares shares(state, workload);
  ballot.most = shares.excess();
  for (const Replica* replica : in_victim_order(state, workload)) {
    if (replica->spec.replaces.empty() && ballot.most.contains(shares.name_of(*replica)))
      ballot.add(*replica, shares.name_of(*replica));
  }
  return ballot;
}

Result<Strings> read_victims(const json::object& answer, Ballot ballot, std::int64_t count) {
  const std::vector<Peek> given = Peek(answer)["victims"].items();
  if (std::ssize(given) != count)
    return fail(Code::failed, "it named {} and not {}", counted(std::ssize(given), "victim"), count);
  Strings names;
  for (const Peek name : given) {
    const auto candidate = ballot.candidates.extract(name.text());
    if (!candidate) return fail(Code::failed, "victims[{}] is not a candidate, or is there twice", names.size());
    if (--ballot.most[candidate.mapped()] < 0)
      return fail(Code::failed, "victims[{}] is one too many from its node, group or batch", names.size());
    names.push_back(name.text());
  }
  return names;
}

bool is_asking(const ObjectPtr& workload, const VictimChoice& question) {
  const VictimChoice* stored = workload ? workload->as<Workload>()->status.choice_for(question.occasion) : nullptr;
  return stored != nullptr && same(*stored, question);
}

}  // namespace

VictimHooks::VictimHooks(Cluster& cluster, HookSender send)
    : cluster_(cluster), send_(std::move(send)), tasks_(cluster.loop()) {
  cluster.observe(*this);
  reloaded();
}

void VictimHooks::changed(const Change& change) {
  const Workload* workload = change.after ? change.after->as<Workload>() : nullptr;
  if (workload == nullptr) return;
  const auto take_up = [&](const VictimChoice& question) {
    if (question.count > 0 && !question.is_settled && !is_asking(change.before, question))
      tasks_.spawn(settle(change.after, question));
  };
  if (workload->status.victims) take_up(*workload->status.victims);
  std::ranges::for_each(workload->status.choices, take_up);
}

void VictimHooks::reloaded() {
  tasks_.cancel();
  for (const ObjectPtr& workload : cluster_.state().list(Workload::info())) changed({nullptr, workload});
}

ObjectPtr VictimHooks::still_asking(const Object& asker, const VictimChoice& question) const {
  const ObjectPtr latest = cluster_.state().find(Workload::info(), asker.meta.ns, asker.meta.name);
  return is_asking(latest, question) ? latest : nullptr;
}

Task<Strings> VictimHooks::choose(ObjectPtr workload, VictimChoice question) const {
  const State& state = cluster_.state();
  const ObjectPtr asker = state.find(Workload::info(), workload->meta.ns, workload->meta.name);
  if (!asker) co_return {};
  const VictimPolicy& policy = asker->as<Workload>()->spec.victims;
  Ballot ballot = ballot_for(state, *asker->as<Workload>(), question);
  std::string body = fmt::format(R"({{"reason":"{}","count":{},"candidates":[{}]}})", name_of(question.occasion),
                                 question.count, join(std::exchange(ballot.documents, {}), ","));
  const Result<json::object> answer =
      co_await ask_hook(send_, policy.hook, AddressGuard::of(state, *asker), std::move(body), policy.timeout);
  const Result<Strings> names =
      answer ? read_victims(*answer, std::move(ballot), question.count) : Failure(answer.error());

  co_await cluster_.until_writable();
  if (!names && state.get<Workload>(asker->meta.ns, asker->meta.name) != nullptr) {
    Transaction transaction(cluster_);
    record_event(transaction, *asker, Severity::warning, "HookFailed",
                 fmt::format("the victims' hook failed, so the usual order applies: {}", names.error().message));
    (void)transaction.commit();
  }
  co_return names.value_or(Strings());
}

Task<> VictimHooks::settle(ObjectPtr asker, VictimChoice question) {
  if (!co_await cluster_.durable() || !still_asking(*asker, question)) co_return;
  const Strings names = co_await choose(asker, question);
  if (!still_asking(*asker, question)) co_return;
  Transaction transaction(cluster_);
  transaction.edit(*asker->as<Workload>(), [&](Workload& next) {
    next.status.set_choice({question.count, question.asked, true, names, question.occasion});
  });
  (void)transaction.commit();
}

}  // namespace drover
