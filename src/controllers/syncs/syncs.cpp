#include "controllers/syncs/syncs.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/yielder.hpp"
#include "cluster/access/principals.hpp"
#include "cluster/events.hpp"
#include "cluster/secret_texts.hpp"
#include "cluster/transaction.hpp"
#include "controllers/syncs/drift.hpp"
#include "model/config.hpp"
#include "model/definition.hpp"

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

/// Gives the readers the lists that they have asked for, as far as the caller may read them. False if they lacked none.
Task<bool> supply_lists(Cluster& cluster, const Caller& caller, Checkout& checkout) {
  bool has_added = false;
  Yielder yielder(cluster.loop());
  for (auto& [key, list] : checkout.lists) {
    if (!list.is_null()) continue;
    has_added = true;
    json::array& items = list.emplace_array();
    const std::vector<const Kind*> kinds = cluster.kinds().served();
    const auto kind = std::ranges::find(kinds, key.first, [](const Kind* one) { return definition_name_of(*one); });
    if (kind == kinds.end() || !authorize(caller, Verb::read, **kind, key.second, "")) continue;
    for (const ObjectPtr& object : cluster.state().list(**kind, (*kind)->namespaced ? key.second : "")) {
      items.emplace_back(object_json(*object));
      if (yielder.is_due()) co_await yielder.rest();
    }
  }
  co_return has_added;
}

}  // namespace

Syncs::Syncs(Cluster& cluster, ApplySender send)
    : cluster_(cluster), send_(std::move(send)), loops_(cluster, Sync::info(), std::bind_front(&Syncs::follow, this)) {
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

  // Once it is known, it holds whatever becomes of that workload later.
  std::string rollback = look.status.rolled_back;
  if (const Sync* latest = loops_.latest(sync); latest != nullptr && rollback.empty())
    rollback = describe_rollback(state, *latest);
  if (!rollback.empty()) {
    look.status.phase = SyncPhase::rolled_back;
    look.status.message = look.status.rolled_back = rollback;
    look.status.drift.clear();
    co_return {};
  }
  if (look.order == SyncOrder::look) CO_TRY(co_await compare(look, commit));
  if (look.order == SyncOrder::apply || (sync.spec.heals_drift && !look.status.drift.empty()))
    co_return co_await apply(look, commit);
  co_return {};
}

Task<Result<>> Syncs::fetch(Look& look) {
  const State& state = cluster_.state();
  const Sync& sync = look.sync;
  constexpr std::size_t most_at_once = 2;
  Semaphore::Turn slot(slots_.try_emplace(sync.meta.ns, most_at_once).first->second);
  co_await slot.wait();

  CO_TRY_LET(login, catalog::login_in(state, sync.meta.ns, sync.spec.secret));
  CO_TRY_LET(variables, secret_texts(state, sync.meta.ns, sync.spec.variables));
  const std::string inputs = inputs_of(state, sync);
  const bool is_admins = !look.caller.is_project();
  CO_TRY_LET(session, co_await catalog::GitSession::open(
                          {sync.spec.url, sync.spec.ref, std::move(login),
                           is_admins ? AddressGuard() : AddressGuard(state, sync.meta.ns), is_admins}));
  const auto git = std::make_shared<catalog::GitSession>(std::move(session));
  CO_TRY_LET(head, co_await git->head());
  look.status.head = head;
  if (look.memory.commit == head && look.memory.inputs == inputs && look.order == SyncOrder::look) co_return {};

  const Result<catalog::GitCommit> commit = co_await git->check_out(catalog::GitSession::Links::as_links);
  if (!commit && commit.error().code != Code::too_large) co_return Failure(commit.error());
  // A commit that is too large is not fetched again each minute.
  Result<CommitDocuments> documents =
      commit ? co_await read(look, git, *commit, std::move(variables)) : Failure(commit.error());
  look.memory = {commit ? commit->id : head, commit ? commit->subject : "", inputs, std::move(documents)};
  look.status.head = look.memory.commit;
  co_return {};
}

Task<Result<CommitDocuments>> Syncs::read(const Look& look, std::shared_ptr<catalog::GitSession> git,
                                          catalog::GitCommit commit, NameMap<std::string> variables) {
  Worker& worker = worker_ ? *worker_ : worker_.emplace();
  // The job owns all that it uses, the session's folder too, since it runs on if this task is cancelled.
  const auto checkout =
      std::make_shared<Checkout>(git->folder(), look.sync, std::move(variables), look.caller.is_project());
  const auto sync = std::make_shared<Sync>();
  std::tie(sync->meta.name, sync->spec) = std::tie(look.sync.meta.name, look.sync.spec);
  while (true) {
    Result<CommitDocuments> documents = co_await worker.run<Result<CommitDocuments>>(
        [git, checkout, sync, id = commit.id] { return read_commit(*checkout, *sync, id); });
    if (co_await supply_lists(cluster_, look.caller, *checkout)) continue;
    if (documents && !commit.submodules.empty())
      documents->warnings.push_back(
          fmt::format("warning: submodules are not fetched, so these are empty: {}", join_some(commit.submodules)));
    co_return documents;
  }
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
