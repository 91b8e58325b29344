#pragma once

#include "cli/commands.hpp"

namespace drover {

/// Puts the lines of each `--flags-from FILE` in its place.
Result<> expand_flag_files(Strings& words);

/// Whether these flags would mean the same in a file that a service reads.
Result<> check_savable(const Strings& flags);
/// Whether this host and these flags will do for `--install`. It changes nothing.
Result<> check_installable(const Strings& flags);
/// `role` is `server` or `agent`.
Task<bool> is_service_running(std::string role);
/// Saves the flags in /etc/drover, and waits until systemd has started the service with them.
Exit install_service(std::string role, Strings flags);

}  // namespace drover
