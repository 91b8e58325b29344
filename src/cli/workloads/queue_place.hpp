#pragma once

#include "cli/client/client.hpp"

namespace drover {

/// A sentence with the Job's place in the queue, as `get jobs` shows it. Empty if it has none, or if that cannot be
/// read.
Task<std::string> place_in_queue(Client& client, std::string ns, std::string job);

}  // namespace drover
