#pragma once

#include "cluster/access/access.hpp"
#include "cluster/cluster.hpp"
#include "state/stacks.hpp"

namespace drover {

enum class StackSwitch : std::uint8_t { stop, start };

struct SwitchedStack {
  /// As the switch has left it, or in a dry run, would have.
  Stack stack;
  Strings workloads;
};

/// Stops or starts all of a Stack's work. Its workloads have been reconciled once by the time this returns, so that
/// whoever then waits for them does not read how they were before.
Task<Result<SwitchedStack>> switch_stack(Cluster& cluster, const Caller& caller, const Stack& stack, StackSwitch wanted,
                                         bool is_dry_run);

}  // namespace drover
