#pragma once

#include "cli/client/client.hpp"
#include "cli/commands.hpp"

namespace drover {

struct UserOptions {
  std::string name;
  /// Each may be several, with commas between them.
  Strings namespaces;
  bool is_lead = false;
  std::optional<std::int64_t> uid;
  std::optional<std::int64_t> gid;
  std::string ttl;
  bool keeps_tokens = false;
};

Exit run_user_add(Client& client, UserOptions options);
Exit run_user_token(Client& client, UserOptions options);
/// With namespaces, the user only leaves those, or stops leading them.
Exit run_user_remove(Client& client, UserOptions options);
Exit run_whoami(Client& client, std::string format);

}  // namespace drover
