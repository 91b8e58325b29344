#pragma once

#include "cluster/transaction.hpp"
#include "model/oam/application.hpp"

namespace drover::oam {

/// Gives the Component a new revision if its spec has changed, and drops the old ones that no application uses.
void settle_component(Transaction& transaction, const Component& component);

}  // namespace drover::oam
