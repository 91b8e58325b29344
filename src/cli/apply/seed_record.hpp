#pragma once

#include <set>

#include "formats/conversion.hpp"
#include "io/archive.hpp"

namespace drover {

/// What a bound path held when it was last copied into its Volume. With this an apply tells a change that the user has
/// made from one that the containers have made, and copies only the first.
struct SeedRecord {
  /// By the path inside the volume, each file's fingerprint, and " x" after it if the file can be run.
  NameMap<std::string> files;
  /// Those of `files` that have left the user's machine, and that the user has chosen to keep in the volume.
  Strings kept;
  /// In place of `files`, for a tree that is too large to list: one hash of all its names, sizes and times.
  std::string digest;

  /// It changes when something at or below the path does. An empty path is the whole volume.
  std::string digest_below(const std::string& path) const;
  static void describe(Fields<SeedRecord>& fields);
};

/// A bound path as it is now.
struct LocalTree {
  /// Named as in the volume. For a folder the first is ".".
  std::vector<DiskEntry> entries;
  SeedRecord record;
  /// Those that a running program changes in step with other files, so that a copy over one corrupts it.
  std::set<std::string> databases;

  /// Whether it has nothing but folders and what keeps those in git, as in a fresh checkout.
  bool is_blank() const;
};

/// It has no entries if the path is missing.
Result<LocalTree> scan_seed(const Seed& seed);

/// What it takes to bring the user's changes into a volume.
struct SeedChanges {
  Strings copied;
  Strings erased;
  /// Changed both on the user's machine and in the volume.
  Strings clashing;
  /// Gone from the user's machine, so that the volume may have the only copy.
  Strings orphaned;
};

/// The paths that differ between the two.
Strings changed_paths(const SeedRecord& before, const SeedRecord& now);

/// `in_volume` has the fingerprints of those of the changed paths that the volume has.
SeedChanges sort_changes(const SeedRecord& before, const LocalTree& now, const NameMap<std::string>& in_volume,
                         bool is_writable);

}  // namespace drover
