#pragma once

#include <string_view>
#include <vector>

#include "state/views.hpp"

namespace drover {

/// The group's active replicas in the order in which they go: unplaced, then unready, then those that `must_move`, then
/// not of `revision`, then on the node that has most of them by that time, then newest.
std::vector<const Replica*> in_victim_order(const Group& group, std::string_view revision,
                                            const std::function<bool(const Replica&)>& must_move = nullptr);

}  // namespace drover
