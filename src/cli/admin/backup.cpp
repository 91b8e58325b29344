#include "cli/client/transfers.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace drover {

Exit run_backup(Client& client, std::string file) {
  if (file.empty()) co_return fail(Code::bad_request, "name a file for the state, or give --now for the BackupTargets");
  CO_TRY_LET(size, co_await download(client, {"GET", "/apis/drover.dev/v1/backup"}, file));
  const auto tell = file == "-" ? say_to_stderr : say;
  tell(fmt::format("Wrote {} to {}.", counted(size, "byte"), file == "-" ? "standard output" : file));
  tell("It holds the cluster's keys and every Secret, so keep it as safe as those.");
  tell("It holds no volume data; a BackupTarget gets that too.");
  co_return exit_code::done;
}

Exit run_restore(Client& client, std::string file, bool force) {
  CO_TRY_LET(input, open_input(file));
  const Result<> restored =
      co_await upload(client, {"POST", "/apis/drover.dev/v1/restore", {{"force", force ? "true" : ""}}}, input);
  if (!restored) co_return while_doing("cannot restore " + file, restored.error());
  say(fmt::format("Restored {}. The tokens and the nodes of the backup work here now, and no others.", file));
  say("If the address is new, restart each node's drover join with it. Volume data is not part of a backup.");
  co_return exit_code::done;
}

}  // namespace drover
