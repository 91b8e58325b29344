#pragma once

#include "cli/apply/awaiting.hpp"

namespace drover {

/// How much the report says about Stacks: only what was pruned, or everything.
enum class StackReport : std::uint8_t { pruning, all };

/// Prints the server's reply to an apply or an install, and gives what can be waited for.
std::vector<WaitTarget> report_applied(const Client& client, Peek reply, bool dry_run, StackReport stack_report);

/// `kind/name` of one object in the reply to an apply.
std::string title_in(Peek entry);

}  // namespace drover
