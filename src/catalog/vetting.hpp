#pragma once

#include <set>

#include "catalog/fetching.hpp"

namespace drover::catalog {

/// What a catalog has, by the entries' names.
using Entries = NameMap<EntrySpec>;

struct Vetted {
  Entries entries;
  /// The earlier status, with its problems and its guards against rollback brought up to date.
  CatalogStatus status;
  /// For an author.
  Strings warnings;
  Strings passed_over;
};

/// Checks the signatures, reads each entry and tries it out. One that fails is a problem, and keeps the copy that it
/// has in `last_good`. An error means that none of it can be trusted.
Result<Vetted> vet(const Catalog& catalog, const Fetched& fetched, const Entries& last_good);

/// The images that the entry names by a tag, with its dependencies' among `entries`: under its defaults, and under each
/// single choice that an option offers.
std::set<std::string> images_of(const EntrySpec& spec, const Entries& entries);

/// The entries of the catalog that is built in.
const Entries& starter_entries();

}  // namespace drover::catalog
