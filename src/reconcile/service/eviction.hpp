#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// Sets `home`.
void choose_home(ServicePlanning& planning);

/// Whether a replica may have to leave a node that is in good order.
bool has_rules_for_nodes(const ServicePlanning& planning);
/// False if `cause_to_move` would find nothing for any replica. It costs no pass.
bool may_have_to_move(const ServicePlanning& planning);
/// Why a placed replica cannot stay on its node, if it cannot.
std::optional<ReplacementCause> cause_to_move(const ServicePlanning& planning, const Replica& replica);

/// Whether the replica's node has reported why it is not ready, as in a crash loop. Such a replica serves nobody, so it
/// need not wait for a successor, which may well fail in the same way.
bool is_ailing(const Replica& replica);

}  // namespace drover
