#include "base/version.hpp"

#include "cli/client/client.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace drover {

Exit run_version(Client& client, bool client_only) {
  say(fmt::format("Client: {}", version()));
  if (client_only) co_return exit_code::done;
  CO_TRY_LET(self, co_await client.call({"GET", self_path}));
  say(fmt::format("Server: {}", Peek(self)["version"].text()));
  co_return exit_code::done;
}

}  // namespace drover
