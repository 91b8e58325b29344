#include "controllers/syncs/syncs.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "cluster/access/principals.hpp"
#include "cluster/events.hpp"
#include "cluster/transaction.hpp"
#include "controllers/syncs/drift.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

constexpr Duration longest_fetch = 5min;
/// However often the webhook is called.
constexpr Duration shortest_rest_of_sync = 500ms;

Strings at_most_some(Strings lines) {
  constexpr std::size_t most_lines = 50;
  constexpr std::size_t longest_line = 500;
  lines.resize(std::min(lines.size(), most_lines));
  for (std::string& line : lines) line = printable(line.substr(0, longest_line));
  return lines;
}

std::string causes_in_words(const Error& error) {
  Strings lines;
  for (const Cause& cause : error.causes) lines.push_back(cause.message);
  return join_some(at_most_some(lines.empty() ? Strings{error.message} : lines), 5);
}

/// All but the commit that the documents follow from. The Secret's version stands for its values, which a viewer could
/// guess from a digest.
std::string inputs_of(const State& state, const Sync& sync) {
  const auto* secret = state.get<Secret>(sync.meta.ns, sync.spec.variables);
  const SyncSpec& spec = sync.spec;
  const std::string version = secret == nullptr ? "" : fmt::format("{} {}", secret->meta.uid, secret->meta.generation);
  return short_hash(
      encode(SyncSpec{.url = spec.url, .paths = spec.paths, .arguments = spec.arguments, .profiles = spec.profiles}) +
          version,
      16);
}

}  // namespace

Syncs::Syncs(Cluster& cluster, CommitSource& commits, ApplySender send)
    : cluster_(cluster),
      commits_(commits),
      send_(std::move(send)),
      loops_(cluster, Sync::info(), std::bind_front(&Syncs::follow, this)) {
  cluster.observe(*this);
}

std::shared_ptr<Syncs::Orders> Syncs::orders_for(const Object& sync) {
  std::shared_ptr<Orders>& orders = orders_[sync.meta.uid];
  if (!orders) orders = std::make_shared<Orders>();
  return orders;
}

void Syncs::look_soon(const Sync& sync) {
  const std::shared_ptr<Orders> orders = orders_for(sync);
  ++orders->given;
  orders->news.notify();
}

Task<> Syncs::carry_out(const Sync& sync, SyncOrder order) {
  const std::shared_ptr<Orders> orders = orders_for(sync);
  orders->strongest = std::max(orders->strongest, order);
  look_soon(sync);
  for (const std::int64_t turn = orders->given; orders->answered < turn && !orders->is_withdrawn;)
    co_await orders->news.wait();
}

void Syncs::changed(const Change& change) {
  const Object& object = change.object();
  if (object.as<Sync>() != nullptr && !change.after) {
    const std::shared_ptr<Orders> orders = orders_for(object);
    orders->is_withdrawn = true;
    orders->news.notify();
    orders_.erase(object.meta.uid);
  }
  // A rollback is told at once, and not at the next interval.
  const auto* workload = change.before && change.after ? object.as<Workload>() : nullptr;
  if (workload == nullptr || !workload->status.rollout.is_rollback ||
      workload->status.revision == change.before->as<Workload>()->status.revision)
    return;
  if (const auto* sync = cluster_.state().get<Sync>(object.meta.ns, stack_of(object))) look_soon(*sync);
}

Task<> Syncs::follow(ObjectPtr object) {
  const Sync& sync = *object->as<Sync>();
  Memory memory;
  while (const Sync* latest = loops_.latest(sync)) {
    const std::shared_ptr<Orders> orders = orders_for(sync);
    const std::int64_t turn = orders->given;
    Look look{sync, std::exchange(orders->strongest, SyncOrder::look), memory, latest->status};
    if (const Result<> outcome = sync.spec.is_paused ? Result<>() : co_await take_look(look); !outcome) {
      look.status.phase = SyncPhase::failed;
      look.status.message = causes_in_words(outcome.error());
      memory.compared_at.clear();
    }
    co_await cluster_.until_writable();
    store(sync, std::move(look.status));
    orders->answered = turn;
    orders->news.notify();

    const Duration due = cluster_.loop().uptime() + sync.spec.interval;
    co_await sleep(shortest_rest_of_sync);
    while (orders->given == turn && cluster_.loop().uptime() < due)
      co_await orders->news.wait_for(due - cluster_.loop().uptime());
  }
}

Task<Result<>> Syncs::take_look(Look& look) {
  const State& state = cluster_.state();
  const Sync& sync = look.sync;
  Result<Caller> caller = caller_for(state, look.status.author, cluster_.loop().now());
  if (const Result<> allowed =
          caller ? authorize(*caller, Verb::write, Sync::info(), sync.meta.ns, sync.meta.name).and_then([&] {
            return check_may_change(state, *caller, sync);
          })
                 : Failure(caller.error());
      !allowed)
    co_return fail(Code::forbidden,
                   "its author has lost the rights, since {}; to give it yours, run: drover sync resume {} --take-over",
                   allowed.error().message, sync.meta.name);
  look.caller = std::move(*caller);
  CO_TRY(co_await with_timeout(longest_fetch, fetch(look)));

  const Memory& memory = look.memory;
  if (!memory.read || !*memory.read)
    co_return while_doing(fmt::format("{} was not applied", short_commit(memory.commit)),
                          {Code::invalid, memory.read ? causes_in_words(memory.read->error()) : ""});
  const CommitDocuments& commit = **memory.read;
  if (memory.commit != look.status.commit || memory.inputs != look.status.inputs || look.order == SyncOrder::force)
    co_return co_await apply(look, commit);

  if (note_rollback(look)) co_return {};
  if (look.order == SyncOrder::look) CO_TRY(co_await compare(look, commit));
  const bool must_heal = sync.spec.heals_drift && !look.status.drift.empty();
  if (look.order == SyncOrder::look && !must_heal) co_return {};
  // An apply may wait for a registry, and a rollback that comes meanwhile must stand.
  const Error overtaken{Code::conflict, "a workload was rolled back meanwhile"};
  Result<> applied = co_await unless(until_rolled_back(sync), overtaken, apply(look, commit));
  co_return !applied && note_rollback(look) ? Result<>() : std::move(applied);
}

std::string Syncs::rollback_of(const Sync& sync) const {
  const Sync* latest = loops_.latest(sync);
  return latest == nullptr ? "" : describe_rollback(cluster_.state(), *latest);
}

bool Syncs::note_rollback(Look& look) const {
  // Once it is known, it holds whatever becomes of that workload later.
  if (look.status.rolled_back.empty()) look.status.rolled_back = rollback_of(look.sync);
  if (look.status.rolled_back.empty()) return false;
  look.status.phase = SyncPhase::rolled_back;
  look.status.message = look.status.rolled_back;
  look.status.drift.clear();
  return true;
}

Task<> Syncs::until_rolled_back(const Sync& sync) {
  const std::shared_ptr<Orders> orders = orders_for(sync);
  while (rollback_of(sync).empty()) co_await orders->news.wait();
}

Task<Result<>> Syncs::fetch(Look& look) {
  const std::string inputs = inputs_of(cluster_.state(), look.sync);
  const bool is_read_already = look.memory.inputs == inputs && look.order == SyncOrder::look;
  CO_TRY_LET(commit, co_await commits_.fetch(look.sync, look.caller, is_read_already ? look.memory.commit : ""));
  look.status.head = commit ? commit->id : look.memory.commit;
  if (!commit) co_return {};
  if (commit->has_failed_in_transit) co_return Failure(commit->documents.error());
  look.memory = {commit->id, commit->subject, inputs, std::move(commit->documents)};
  co_return {};
}

Task<Result<json::object>> Syncs::send(const Look& look, const CommitDocuments& commit, ApplyMode mode) const {
  Result<json::object> reply = co_await send_(look.caller, look.sync.meta.ns, to_json(commit.body), mode);
  if (reply) co_return reply;
  for (Cause& cause : reply.error().causes) {
    if (cause.document < commit.documents.size())
      cause.message = fmt::format("{}: {}", commit.documents[cause.document].place_of(cause.field), cause.message);
  }
  co_return fail(reply.error().code, "{} {}: {}", short_commit(look.memory.commit),
                 look.memory.commit == look.status.commit ? "can no longer be applied" : "was not applied",
                 causes_in_words(reply.error()));
}

Task<Result<>> Syncs::compare(Look& look, const CommitDocuments& commit) {
  std::string fingerprint = fingerprint_of_stacks(cluster_.state(), look.sync);
  if (fingerprint != look.memory.compared_at) {
    CO_TRY_LET(reply, co_await send(look, commit, ApplyMode::dry_run));
    look.status.drift = at_most_some(drift_in(Peek(reply)));
    look.memory.compared_at = std::move(fingerprint);
  }
  look.status.phase = look.status.drift.empty() ? SyncPhase::synced : SyncPhase::drifted;
  look.status.message.clear();
  co_return {};
}

Task<Result<>> Syncs::apply(Look& look, const CommitDocuments& commit) {
  const Sync& sync = look.sync;
  SyncStatus& status = look.status;
  if (status.commit.empty() && look.order != SyncOrder::force) {
    CO_TRY_LET(trial, co_await send(look, commit, ApplyMode::dry_run));
    if (const Strings others = pruned_in(Peek(trial)); !others.empty())
      co_return fail(Code::conflict,
                     "stack/{} exists already, and has members that the repository lacks: {}; --force prunes those",
                     sync.meta.name, join_some(others, 5));
  }
  CO_TRY_LET(reply, co_await send(look, commit, ApplyMode::in_earnest));
  Strings warnings = commit.warnings;
  for (std::size_t i = 0; const Peek result : Peek(reply)["results"].items()) {
    for (const Peek warning : result["warnings"].items())
      warnings.push_back(fmt::format("{}: warning: {}", commit.documents.at(i).place_of(warning["field"].text()),
                                     warning["message"].text()));
    ++i;
  }
  status = {.author = status.author,
            .phase = SyncPhase::synced,
            .commit = look.memory.commit,
            .subject = look.memory.subject,
            .inputs = look.memory.inputs,
            .applied = cluster_.loop().now(),
            .head = status.head,
            .revisions = revisions_of_stacks(cluster_.state(), sync),
            .warnings = at_most_some(std::move(warnings))};
  look.memory.compared_at.clear();
  co_return {};
}

void Syncs::store(const Sync& sync, SyncStatus status) {
  // The apply itself may have changed the spec, if the repository holds its own Sync.
  const auto* latest = cluster_.state().get<Sync>(sync.meta.ns, sync.meta.name);
  if (latest == nullptr || latest->meta.uid != sync.meta.uid) return;
  const SyncStatus& before = latest->status;
  status.author = before.author;
  status.observed_generation = sync.meta.generation;
  if (same(status, before)) return;

  Transaction transaction(cluster_);
  if (status.applied != before.applied)
    record_event(transaction, sync, Severity::normal, "Synced",
                 fmt::format("applied {}: {}", short_commit(status.commit), status.subject));
  if (status.message != before.message && !status.message.empty())
    record_event(transaction, sync, Severity::warning,
                 status.phase == SyncPhase::failed ? "SyncFailed" : "CommitRolledBack", status.message);
  if (status.drift != before.drift && !status.drift.empty())
    record_event(transaction, sync, Severity::warning, "Drifted", join_some(status.drift));
  transaction.edit(*latest, [&](Sync& next) { next.status = std::move(status); });
  (void)transaction.commit();
}

}  // namespace drover
