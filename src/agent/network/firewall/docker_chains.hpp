#pragma once

#include "base/result.hpp"
#include "base/task.hpp"
#include "base/text.hpp"

namespace drover {

/// Keeps the iptables rules that let the cluster's traffic through Docker's chains, which drop what they do not know.
/// Drover's own table has judged that traffic already. `folder` is for the script. A node with no engine gets
/// the rules that one would have written, for a host whose firewall drops all that is forwarded.
Task<Result<>> open_dockers_chains(std::string folder, bool has_engine);
/// Takes those rules away.
Task<> close_dockers_chains(std::string folder);

}  // namespace drover
