#pragma once

#include "cli/commands.hpp"

namespace drover {

/// Signs a person in through the cluster's identity provider, by a code that they enter in a browser on any machine,
/// and returns their token. `pin` is the fingerprint of the cluster's certificate authority. If it is empty, the person
/// is asked whether to trust the one that the server shows.
Task<Result<std::string>> sign_in_by_device(std::string servers, std::string pin);

/// Ends the session of a context, by default the current one, and forgets the context.
Exit run_logout(std::string context);
/// Prints the command with which people sign in to this cluster.
Exit run_config_login(Client& client);

}  // namespace drover
