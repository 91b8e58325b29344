#pragma once

#include "cli/client/client.hpp"
#include "cli/commands.hpp"

namespace drover {

struct LogsOptions {
  std::string target;
  std::string container;
  bool all_containers = false;
  std::optional<std::int64_t> tail;
  /// A duration or a time, as it was typed.
  std::string since;
  bool previous = false;
  bool follow = false;
  bool timestamps = false;
  /// Only the replicas of this index or rank of a Job.
  std::optional<std::int64_t> index;
};
Exit run_logs(Client& client, LogsOptions options);

/// Prints one log. With a prefix it prints whole lines only, so that the lines of several replicas do not mix.
Task<Result<>> print_log(Client& client, HttpRequest request, std::string prefix);

}  // namespace drover
