#pragma once

#include <cstdint>
#include <string>

#include "cli/commands.hpp"

// `drover queue` and `drover usage`. Without `-n`, both cover every namespace that the caller sees.

namespace drover {

struct QueueOptions {
  std::string user;
  bool only_own = false;
  std::string state;
  std::int64_t page = 1;
  std::int64_t limit = 100;
  std::string output;
};
Exit run_queue(Client& client, QueueOptions options);

struct UsageOptions {
  std::string since = "30d";
  std::string until;
  std::string by = "namespace";
  std::string output;
};
Exit run_usage(Client& client, UsageOptions options);

}  // namespace drover
