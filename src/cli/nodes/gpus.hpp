#pragma once

#include "cli/commands.hpp"

namespace drover {

/// With no `node`, those of all nodes.
Exit run_gpu_list(Client& client, std::string node);
/// `gpu` is an index, a UUID or the start of one.
Exit run_gpu_withdraw(Client& client, std::string node, std::string gpu, std::string cause);
Exit run_gpu_restore(Client& client, std::string node, std::string gpu);

}  // namespace drover
