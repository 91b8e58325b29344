#pragma once

#include "cluster/cluster.hpp"

namespace drover {

/// The key of the cluster's account with any authority. It follows from the cluster's own key, so it is stored nowhere.
std::string acme_account_key(const Identity& cluster);

}  // namespace drover
