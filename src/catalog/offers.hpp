#pragma once

#include "catalog/vetting.hpp"
#include "cluster/transaction.hpp"

namespace drover::catalog {

/// The namespace's own and the shared ones, in order of name. One of its own hides a shared one of that name.
std::vector<const Catalog*> catalogs_for(const State& state, std::string_view ns);
/// The entries that the catalog's present keys vouch for.
std::vector<const EntrySpec*> entries_of(const State& state, const Catalog& catalog);
/// All that the namespace can install, the starter's last.
std::vector<const EntrySpec*> offers_for(const State& state, std::string_view ns);

/// By `catalog/name`, or by a name that only one catalog has. The starter's gives way to any other's.
Result<EntrySpec> find_offer(const State& state, std::string_view ns, const std::string& wanted);

/// Tells each installed Stack which of its entries its catalogs have another copy of.
void note_upgrades(Transaction& transaction);

}  // namespace drover::catalog
