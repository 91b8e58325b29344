#include "cli/client/targets.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "model/batch.hpp"

namespace drover {

Exit run_extend(Client& client, std::string target, Duration by) {
  CO_TRY_LET(found, target.starts_with(batch_prefix) ? client.target(Batch::info(), target.substr(batch_prefix.size()))
                                                     : co_await find_workload_or_replica(client, target));
  CO_TRY_LET(reply,
             co_await client.send("POST", found.path() + "/extend", {}, {{"by", by > 0s ? format_duration(by) : ""}}));
  for (const auto& [replica, ends] : Peek(reply)["ends"].texts()) say(fmt::format("{} runs until {}", replica, ends));
  co_return exit_code::done;
}

}  // namespace drover
