#include "control/victim_hooks.hpp"

#include "cluster/events.hpp"
#include "decide/shares.hpp"
#include "decide/victims.hpp"

namespace drover {
namespace {

VictimChoice choice_of(const Object* object) {
  const Workload* workload = object == nullptr ? nullptr : object->as<Workload>();
  return workload == nullptr ? VictimChoice() : workload->status.victims.value_or(VictimChoice());
}

bool is_open(const VictimChoice& choice) { return choice.count > 0 && !choice.is_settled; }

/// In the order in which they would go otherwise.
std::vector<const Replica*> candidates_among(const State& state, const Workload& workload) {
  const Shares shares(state, workload);
  const NameMap<std::int64_t> excess = shares.excess();
  std::vector<const Replica*> candidates = in_victim_order(state, workload);
  std::erase_if(candidates, [&](const Replica* replica) {
    return !replica->spec.replaces.empty() || !excess.contains(shares.name_of(*replica));
  });
  return candidates;
}

Result<Strings> read_victims(const json::object& answer, std::set<std::string> candidates, std::int64_t count) {
  Strings names;
  for (const Peek name : Peek(answer)["victims"].items()) {
    if (candidates.erase(name.text()) == 0)
      return fail(Code::failed, "victims[{}] is not a candidate, or is there twice", names.size());
    names.push_back(name.text());
  }
  if (std::ssize(names) != count)
    return fail(Code::failed, "it named {} and not {}", counted(std::ssize(names), "victim"), count);
  return names;
}

}  // namespace

VictimHooks::VictimHooks(Cluster& cluster, HookSender send)
    : cluster_(cluster), send_(std::move(send)), tasks_(cluster.loop()) {
  cluster.observe(*this);
  reloaded();
}

void VictimHooks::changed(const Change& change) {
  const VictimChoice choice = choice_of(change.after.get());
  if (is_open(choice) && !same(choice, choice_of(change.before.get()))) tasks_.spawn(ask(change.after));
}

void VictimHooks::reloaded() {
  tasks_.cancel();
  for (const ObjectPtr& workload : cluster_.state().list(Workload::info())) changed({nullptr, workload});
}

const Workload* VictimHooks::still_asking(const Workload& asker) const {
  const auto* latest = cluster_.state().get<Workload>(asker.meta.ns, asker.meta.name);
  return same(choice_of(latest), choice_of(&asker)) ? latest : nullptr;
}

Task<> VictimHooks::ask(ObjectPtr object) {
  const Workload& asker = *object->as<Workload>();
  if (!co_await cluster_.durable() || still_asking(asker) == nullptr) co_return;
  const std::int64_t count = choice_of(&asker).count;
  std::set<std::string> candidates;
  Strings documents;
  for (const Replica* replica : candidates_among(cluster_.state(), *still_asking(asker))) {
    candidates.insert(replica->meta.name);
    documents.push_back(object_text(*replica));
  }
  const VictimPolicy& policy = asker.spec.victims;
  const Result<json::object> answer = co_await ask_hook(
      send_, policy.hook, fmt::format(R"({{"count":{},"candidates":[{}]}})", count, join(documents, ",")),
      policy.timeout);
  const Result<Strings> names = answer ? read_victims(*answer, std::move(candidates), count) : Failure(answer.error());

  co_await cluster_.until_writable();
  if (still_asking(asker) == nullptr) co_return;
  Transaction transaction(cluster_);
  if (!names)
    record_event(transaction, asker, Severity::warning, "HookFailed",
                 fmt::format("the victims' hook failed, so the usual order applies: {}", names.error().message));
  transaction.edit(asker, [&](Workload& next) {
    next.status.victims = {count, choice_of(&asker).asked, true, names.value_or(Strings())};
  });
  (void)transaction.commit();
}

}  // namespace drover
