#pragma once

#include <optional>
#include <string>

#include "cli/commands.hpp"

namespace drover {

struct JobActionOptions {
  Strings names;
  /// As `--array` takes them. Empty for the whole Job.
  std::string indexes;
  /// For `cancel`, in place of the names.
  std::string user;
  bool is_for_own = false;
  bool dry_run = false;
};

Exit run_cancel(Client& client, JobActionOptions options);
Exit run_retry(Client& client, JobActionOptions options);

}  // namespace drover
