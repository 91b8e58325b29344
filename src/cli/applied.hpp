#pragma once

#include "cli/awaiting.hpp"

namespace drover {

/// How much is told of the Stacks: only what was pruned, or all.
enum class StackNews : std::uint8_t { pruning, all };

/// Prints the server's reply to an apply or an install, and gives what can be waited for.
std::vector<Awaited> report_applied(const Client& client, Peek reply, bool dry_run, StackNews news);

/// For one of that reply's objects.
std::string title_in(Peek entry);

}  // namespace drover
