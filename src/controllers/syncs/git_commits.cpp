#include "controllers/syncs/git_commits.hpp"

#include <algorithm>

#include "base/yielder.hpp"
#include "cluster/secret_texts.hpp"
#include "model/definition.hpp"

namespace drover {
namespace {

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

Task<Result<std::optional<FetchedCommit>>> GitCommits::fetch(const Sync& sync, const Caller& caller,
                                                             std::string known) {
  const State& state = cluster_.state();
  constexpr std::size_t most_at_once = 2;
  Semaphore::Turn slot(slots_.try_emplace(sync.meta.ns, most_at_once).first->second);
  co_await slot.wait();

  CO_TRY_LET(login, catalog::login_in(state, sync.meta.ns, sync.spec.secret));
  CO_TRY_LET(variables, secret_texts(state, sync.meta.ns, sync.spec.variables));
  const bool is_admins = !caller.is_project();
  CO_TRY_LET(session, co_await catalog::GitSession::open(
                          {sync.spec.url, sync.spec.ref, std::move(login),
                           is_admins ? AddressGuard() : AddressGuard(state, sync.meta.ns), is_admins}));
  const auto git = std::make_shared<catalog::GitSession>(std::move(session));
  CO_TRY_LET(head, co_await git->head());
  if (head == known) co_return std::nullopt;

  const Result<catalog::GitCommit> commit = co_await git->check_out(catalog::GitSession::Links::as_links);
  // A commit that is too large is not fetched again each minute.
  if (!commit) co_return FetchedCommit{head, "", Failure(commit.error()), commit.error().code != Code::too_large};
  Result<CommitDocuments> documents = co_await read(sync, caller, git, *commit, std::move(variables));
  co_return FetchedCommit{commit->id, commit->subject, std::move(documents)};
}

Task<Result<CommitDocuments>> GitCommits::read(const Sync& sync, const Caller& caller,
                                               std::shared_ptr<catalog::GitSession> git, catalog::GitCommit commit,
                                               NameMap<std::string> variables) {
  Worker& worker = worker_ ? *worker_ : worker_.emplace();
  // The job owns all that it uses, the session's folder too, since it runs on if this task is cancelled.
  const auto checkout = std::make_shared<Checkout>(git->folder(), sync, std::move(variables), caller.is_project());
  const auto copy = std::make_shared<Sync>();
  std::tie(copy->meta.name, copy->spec) = std::tie(sync.meta.name, sync.spec);
  while (true) {
    Result<CommitDocuments> documents = co_await worker.run<Result<CommitDocuments>>(
        [git, checkout, copy, id = commit.id] { return read_commit(*checkout, *copy, id); });
    if (co_await supply_lists(cluster_, caller, *checkout)) continue;
    if (documents && !commit.submodules.empty())
      documents->warnings.push_back(
          fmt::format("warning: submodules are not fetched, so these are empty: {}", join_some(commit.submodules)));
    co_return documents;
  }
}

}  // namespace drover
