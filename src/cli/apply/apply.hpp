#pragma once

#include "cli/apply/seeding.hpp"
#include "cli/commands.hpp"

namespace drover {

/// The flags of `apply` and `diff` that are about images.
struct ImageOptions {
  /// `always`, `missing`, `never`, or empty.
  std::string pull;
  bool sends_logins = false;
  bool skips_builds = false;
};

/// The flags of `apply` that are about a Compose project's data.
struct DataOptions {
  OnConflict on_conflict = OnConflict::refuse;
  bool takes_over = false;
  bool is_for_project = false;
};

Exit run_apply(Client& client, ApplyOptions options, ImageOptions images, DataOptions data);

/// A dry run of `apply` that prints what would change. Its exit code is 1 if anything would.
Exit run_diff(Client& client, ApplyOptions options, ImageOptions images);

}  // namespace drover
