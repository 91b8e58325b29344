#pragma once

#include "cli/commands.hpp"

namespace drover {

struct AuditOptions {
  std::string since;
  std::string user;
  std::optional<std::int64_t> tail;
  /// `wide`, `json` or empty.
  std::string output;
};

Exit run_audit(Client& client, AuditOptions options);

}  // namespace drover
