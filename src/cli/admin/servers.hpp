#pragma once

#include "cli/commands.hpp"

namespace drover {

Exit run_cluster_recover(Client& client, bool is_forced);
Exit run_rotate_key(Client& client);
Exit run_rotate_authority(Client& client, bool finishes, bool is_forced, Duration timeout);

}  // namespace drover
