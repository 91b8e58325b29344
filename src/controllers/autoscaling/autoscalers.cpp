#include "controllers/autoscaling/autoscalers.hpp"

#include "cluster/access/authorship.hpp"
#include "cluster/events.hpp"
#include "cluster/stopping.hpp"
#include "state/dependencies.hpp"

namespace drover {
namespace {

constexpr std::size_t changes_shown = 5;
/// So that a request which nothing answers does not have it look without a pause.
constexpr Duration shortest_wait = 100ms;

std::string webhook_body(const Autoscaler& autoscaler, const Workload& workload, const AutoscalerInput& evidence) {
  json::object body{{"namespace", workload.meta.ns}, {"workload", workload.meta.name}, {"replicas", evidence.count},
                    {"desired", evidence.total()},   {"ready", workload.status.ready}, {"min", autoscaler.spec.min},
                    {"max", autoscaler.spec.max}};
  if (!evidence.share.empty()) body[name_of(workload.spec.per)] = evidence.share;
  json::object& all = object_at(body, "metrics");
  for (const auto& [key, readings] : evidence.readings) {
    if (readings.measured == 0) continue;
    all[key] = json::object{{"sum", readings.sum}, {"mean", evidence.mean_of(key)}, {"missing", readings.missing}};
  }
  return to_json(body);
}

Task<> ask_webhook(const HookSender& send, WebhookPolicy policy, AddressGuard guard, std::string body,
                   Result<std::int64_t>& count) {
  const Result<json::object> answer =
      co_await ask_hook(send, policy.url, std::move(guard), std::move(body), policy.timeout);
  const json::value* given = answer ? answer->if_contains("replicas") : nullptr;
  if (given != nullptr && given->is_int64() && given->get_int64() >= 0) {
    count = given->get_int64();
  } else {
    count = answer ? fail(Code::failed, "its answer has no whole number of replicas") : Failure(answer.error());
  }
}

void note_change(Autoscaler& autoscaler, CountChange change) {
  std::vector<CountChange>& changes = autoscaler.status.changes;
  const AutoscalerSpec& spec = autoscaler.spec;
  const Time needed_after =
      change.time - std::max(spec.up.limit ? spec.up.per : 0s, spec.down.limit ? spec.down.per : 0s);
  while (changes.size() >= changes_shown && changes.front().time <= needed_after) changes.erase(changes.begin());
  changes.push_back(std::move(change));
}

}  // namespace

Autoscalers::Autoscalers(Cluster& cluster, Dispatcher& nodes, HookSender send)
    : cluster_(cluster), nodes_(nodes), send_(std::move(send)) {
  cluster.observe(*this);
  reloaded();
}

void Autoscalers::changed(const Change& change) {
  const Object& object = change.object();
  if (object.as<Autoscaler>() == nullptr) return;
  if (change.before && change.after && change.before->meta.generation == object.meta.generation) return;
  loops_.erase(object.meta.uid);
  if (!change.after) return;
  AutoscalerLoop& scaler = loops_.try_emplace(object.meta.uid, change.after, nodes_, cluster_.loop()).first->second;
  scaler.scope.spawn(run(scaler));
}

void Autoscalers::reloaded() {
  loops_.clear();
  for (const ObjectPtr& autoscaler : cluster_.state().list(Autoscaler::info())) changed({nullptr, autoscaler});
}

const Decision* Autoscalers::last_decision(const Object& autoscaler) const {
  const AutoscalerLoop* scaler = lookup(loops_, autoscaler.meta.uid);
  return scaler == nullptr || !scaler->decision ? nullptr : &*scaler->decision;
}

const Workload* Autoscalers::workload_of(const AutoscalerLoop& scaler) const {
  const auto* workload = cluster_.state().get<Workload>(scaler.subject->meta.ns, scaler.spec().workload);
  return workload != nullptr && workload->spec.mode == Mode::managed && !workload->meta.is_being_deleted() &&
                 !is_stopped(cluster_.state(), *workload) && !workload->status.revision.empty()
             ? workload
             : nullptr;
}

Task<> Autoscalers::consult_webhooks(const AutoscalerLoop& scaler, std::vector<AutoscalerInput>& inputs) {
  constexpr std::size_t most_at_once = 64;
  const State& state = cluster_.state();
  const auto* latest = state.get<Autoscaler>(scaler.subject->meta.ns, scaler.subject->meta.name);
  const AddressGuard guard = AddressGuard::of(state, *latest);
  std::vector<std::vector<Task<>>> waves(1);
  for (AutoscalerInput& evidence : inputs) {
    if (waves.back().size() >= most_at_once) waves.emplace_back();
    for (std::size_t i = 0; i < scaler.spec().policies.size(); ++i) {
      if (const std::optional<WebhookPolicy>& webhook = scaler.spec().policies[i].webhook)
        waves.back().push_back(ask_webhook(
            send_, *webhook, guard, webhook_body(*scaler.subject->as<Autoscaler>(), *workload_of(scaler), evidence),
            evidence.webhook_answers[i]));
    }
  }
  for (std::vector<Task<>>& questions : waves) co_await all_of(std::move(questions));
}

void Autoscalers::decide(AutoscalerLoop& scaler, const std::vector<AutoscalerInput>& inputs) {
  constexpr std::size_t most_lines = 200;
  const Autoscaler& autoscaler = *cluster_.state().get<Autoscaler>(scaler.subject->meta.ns, scaler.subject->meta.name);
  const WorkloadSpec& spec = workload_of(scaler)->spec;
  Decision all;
  std::vector<CountChange> changes;
  NameMap<std::int64_t> counts;
  NameMap<Answers> earlier = std::exchange(scaler.answers, {});
  for (const AutoscalerInput& input : inputs) {
    const Decision own = decide_count(autoscaler, input, scaler.answers[input.share] = std::move(earlier[input.share]));
    const std::string where = input.share.empty() ? "" : input.share + ": ";
    all.count = std::max(all.count, own.count);
    if (all.problem.empty() && !own.problem.empty()) all.problem = where + own.problem;
    for (const std::string& line : own.arithmetic) {
      if (all.arithmetic.size() < most_lines) all.arithmetic.push_back(where + line);
    }
    const std::int64_t next = spec.within_bounds(own.count);
    if (!input.share.empty()) counts[input.share] = next;
    if (next != input.count) changes.push_back({cluster_.loop().now(), input.count, next, input.share});
  }
  act(scaler, all, changes, counts);
}

void Autoscalers::act(AutoscalerLoop& scaler, const Decision& decision, const std::vector<CountChange>& changes,
                      const NameMap<std::int64_t>& counts) {
  scaler.decision = decision;
  const Autoscaler& autoscaler = *cluster_.state().get<Autoscaler>(scaler.subject->meta.ns, scaler.subject->meta.name);
  if (changes.empty() && decision.problem == autoscaler.status.problem && counts == autoscaler.status.counts) return;

  Transaction transaction(cluster_);
  if (!decision.problem.empty() && decision.problem != autoscaler.status.problem)
    record_event(transaction, autoscaler, Severity::warning, "NoAnswer", decision.problem);
  if (!changes.empty()) {
    // Of separate counts the workload keeps the highest, so that deleting the Autoscaler takes nothing away.
    const Workload& workload = *workload_of(scaler);
    const std::int64_t count = workload.spec.within_bounds(decision.count);
    if (workload.spec.replicas != Count{count}) set_count(transaction, workload, "", count);
    note_change_by(transaction, author_of(autoscaler), workload);
    Strings words;
    for (const CountChange& change : changes)
      words.push_back(
          fmt::format("{}{}from {} to {}", change.share, change.share.empty() ? "" : " ", change.from, change.to));
    record_event(transaction, autoscaler, Severity::normal, "Scaled", join_some(words, 5));
  }
  transaction.edit(autoscaler, [&](Autoscaler& changed) {
    changed.status.problem = decision.problem;
    changed.status.counts = counts;
    for (const CountChange& change : changes) note_change(changed, change);
    if (!changes.empty()) changed.status.arithmetic = decision.arithmetic;
  });
  (void)transaction.commit();
}

Task<> Autoscalers::wait_for_request(NameMap<wire::UsageQuery> proxies, Duration length) {
  Signal woken;
  const auto watch = [](Dispatcher& nodes, std::string node, wire::UsageQuery query, Signal& signal) -> Task<> {
    co_await sleep(shortest_wait);
    if (co_await ask_for_usage(nodes, std::move(node), std::move(query))) signal.notify();
  };
  Scope watchers(cluster_.loop());
  for (auto& [node, query] : proxies) {
    query.awaits_request = length;
    watchers.spawn(watch(nodes_, node, std::move(query), woken));
  }
  co_await woken.wait_for(length);
}

Task<> Autoscalers::run(AutoscalerLoop& scaler) {
  const AutoscalerSpec& spec = scaler.spec();
  const State& state = cluster_.state();
  // Its workload may have come in the same change, and have no Revision yet.
  for (co_await yield();;) {
    co_await cluster_.until_writable();
    const Duration due = cluster_.loop().uptime() + spec.interval;
    if (workload_of(scaler) == nullptr) {
      const auto* named = state.get<Workload>(scaler.subject->meta.ns, spec.workload);
      const char* trouble = named == nullptr                    ? "does not exist"
                            : named->spec.mode != Mode::managed ? "keeps no count of its own"
                                                                : nullptr;
      act(scaler, {.problem = trouble == nullptr ? "" : fmt::format("workload/{} {}", spec.workload, trouble)});
      co_await sleep(std::min<Duration>(spec.interval, 1s));
      continue;
    }
    const std::int64_t generation = workload_of(scaler)->meta.generation;
    const auto is_unchanged = [&] {
      return workload_of(scaler) != nullptr && workload_of(scaler)->meta.generation == generation;
    };
    const Survey survey(state, spec, *workload_of(scaler), cluster_.loop().now());
    co_await scaler.meter.measure(survey.queries());
    std::vector<AutoscalerInput> evidence = survey.evidence(scaler.meter);
    if (is_unchanged()) co_await consult_webhooks(scaler, evidence);
    co_await cluster_.until_writable();
    if (is_unchanged()) decide(scaler, evidence);

    const bool is_asleep = scaler.decision && scaler.decision->count == 0;
    co_await wait_for_request(is_asleep ? survey.queries_for_proxies() : NameMap<wire::UsageQuery>(),
                              std::max(due - cluster_.loop().uptime(), 2 * shortest_wait));
  }
}

}  // namespace drover
