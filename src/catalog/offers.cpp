#include "catalog/offers.hpp"

#include "catalog/minisign.hpp"

namespace drover::catalog {
namespace {

Failure no_such_entry(const State& state, std::string_view ns, std::string_view from, std::string_view name,
                      const std::vector<std::string_view>& names) {
  std::vector<std::string_view> catalogs{starter_catalog};
  for (const Catalog* catalog : catalogs_for(state, ns)) {
    catalogs.emplace_back(catalog->meta.name);
    if (!from.empty() && from != catalog->meta.name) continue;
    for (const CatalogProblem& problem : catalog->status.problems) {
      if (problem.file.find(name) != std::string::npos)
        return fail(Code::not_found, "the entry {} cannot be used: {}", quote(name), problem.message);
    }
    if (!from.empty() && !catalog->status.failure.empty())
      return fail(Code::not_found, "{} has no entry {}, and its last refresh failed: {}", catalog->title(), quote(name),
                  catalog->status.failure);
  }
  if (!from.empty() && std::ranges::count(catalogs, from) == 0)
    return fail(Code::not_found, "there is no catalog {}{}", quote(from), suggestion(from, catalogs));
  return fail(Code::not_found, "there is no entry {}{}{}", quote(name), from.empty() ? "" : fmt::format(" in {}", from),
              suggestion(name, names));
}

}  // namespace

std::vector<const Catalog*> catalogs_for(const State& state, std::string_view ns) {
  NameMap<const Catalog*> by_name;
  for (const ObjectPtr& object : state.list(Catalog::info())) {
    const auto* catalog = object->as<Catalog>();
    if (catalog->meta.ns == ns || (catalog->spec.is_shared && !by_name.contains(catalog->meta.name)))
      by_name[catalog->meta.name] = catalog;
  }
  std::vector<const Catalog*> all;
  for (const auto& [name, catalog] : by_name) all.push_back(catalog);
  return all;
}

std::vector<const EntrySpec*> entries_of(const State& state, const Catalog& catalog) {
  std::vector<const EntrySpec*> all;
  for (const Object* dependent : state.dependents_of(catalog)) {
    const auto* entry = dependent->as<CatalogEntry>();
    if (entry != nullptr &&
        (catalog.spec.keys.empty() || std::ranges::count(catalog.spec.keys, entry->spec.signed_by, key_id_of) > 0))
      all.push_back(&entry->spec);
  }
  return all;
}

std::vector<const EntrySpec*> offers_for(const State& state, std::string_view ns) {
  std::vector<const EntrySpec*> all;
  for (const Catalog* catalog : catalogs_for(state, ns))
    std::ranges::copy(entries_of(state, *catalog), std::back_inserter(all));
  for (const auto& [name, spec] : starter_entries()) all.push_back(&spec);
  return all;
}

Result<EntrySpec> find_offer(const State& state, std::string_view ns, const std::string& wanted) {
  const auto [from, name] = cut(wanted, '/').value_or(std::pair<std::string_view, std::string_view>("", wanted));
  std::vector<std::string_view> names;
  const EntrySpec* found = nullptr;
  for (const EntrySpec* offer : offers_for(state, ns)) {
    if (!from.empty() && offer->catalog != from) continue;
    names.emplace_back(offer->name);
    if (offer->name != name || (found != nullptr && offer->catalog == starter_catalog)) continue;
    if (found != nullptr) return fail(Code::bad_request, "say which: {} or {}", found->id(), offer->id());
    found = offer;
  }
  return found == nullptr ? no_such_entry(state, ns, from, name, names) : Result<EntrySpec>(*found);
}

void note_upgrades(Transaction& transaction) {
  const State& state = transaction.state();
  NameMap<NameMap<const EntrySpec*>> offers;
  for (const ObjectPtr& object : state.list(Stack::info())) {
    const Stack& stack = *object->as<Stack>();
    if (stack.spec.parts.empty()) continue;
    const auto [known, fresh] = offers.try_emplace(stack.meta.ns);
    for (const EntrySpec* offer : fresh ? offers_for(state, stack.meta.ns) : std::vector<const EntrySpec*>())
      known->second[offer->id()] = offer;
    NameMap<std::string> upgrades;
    for (const InstalledEntry& part : stack.spec.parts) {
      const EntrySpec* const* offer = lookup(known->second, part.entry);
      if (offer != nullptr && (*offer)->digest != part.digest) upgrades[part.entry] = (*offer)->version;
    }
    if (upgrades != stack.status.upgrades)
      transaction.edit(stack, [&](Stack& next) { next.status.upgrades = upgrades; });
  }
}

}  // namespace drover::catalog
