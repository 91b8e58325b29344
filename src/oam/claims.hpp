#pragma once

#include "catalog/installer.hpp"
#include "oam/children.hpp"

namespace drover::oam {

/// Whether it is built in as one, or some ResourceClass is for it.
bool is_claim(const State& state, const Kind& kind);

/// Installs or reconfigures the Stack that its class calls for, and writes its Secret and its status.
/// It waits only while images are looked up.
Task<Result<>> settle_claim(Cluster& cluster, ObjectPtr claim, catalog::Installer::AskNodes ask_nodes);

}  // namespace drover::oam
