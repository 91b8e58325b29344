#pragma once

#include "cli/commands.hpp"

namespace drover {

/// `file` may be `-`, for standard input.
Exit run_image_load(Client& client, std::string file);
Exit run_image_list(Client& client, bool as_json);
/// It goes on after one that cannot be removed.
Exit run_image_remove(Client& client, Strings names, bool is_forced);
Exit run_image_prune(Client& client, bool takes_named);

}  // namespace drover
