#pragma once

#include "cli/commands.hpp"

namespace drover {

struct SyncOptions {
  std::string name;
  std::string url;
  Strings paths;
  std::string ref;
  std::string secret;
  std::string interval;
  Strings settings;
  Strings profiles;
  std::string variables;
  bool heals_drift = false;
  bool wants_webhook = false;
  bool forces = false;
  WaitOptions wait;
};

Exit run_sync_add(Client& client, SyncOptions options);
Exit run_sync_list(Client& client, std::string output);
Exit run_sync_now(Client& client, std::string name, bool forces, WaitOptions wait);
Exit run_sync_pause(Client& client, std::string name);
Exit run_sync_resume(Client& client, std::string name, bool takes_over);
Exit run_sync_remove(Client& client, std::string name);

}  // namespace drover
