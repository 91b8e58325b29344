#pragma once

#include "cli/client/client.hpp"
#include "cli/commands.hpp"

namespace drover {

/// These two back up to every BackupTarget now, and wait for that.
Exit run_volume_backup(Client& client, std::string name);
Exit run_backup_now(Client& client);

Exit run_volume_backups(Client& client, std::string name, bool as_json);

}  // namespace drover
