#pragma once

#include "catalog/installer.hpp"
#include "oam/children.hpp"

namespace drover::oam {

/// Whether the kind is built in as a claim, or some ResourceClass is for it.
bool is_claim(const State& state, const Kind& kind);

/// Installs or reconfigures the Stack that the claim's class calls for, and writes the claim's Secret and its status.
/// The task waits only while images are looked up.
Task<Result<>> settle_claim(Cluster& cluster, ObjectPtr claim, catalog::Installer::AskNodes ask_nodes);

}  // namespace drover::oam
