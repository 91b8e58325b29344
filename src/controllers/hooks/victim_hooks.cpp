#include "controllers/hooks/victim_hooks.hpp"

#include "cluster/events.hpp"
#include "plan/shares.hpp"
#include "plan/victims.hpp"

namespace drover {
namespace {

VictimChoice choice_of(const Object* object) {
  const Workload* workload = object == nullptr ? nullptr : object->as<Workload>();
  return workload == nullptr ? VictimChoice() : workload->status.victims.value_or(VictimChoice());
}

bool is_open(const VictimChoice& choice) { return choice.count > 0 && !choice.is_settled; }

/// `candidates` has the share of each, and `excess` how many each share has too many.
Result<Strings> read_victims(const json::object& answer, NameMap<std::string> candidates, NameMap<std::int64_t> excess,
                             std::int64_t count) {
  const std::vector<Peek> given = Peek(answer)["victims"].items();
  if (std::ssize(given) != count)
    return fail(Code::failed, "it named {} and not {}", counted(std::ssize(given), "victim"), count);
  Strings names;
  for (const Peek name : given) {
    const auto candidate = candidates.extract(name.text());
    if (!candidate) return fail(Code::failed, "victims[{}] is not a candidate, or is there twice", names.size());
    if (--excess[candidate.mapped()] < 0)
      return fail(Code::failed, "victims[{}] is one too many from its node, group or batch", names.size());
    names.push_back(name.text());
  }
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
  const Workload& latest = *still_asking(asker);
  const Shares shares(cluster_.state(), latest);
  const NameMap<std::int64_t> excess = shares.excess();
  NameMap<std::string> candidates;
  Strings documents;
  for (const Replica* replica : in_victim_order(cluster_.state(), latest)) {
    if (!replica->spec.replaces.empty() || !excess.contains(shares.name_of(*replica))) continue;
    candidates[replica->meta.name] = shares.name_of(*replica);
    documents.push_back(object_text(*replica));
  }
  const VictimPolicy& policy = asker.spec.victims;
  const Result<json::object> answer = co_await ask_hook(
      send_, policy.hook, AddressGuard::of(cluster_.state(), latest),
      fmt::format(R"({{"count":{},"candidates":[{}]}})", count, join(documents, ",")), policy.timeout);
  const Result<Strings> names =
      answer ? read_victims(*answer, std::move(candidates), excess, count) : Failure(answer.error());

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
