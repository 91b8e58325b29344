#include "controllers/catalogs/refresher.hpp"

#include "catalog/git.hpp"
#include "catalog/offers.hpp"
#include "cluster/access/footprint.hpp"
#include "cluster/events.hpp"
#include "model/config.hpp"

namespace drover::catalog {
namespace {

Entries last_good_of(const State& state, const Catalog& catalog) {
  Entries entries;
  for (const EntrySpec* spec : entries_of(state, catalog)) entries[spec->name] = *spec;
  return entries;
}

/// Gives whether anything changed.
bool store_entries(Transaction& transaction, const Catalog& catalog, Entries entries) {
  const std::size_t before = transaction.mark();
  const ObjectSet<Object>& dependents = transaction.state().dependents_of(catalog);
  for (const Object* dependent : std::vector(dependents.begin(), dependents.end())) {
    const auto* known = dependent->as<CatalogEntry>();
    if (known == nullptr) continue;
    const auto fresh = entries.extract(known->spec.name);
    if (!fresh) {
      transaction.erase(*known);
    } else if (!same(known->spec, fresh.mapped())) {
      transaction.edit(*known, [&](CatalogEntry& next) {
        next.spec = fresh.mapped();
        ++next.meta.generation;
      });
    }
  }
  for (auto& [name, spec] : entries) {
    CatalogEntry entry;
    entry.meta = {CatalogEntry::name_for(catalog.meta.name, name), catalog.meta.ns};
    entry.meta.owners.edit() = {catalog.as_owner()};
    entry.spec = std::move(spec);
    transaction.create(std::move(entry));
  }
  return transaction.mark() != before;
}

/// A project's catalog keeps the entries that it has, if the new ones are more than its namespace may store.
Result<Vetted> if_it_fits(Transaction& transaction, const Catalog& catalog, Vetted vetted) {
  if (!catalog.meta.by_project) return vetted;
  const std::size_t before = transaction.mark();
  store_entries(transaction, catalog, vetted.entries);
  const Result<> fits = check_footprint(transaction, {Role::project, catalog.meta.ns});
  transaction.roll_back_to(before);
  if (!fits) return Failure(fits.error());
  return vetted;
}

}  // namespace

Refresher::Refresher(Cluster& cluster) : cluster_(cluster), tasks_(cluster.loop()) {
  cluster.observe(*this);
  tasks_.spawn(run());
}

void Refresher::reloaded() {
  // What was stored last may be gone.
  for (auto& [uid, watch] : watches_) watch.revision.clear();
  is_due_ = true;
  work_.notify();
}

void Refresher::changed(const Change& change) {
  if (change.object().as<Catalog>() == nullptr ||
      (change.before && change.after && change.before->meta.generation == change.after->meta.generation))
    return;
  is_due_ = true;
  work_.notify();
}

Task<> Refresher::refresh(const Catalog& catalog) {
  const std::string uid = catalog.meta.uid;
  while (is_due_) co_await answered_.wait();
  Watch* watch = lookup(watches_, uid);
  if (watch == nullptr) co_return;
  const std::int64_t turn = ++watch->asked;
  watch->wanted.notify();
  while (watches_.contains(uid) && watch->answered < turn) co_await answered_.wait();
}

Task<Result<Vetted>> Refresher::fetch_and_vet(Watch& watch, std::shared_ptr<const Catalog> catalog) {
  const bool has_same_spec = std::exchange(watch.generation, catalog->meta.generation) == catalog->meta.generation;
  const std::string known = has_same_spec ? watch.revision : "";
  if (!has_same_spec) watch.memory = {};
  watch.revision.clear();
  CO_TRY_LET(login, login_in(cluster_.state(), catalog->meta.ns, catalog->spec.secret));
  Worker& worker = worker_ ? *worker_ : worker_.emplace();
  const Fetch what{catalog->spec, std::move(login), known, worker, AddressGuard::of(cluster_.state(), *catalog),
                   watch.memory};
  CO_TRY_LET(fetched, co_await fetch(what));
  Entries last_good = last_good_of(cluster_.state(), *catalog);
  const std::string revision = fetched.revision;
  Result<Vetted> vetted = revision == known
                              ? Vetted{std::move(last_good), catalog->status}
                              : co_await worker.run<Result<Vetted>>([catalog, fetched = std::move(fetched), last_good] {
                                  return vet(*catalog, fetched, last_good);
                                });
  if (vetted) watch.revision = revision;
  co_return vetted;
}

Result<> Refresher::keep(const Catalog& catalog, const Result<Vetted>& fetched) {
  Transaction transaction(cluster_);
  const Result<Vetted> vetted = fetched ? if_it_fits(transaction, catalog, *fetched) : fetched;
  CatalogStatus status = vetted ? vetted->status : catalog.status;
  if (store_entries(transaction, catalog, vetted ? vetted->entries : last_good_of(transaction.state(), catalog))) {
    status.updated = transaction.now();
    note_upgrades(transaction);
  }
  constexpr std::size_t most_problems = 100;
  status.problems.resize(std::min(status.problems.size(), most_problems));
  status.observed_generation = catalog.meta.generation;
  status.entries = std::ssize(entries_of(transaction.state(), catalog));
  status.failure = vetted ? "" : vetted.error().message;
  if (!vetted && status.failure != catalog.status.failure)
    record_event(transaction, catalog, Severity::warning,
                 vetted.error().code == Code::forbidden ? "Refused" : "RefreshFailed", status.failure);
  if (!same(status, catalog.status)) transaction.edit(catalog, [&](Catalog& next) { next.status = status; });
  TRY(transaction.commit());
  // So that what did not fit is fetched anew.
  return vetted || !fetched ? Result<>() : Failure(vetted.error());
}

Task<> Refresher::refresh_once(Watch& watch, std::shared_ptr<const Catalog> catalog) {
  const Result<Vetted> vetted = co_await fetch_and_vet(watch, catalog);
  co_await cluster_.until_writable();
  const auto* latest = cluster_.state().get<Catalog>(catalog->meta.ns, catalog->meta.name);
  const bool is_same =
      latest != nullptr && latest->meta.uid == catalog->meta.uid && latest->meta.generation == catalog->meta.generation;
  if (!is_same || !keep(*latest, vetted)) watch.revision.clear();
}

Task<> Refresher::keep_fresh(Watch& watch, std::string ns, std::string name) {
  while (const auto catalog =
             std::static_pointer_cast<const Catalog>(cluster_.state().find(Catalog::info(), ns, name))) {
    const std::int64_t turn = watch.asked;
    co_await refresh_once(watch, catalog);
    watch.answered = turn;
    answered_.notify();
    const Duration rest = std::max(catalog->spec.usual_interval(), std::exchange(watch.memory.throttled_for, 0s));
    if (watch.asked == turn) co_await watch.wanted.wait_for(rest);
  }
}

Task<> Refresher::run() {
  while (true) {
    co_await cluster_.until_writable();
    std::set<std::string> present;
    for (const ObjectPtr& catalog : cluster_.state().list(Catalog::info())) {
      present.insert(catalog->meta.uid);
      Watch& watch = watches_.try_emplace(catalog->meta.uid, cluster_.loop()).first->second;
      if (watch.tasks.empty()) watch.tasks.spawn(keep_fresh(watch, catalog->meta.ns, catalog->meta.name));
      if (watch.generation == catalog->meta.generation) continue;
      ++watch.asked;
      watch.wanted.notify();
    }
    std::erase_if(watches_, [&](const auto& watch) { return !present.contains(watch.first); });
    {
      Transaction transaction(cluster_);
      note_upgrades(transaction);
      (void)transaction.commit();
    }
    is_due_ = false;
    answered_.notify();
    while (!is_due_) co_await work_.wait();
  }
}

}  // namespace drover::catalog
