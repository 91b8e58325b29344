#pragma once

#include "cli/client/client.hpp"
#include "formats/commands/one_off.hpp"

namespace drover {

/// Looks up what `drover run --from WORD` copies. `word` names a workload, a replica or a Job.
Task<Result<OneOffOrigin>> find_one_off_origin(Client& client, std::string word);

}  // namespace drover
